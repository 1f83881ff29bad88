#include "opencl/attention/schedule.h"

#include <algorithm>
#include <bit>

#include "opencl/runtime/fitting.h"

namespace assay::opencl::attention {
namespace {

// Of an H100.
constexpr double unit_bytes_per_ns = 23;        // a compute unit's share of the memory's rate
constexpr double most_unit_bytes_per_ns = 25;   // so that all units take part
constexpr double unit_cache_bytes = 128 << 10;  // its share of the cache that keys may fill
constexpr double launch_ns = 3200;              // with the merge's own loads
constexpr double counter_ns = 1200;             // to learn which task is the last
constexpr double load_ns = 600;

constexpr int64_t warp_items = 32;
constexpr int64_t parts_at_once = 8;  // PARTS_AT_ONCE
constexpr int64_t most_splits = 1024;
constexpr int64_t part_header_floats = 4;  // PART_SUMS

int64_t part_floats(const Shape& shape) {
  return part_header_floats + round_up(shape.value_size, 4);
}

int64_t all_quads(const Shape& shape) { return shape.all_rows() * divide_up(shape.value_size, 4); }

int64_t parts_bytes(const Shape& shape, int64_t splits) {
  return 4 * shape.all_rows() * splits * part_floats(shape);
}

// So that each slice has its loads at once, if there may be that many slices.
int32_t slice_bits_of(int64_t splits, int64_t most_slices) {
  int32_t bits = 0;
  while (parts_at_once << bits < splits && 2 << bits <= most_slices) ++bits;
  return bits;
}

// How the last task of a block would join its parts: see join_if_last in parts.cl.
struct Joining {
  Joining(const Call& call, const Shape& shape, const Tiling& tiling, int64_t splits) {
    const int64_t quads = std::min(tiling.rows, shape.rows()) * divide_up(shape.value_size, 4);
    slice_bits = slice_bits_of(splits, std::min(tiling.items / quads, warp_items));
    const int64_t loads = divide_up(quads << slice_bits, tiling.items) *
                          divide_up(splits, parts_at_once << slice_bits);
    ns = counter_ns + load_ns * static_cast<double>(loads);
    const bool is_possible =
        device_of(call).compute_capability >= 80 && tiling.items % warp_items == 0 && splits > 1;
    const int64_t tasks = shape.key_heads * divide_up(shape.rows(), tiling.rows) * tiling.layers;
    const bool is_one_wave = tasks * splits <= device_of(call).compute_units * tiling.resident;
    beats_a_launch = is_possible && (is_one_wave || !tiling.is_persistent) && ns < launch_ns;
  }

  int32_t slice_bits;
  double ns;
  bool beats_a_launch;
};

// The tiles of keys that the blocks of one head see, from a sample of them.
std::vector<int64_t> sample_tiles(const Shape& shape, const Tiling& tiling) {
  const int64_t blocks = divide_up(shape.rows(), tiling.rows);
  const int64_t samples = std::min<int64_t>(blocks, 16);
  std::vector<int64_t> tiles;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const int64_t first_row =
        sample * (blocks - 1) / std::max<int64_t>(samples - 1, 1) * tiling.rows;
    const int64_t last_row = std::min(first_row + tiling.rows, shape.rows()) - 1;
    const auto keys_up_to = [&](int64_t row, int64_t back) {
      return std::clamp<int64_t>(shape.offset + row / shape.sharing.value + 1 - back, 0,
                                 shape.keys);
    };
    const int64_t first = shape.window == 0 ? 0 : keys_up_to(first_row, shape.window);
    const int64_t end = shape.causal != 0 ? keys_up_to(last_row, 0) : shape.keys;
    tiles.push_back(std::max<int64_t>(divide_up(end - first, tiling.keys), 1));
  }
  return tiles;
}

class TimeModel {
 public:
  TimeModel(const Call& call, const Shape& shape, const Tiling& tiling)
      : call_(call),
        shape_(shape),
        tiling_(tiling),
        units_(device_of(call).compute_units),
        head_tasks_(divide_up(shape.rows(), tiling.rows) * tiling.layers),
        tiles_(sample_tiles(shape, tiling)) {}

  int64_t longest_tiles() const { return std::ranges::max(tiles_); }

  double ns(int64_t splits) const {
    double mean_tiles = 0;
    for (const int64_t tiles : tiles_) mean_tiles += static_cast<double>(divide_up(tiles, splits));
    mean_tiles /= static_cast<double>(tiles_.size());
    const auto most_tiles = static_cast<double>(divide_up(longest_tiles(), splits));

    const int64_t tasks = shape_.key_heads * head_tasks_ * splits;
    const int64_t slots = units_ * tiling_.resident;
    const double waves = static_cast<double>(tasks) / static_cast<double>(slots);
    const double full_wave = wave_ns(slots, mean_tiles);
    double time = std::floor(waves) * full_wave + wave_ns(tasks % slots, mean_tiles);
    // Tasks of many lengths, the longest first, end nearly together.
    const bool is_uneven = most_tiles > 1.25 * mean_tiles;
    if (is_uneven) time = std::max((waves + 0.2) * full_wave, wave_ns(1, most_tiles));
    if (splits == 1) return time;
    time += memory_ns(2 * static_cast<double>(parts_bytes(shape_, splits)));
    const Joining joining(call_, shape_, tiling_, splits);
    if (!joining.beats_a_launch) return time + launch_ns;
    return time + joining.ns + (std::ceil(waves) - 1) * counter_ns;
  }

 private:
  double memory_ns(double bytes) const {
    return bytes / (unit_bytes_per_ns * static_cast<double>(units_));
  }

  // Of tasks that run at once. Those of one head share its keys through the cache.
  double wave_ns(int64_t tasks, double tiles) const {
    if (tasks == 0) return 0;
    const auto neighbours = static_cast<double>(divide_up(tasks, units_));
    const double keys = std::min<double>(tiles * static_cast<double>(tiling_.keys), shape_.keys);
    const double slowdown = std::max(neighbours, tiling_.lone_slowdown);
    const double task_bytes = keys * shape_.pair_bytes() / static_cast<double>(head_tasks_);
    const double of_tiles = std::max({slowdown * tiles * tiling_.tile_ns,
                                      memory_ns(static_cast<double>(tasks) * task_bytes),
                                      neighbours * task_bytes / most_unit_bytes_per_ns});
    return of_tiles + slowdown * tiling_.task_ns;
  }

  const Call& call_;
  Shape shape_;
  Tiling tiling_;
  int64_t units_;
  int64_t head_tasks_;
  std::vector<int64_t> tiles_;
};

Schedule schedule_of(const Call& call, const Shape& shape, const Tiling& tiling, int64_t splits) {
  const int64_t blocks = divide_up(shape.rows(), tiling.rows);
  const double cache_bytes = unit_cache_bytes * static_cast<double>(device_of(call).compute_units);
  const auto cached_heads = static_cast<int64_t>(cache_bytes / (shape.keys * shape.pair_bytes()));
  const int64_t heads = std::max(shape.key_heads, 1);
  const int64_t most_heads = shape.causal != 0 ? std::max<int64_t>(cached_heads, 1) : 1;
  const int64_t band_heads = divide_up(heads, divide_up(heads, most_heads));
  const int64_t last_band = (heads - 1) / band_heads;
  return {.splits = Divisor(splits),
          .layers = Divisor(tiling.layers),
          .band_blocks = Divisor(band_heads * blocks),
          .band_heads = Divisor(band_heads),
          .last_band_heads = Divisor(heads - last_band * band_heads),
          .last_band = narrowed(last_band),
          .blocks = narrowed(blocks),
          .tasks = narrowed(shape.key_heads * blocks * tiling.layers * splits)};
}

}  // namespace

bool has_room_for_parts(const Call& call, const Shape& shape, int64_t splits) {
  return parts_bytes(shape, splits) <= limits_of(call).buffer_bytes && all_quads(shape) < 1 << 30;
}

Splitting choose_splits(const Call& call, const Shape& shape, const Tiling& tiling,
                        int64_t wanted) {
  if (shape.key_heads == 0) return {.splits = 1, .ns = 0};
  const TimeModel model(call, shape, tiling);
  if (wanted != 0) return {.splits = wanted, .ns = model.ns(wanted)};
  Splitting best{.splits = 1, .ns = model.ns(1)};
  const int64_t most = std::min(model.longest_tiles(), most_splits);
  for (int64_t splits = 2; splits <= most && has_room_for_parts(call, shape, splits); ++splits) {
    constexpr double least_gain = 1.02;
    if (const double ns = model.ns(splits); least_gain * ns < best.ns) best = {splits, ns};
  }
  return best;
}

Launcher::Launcher(const Call& call, const Problem& problem, const Tiling& tiling, int64_t splits,
                   bool keeps_sums_in_parts)
    : problem_(problem), schedule_(schedule_of(call, problem.shape, tiling, splits)) {
  if (schedule_.tasks == 0 || (splits == 1 && !keeps_sums_in_parts)) return;
  schedule_.part_floats = narrowed(part_floats(problem.shape));
  parts_ = Buffer(call, parts_bytes(problem.shape, splits));
  const Joining joining(call, problem.shape, tiling, splits);
  if (!joining.beats_a_launch) {
    prepare_merge(call);
    return;
  }
  schedule_.slice_bits = joining.slice_bits;
  schedule_.last_task_joins = 1;
  counters_ = Buffer(call, std::vector<uint32_t>(schedule_.tasks / (splits * tiling.layers)));
}

void Launcher::prepare_merge(const Call& call) {
  constexpr int64_t item_bytes = 24;
  constexpr int64_t most_slices = 16;
  const int64_t items = limits_of(call).group_of(device_of(call).gpu ? 128 : 1, item_bytes);
  schedule_.slice_bits = slice_bits_of(schedule_.splits.value, std::min(items, most_slices));
  const Program program = {"attention/merge.cl", {{"SPECIALIZED", 0}, {"ITEMS", items}}};
  merge_ = Kernel(call, program, "attention_merge", {items});
}

void Launcher::merge(const Call& call) const {
  const Shape& shape = problem_.shape;
  merge_(call, merge_.grid_for(all_quads(shape) << schedule_.slice_bits), parts_, call.output(),
         shape, problem_.masking.of_no_keys, schedule_, Divisor(divide_up(shape.value_size, 4)),
         narrowed(all_quads(shape)));
}

}  // namespace assay::opencl::attention
