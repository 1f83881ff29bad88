#include "opencl/reduction/top_k.h"

#include <algorithm>
#include <bit>

#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// The keys that a group sorts in local memory.
int64_t tile_for(const Call& call, const Split& split) {
  constexpr int64_t key_bytes = sizeof(int64_t);
  int64_t keys = 2048;
  while (keys > split.lanes && !limits_of(call).has_local_room(keys * key_bytes)) keys /= 2;
  return keys;
}

// A GPU's work-item holds this many while its group selects among them.
constexpr int64_t keys_per_item = 16;

// The most keys that a selection keeps. On a GPU each may bring a work-item's keys into local
// memory, and on a CPU an insertion moves them all.
int64_t most_selected(const Call& call, const Split& split) {
  if (!split.gpu) return 64;
  return std::max<int64_t>(
      std::min<int64_t>(split.group / 2, tile_for(call, split) / keys_per_item), 1);
}

// Selection in select.cl.
struct Selection {
  Format format;
  int32_t rank_flip;
  int32_t from_keys;
  int64_t length, inner;
  int64_t first_line;
  int64_t segments;
  int64_t span;
  int32_t kept;
};

Kernel top_k_kernel(const Call& call, const Split& split, const std::string& name) {
  const Program program = {"reduction/top_k.cl",
                           {{"TILE", tile_for(call, split)},
                            {"KEYS_PER_ITEM", keys_per_item},
                            {"MOST_SELECTED", most_selected(call, split)}}};
  return split.kernel(call, program, name);
}

Run prepare_top_k(const Call& call) {
  const Tensor x = call.input(0);
  require_dtype(x, real_dtypes | s32_dtype);
  require(same_format(x, call.output(0)), "the values' format is not the input's");
  require_dtype(call.output(1), s32_dtype);
  if (call.output().size() == 0) return [](const Call&) {};
  const Lines lines = lines_along(x, axis_of(call));
  const int64_t k = call.integer("k");
  const Split split = split_for_any_dtype(call);
  return [=, top_keys = TopKeys(call, lines, k, call.flag("largest")),
          write = top_k_kernel(call, split, "write_top_k")](const Call& call) {
    const Tensor x = call.input(0);
    for (const TopKeys::Batch& batch : top_keys.batches()) {
      const int64_t end_line = batch.first + batch.count;
      const int64_t outers = divide_up(end_line, lines.inner) - batch.first / lines.inner;
      const int64_t items = outers * k * lines.inner;
      write(call, grid_of_items(items), top_keys(call, x, batch), x, call.output(0), call.output(1),
            bytes_of(x), items, lines.length, k, lines.inner, batch.first, end_line);
    }
  };
}

}  // namespace

TopKeys::TopKeys(const Call& call, const Lines& lines, int64_t k, bool largest)
    : split_(split_for_any_dtype(call)),
      lines_(lines),
      largest_(largest),
      tile_(tile_for(call, split_)) {
  // A sort is as quick where it takes a whole line at once, or where most keys are kept.
  const int64_t shortest_for_selection = split_.gpu ? tile_ + 1 : 8 * k;
  if (k <= most_selected(call, split_) && lines.length >= shortest_for_selection) {
    plan_selections(call, k);
  } else {
    plan_sorts(call, k);
  }
  std::array<int64_t, 2> per_line = {};
  for (size_t i = 0; i < levels_.size(); ++i) {
    per_line[i % 2] = std::max(per_line[i % 2], levels_[i].runs * levels_[i].length);
  }
  const int64_t all_lines = lines.outer * lines.inner;
  const int64_t line_bytes = std::max(per_line[0], per_line[1]) * int64_t{sizeof(int64_t)};
  const int64_t at_once =
      std::clamp<int64_t>(limits_of(call).buffer_bytes / line_bytes, 1, all_lines);
  for (size_t i = 0; i < keys_.size(); ++i) {
    keys_[i] = Buffer(call, at_once * per_line[i] * sizeof(int64_t));
  }
  for (int64_t first = 0; first < all_lines; first += at_once) {
    batches_.push_back({first, std::min(at_once, all_lines - first)});
  }
}

void TopKeys::plan_sorts(const Call& call, int64_t k) {
  span_ = power_of_two_from(std::clamp<int64_t>(lines_.length, split_.lanes, tile_));
  levels_ = {{divide_up(lines_.length, span_), std::min(k, span_)}};
  while (levels_.back().runs > 1) {
    levels_.push_back({divide_up(levels_.back().runs, 2), std::min(k, 2 * levels_.back().length)});
  }
  sort_ = top_k_kernel(call, split_, "sort_segments");
  merge_ = top_k_kernel(call, split_, "merge_runs");
}

void TopKeys::plan_selections(const Call& call, int64_t k) {
  constexpr int64_t least_cpu_span = 16384;
  const int64_t cpu_segments = divide_up(items_to_fill(call), lines_.outer * lines_.inner);
  span_ = split_.gpu ? keys_per_item * split_.group
                     : std::max(divide_up(lines_.length, cpu_segments), least_cpu_span);
  levels_ = {{divide_up(lines_.length, span_), k}};
  while (levels_.back().runs > 1) levels_.push_back({divide_up(levels_.back().runs * k, span_), k});
  select_ = top_k_kernel(call, split_, "select_keys");
}

const Buffer& TopKeys::operator()(const Call& call, const Tensor& x, Batch batch) const {
  if (select_) {
    enqueue_selections(call, x, batch);
  } else {
    enqueue_sorts(call, x, batch);
  }
  return keys_[(levels_.size() - 1) % 2];
}

void TopKeys::enqueue_selections(const Call& call, const Tensor& x, Batch batch) const {
  Selection selection = {.format = format_of(x),
                         .rank_flip = largest_ ? 0 : -1,
                         .from_keys = false,
                         .length = lines_.length,
                         .inner = lines_.inner,
                         .first_line = batch.first,
                         .span = span_,
                         .kept = static_cast<int32_t>(levels_[0].length)};
  Address from = x;
  for (size_t i = 0; i < levels_.size(); ++i) {
    selection.segments = levels_[i].runs;
    select_(call, {batch.count * selection.segments}, selection, from, keys_[i % 2]);
    from = keys_[i % 2];
    selection.from_keys = true;
    selection.length = selection.segments * selection.kept;
    selection.inner = 1;
    selection.first_line = 0;
  }
}

void TopKeys::enqueue_sorts(const Call& call, const Tensor& x, Batch batch) const {
  const int64_t segments = batch.count * levels_[0].runs;
  const auto kept = static_cast<uint32_t>(levels_[0].length);
  sort_(call, {divide_up(segments, tile_ / span_)}, x, format_of(x), int32_t{largest_ ? 0 : -1},
        lines_.length, lines_.inner, batch.first, segments, static_cast<int32_t>(span_),
        static_cast<int32_t>(std::bit_width(kept - 1)), kept, keys_[0]);
  for (size_t i = 1; i < levels_.size(); ++i) {
    const Level& from = levels_[i - 1];
    const int64_t items = batch.count * levels_[i].runs * 2 * from.length;
    merge_(call, grid_of_items(items), keys_[(i - 1) % 2], keys_[i % 2], items, from.runs,
           from.length, levels_[i].length);
  }
}

void add_top_k(plugin::Plugin& plugin) {
  add_kernel(plugin, "top_k", "bitonic", real_dtypes | s32_dtype, 0, prepare_top_k);
}

}  // namespace assay::opencl
