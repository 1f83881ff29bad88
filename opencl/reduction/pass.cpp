#include "opencl/reduction/pass.h"

#include <algorithm>
#include <cmath>

#include "opencl/common/mailbox.h"

namespace assay::opencl {
namespace {

// The columns that a CPU's work-item takes together.
constexpr int64_t widest_strip = 8192;
// Enough to hide the cost of starting a work-item on a CPU, and of a further launch.
constexpr int64_t elements_per_cpu_item = 16384;
constexpr int64_t elements_per_cpu_part = 65536;

// The vectors that a GPU's work-item loads at once.
constexpr int64_t batch = 4;
constexpr int64_t vectors_in_cache_line = 8;
// A GPU's group reads this many batches in the time that an exchange of totals takes.
constexpr int64_t batches_per_exchange = 3;

Kernel pass_kernel(const Call& call, const Split& split, Merged merged, const Lines& lines,
                   const Pass& pass) {
  Program program = {"reduction/reduce.cl",
                     {{"KIND", static_cast<int>(merged)}, {"WIDEST_STRIP", widest_strip}}};
  const int64_t repays_a_program = split.gpu ? 1 << 13 : 1 << 18;
  if (!pass.from_totals && call.input(0).size() >= repays_a_program) {
    program.defines.insert(program.defines.end(), {{"OP", static_cast<int>(pass.op)},
                                                   {"SQUARES", pass.squares},
                                                   {"FROM_STORAGE", pass.from.storage},
                                                   {"TO_STORAGE", pass.to.storage}});
    if (split.gpu) {
      const int64_t row = lines.along() ? lines.length : lines.inner;
      program.defines.insert(program.defines.end(), {{"TEAM", lines.team},
                                                     {"ALONG", lines.along()},
                                                     {"IN_PARTS", lines.parts() > 1},
                                                     {"RAGGED", row % split.lanes != 0}});
    }
  }
  return split.kernel(call, program, lines.along() ? "reduce_along" : "reduce_across");
}

PassLaunch plan_for_cpu(const Call& call, Merged merged, const Lines& lines, const Pass& pass) {
  const Split split = split_for(call, {bytes_of(call.input(0))});
  const int64_t lines_per_item = divide_up(elements_per_cpu_item, lines.part_length + split.lanes);
  // What a work-item takes: lines, or columns.
  const int64_t taken = lines.along() ? lines_per_item : widest_strip;
  const int64_t items =
      lines.along() ? divide_up(lines.outer, taken) : lines.outer * divide_up(lines.inner, taken);
  return [=, kernel = pass_kernel(call, split, merged, lines, pass)](const Call& each, Address from,
                                                                     Address to) {
    kernel(each, {items, lines.parts()}, lines, taken, from, to, pass);
  };
}

// Teams grow while that puts more of the device to work.
int64_t team_along(const Call& call, const Split& split, const Lines& lines, int64_t items) {
  const int64_t vectors = lines.vectors(split);
  const int64_t largest = std::min<int64_t>(split.group, power_of_two_from(vectors));
  int64_t team = power_of_two_from(divide_up(vectors, vectors_per_item(call, 2 * batch)));
  team = std::max(team, vectors_in_cache_line);
  while (team < largest && lines.outer * team < items) team *= 2;
  return std::min(team, largest);
}

// Neighbouring teams read neighbouring vectors. The fewer of them a group has, the more groups
// there are, and the fewer totals each passes on.
int64_t team_across(const Split& split, const Lines& lines, int64_t items) {
  const bool is_starved = lines.teams(split) * lines.length < items * batch / 2;
  const int64_t least_teams = vectors_in_cache_line / (is_starved ? 2 : 1);
  const int64_t across = power_of_two_from(divide_up(lines.inner, split.lanes));
  const int64_t least = std::min<int64_t>(divide_up(32, across), split.group);
  const int64_t largest = std::max(least, divide_up(split.group, std::min(across, least_teams)));
  int64_t team = least;
  while (team < largest && lines.teams(split) * team < items) team *= 2;
  return std::min(team, power_of_two_from(lines.length));
}

// More parts shorten each one's reading, and lengthen the collection of their totals.
int64_t parts_for(const Call& call, const Split& split, const Lines& lines, int64_t items) {
  const int64_t batches =
      divide_up(lines.vectors(split), lines.team * vectors_per_item(call, batch));
  const int64_t exchange = batches_per_exchange * (Mailbox::can_wait(call) ? 1 : 2);
  if (batches <= exchange) return 1;
  const int64_t filling = items / (lines.grid(split).groups * split.group);
  const auto balanced = static_cast<int64_t>(std::sqrt(batches * lines.team));
  return std::max<int64_t>(std::min({filling, batches, std::max<int64_t>(balanced, lines.team)}),
                           1);
}

PassLaunch plan_for_gpu(const Call& call, Merged merged, Lines lines, const Pass& pass) {
  // Totals go faster in short vectors.
  Split split = split_for(call, {pass.from_totals ? 4 : bytes_of(call.input(0))});
  const int64_t vector_bytes = split.lanes * bytes_of_total(merged);
  split.group = static_cast<int32_t>(limits_of(call).group_of(split.group, vector_bytes));
  // With a batch in flight for each, half of the work-items keep the memory busy.
  const int64_t items = items_to_fill(call) / 2;
  lines.team = static_cast<int32_t>(lines.along() ? team_along(call, split, lines, items)
                                                  : team_across(split, lines, items));
  const int64_t parts = parts_for(call, split, lines, items);
  const int64_t round = int64_t{lines.team} * (lines.along() ? split.lanes : 1);
  if (parts > 1) lines.part_length = round_up(divide_up(lines.length, parts), round);

  const Grid grid = lines.grid(split);
  const int64_t teams = grid.groups * grid.layers * (split.group / lines.team);
  const int64_t letters = teams * (lines.along() ? 1 : vector_bytes / Mailbox::letter_bytes);
  const Mailbox mailbox = grid.layers > 1 ? Mailbox(call, letters, /*awaited_later=*/0) : Mailbox();
  return [=, kernel = pass_kernel(call, split, merged, lines, pass)](const Call& each, Address from,
                                                                     Address to) {
    mailbox(kernel, each, grid, lines, from, to, pass);
  };
}

}  // namespace

int64_t totals_of_a_line(const Call& call, Merged merged, const Lines& lines) {
  if (device_of(call).gpu) return 1;
  const int64_t strips = lines.outer * divide_up(lines.inner, widest_strip);
  const int64_t elements = lines.length * std::min(lines.inner, widest_strip);
  const int64_t room =
      limits_of(call).buffer_bytes / (lines.outer * lines.inner * bytes_of_total(merged));
  const int64_t parts =
      std::min({divide_up(items_to_fill(call), strips), elements / elements_per_cpu_part, room});
  return std::max<int64_t>(parts, 1);
}

PassLaunch plan_pass(const Call& call, Merged merged, const Lines& lines, const Pass& pass) {
  if (device_of(call).gpu) return plan_for_gpu(call, merged, lines, pass);
  return plan_for_cpu(call, merged, lines, pass);
}

}  // namespace assay::opencl
