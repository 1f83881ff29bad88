#include "opencl/common/held.h"

#include <algorithm>

#include "opencl/common/divisor.h"
#include "opencl/common/lines.h"

namespace assay::opencl {
namespace {

// Each shape has a program of its own, which less than either of these does not repay.
constexpr int64_t long_enough_row = 256;
constexpr int64_t enough_elements = 4096;

// What a work-item can hold and still leave registers for half of a core's work-items.
constexpr int64_t usual_elements = 32;
constexpr int64_t most_elements = 64;
// A smaller team would read less than a cache line at a time.
constexpr int64_t least_team = 8;
// Of teams that need no barrier.
constexpr int64_t least_group = 128;

// The vectors that a work-item should hold: fewer, where that puts more of the device to work.
int64_t wanted_vectors(const Call& call, int64_t elements, int64_t lanes, int32_t bytes) {
  const int64_t filling = 4 * elements / items_to_fill(call);
  const int64_t most = bytes == 4 ? usual_elements / 2 : usual_elements;
  const int64_t chosen = std::max<int64_t>(std::min(filling, most) / lanes, 1);
  return std::min(vectors_per_item(call, chosen), most_elements / lanes);
}

// A quarter more is better than a team of twice the size, with many slots empty.
int64_t stretched(int64_t vectors) { return vectors + vectors / 4; }

// An exchange between groups costs more than a few vectors for each work-item.
int64_t parts_for(const Call& call, int64_t vectors, int64_t wanted, const Split& split) {
  const int64_t roomy = std::max(wanted, usual_elements / split.lanes);
  if (vectors <= stretched(roomy) * split.group) return 1;
  const int64_t least = divide_up(vectors, roomy * split.group);
  require(least <= split.group, "a row is too long to hold");
  const int64_t most = std::min<int64_t>(split.group, device_of(call).compute_units / 2);
  return std::max(least, std::min(divide_up(vectors, wanted * split.group), most));
}

// Shorter vectors, if they spare a row its ragged ends or if it is short.
int32_t lanes_for(int64_t length, int32_t most_lanes) {
  constexpr int32_t fewest_lanes = 4;
  if (length % most_lanes == 0) return most_lanes;
  const bool is_short = length < least_team * most_lanes;
  return length % fewest_lanes == 0 || is_short ? fewest_lanes : most_lanes;
}

}  // namespace

void add_held_kernel(plugin::Plugin& plugin, const std::string& op, uint32_t traits,
                     const Prepare& prepare) {
  plugin::Description description = describe(op + "_held", op, float_dtypes, traits);
  description.alignment = 16;
  description.tunables = {{"vectors_per_item", {0, 1, 2, 4, 8}}};
  plugin.add(std::move(description), fitted(prepare));
}

HeldRows::HeldRows(const Call& call, int64_t rows, int64_t length, int32_t widest_bytes,
                   Program program, const std::string& name) {
  require(device_of(call).gpu, "made for GPUs; ASSAY_OPENCL_FORM=gpu runs it on any device");
  require(rows > 0 && (length >= long_enough_row || rows * length >= enough_elements),
          "too small to repay a program of its own");
  Split split = split_for(call, {widest_bytes});
  split.bytes = 0;
  split.lanes = lanes_for(length, split.lanes);
  const bool is_ragged = length % split.lanes != 0;
  require(split.group >= split.lanes, "needs a work-item for each lane of a vector");

  const int64_t wanted = wanted_vectors(call, rows * length, split.lanes, widest_bytes);
  const int64_t most_vectors = std::max<int64_t>(length / split.lanes, 1);
  const int64_t vectors = divide_up(most_vectors, parts_for(call, most_vectors, wanted, split));
  const int64_t parts = divide_up(most_vectors, vectors);
  int64_t team = split.group;
  if (parts == 1) {
    team = std::max(power_of_two_from(divide_up(vectors, stretched(wanted))), least_team);
    team = std::min<int64_t>({team, power_of_two_from(vectors), split.group});
    if (is_ragged) team = std::max<int64_t>(team, split.lanes);
    split.group = static_cast<int32_t>(std::max(team, std::min<int64_t>(split.group, least_group)));
  }

  const int64_t longest_head = is_ragged ? split.lanes - 1 : 0;
  const int64_t fewest_vectors = std::max<int64_t>(length - longest_head, 0) / split.lanes;
  const int64_t in_last_part = fewest_vectors - (parts - 1) * vectors;
  rows_ = {rows, narrowed(length), narrowed(vectors * split.lanes)};
  grid_ = {divide_up(rows, split.group / team) * parts};
  program.defines.insert(program.defines.end(), {{"TEAM", team},
                                                 {"VECTORS", divide_up(vectors, team)},
                                                 {"FULL", in_last_part / team},
                                                 {"PARTS", parts},
                                                 {"RAGGED", is_ragged}});
  kernel_ = split.kernel(call, program, name);
  if (parts > 1) mailbox_ = Mailbox(call, rows * parts, /*awaited_later=*/parts - 1);
}

}  // namespace assay::opencl
