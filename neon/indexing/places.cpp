#include "neon/indexing/places.h"

#include <algorithm>
#include <utility>

#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"

namespace assay::neon {

Places::Places(const Call& call, int index_input, Rule rule, int64_t width,
               std::vector<SliceAxis> axes, std::vector<Addressed> addressed)
    : index_input_(index_input),
      rule_(rule),
      width_(width),
      axes_(std::move(axes)),
      addressed_(std::move(addressed)) {
  int64_t count = width > 0 ? 1 : 0;
  for (const SliceAxis& axis : axes_) count *= axis.size;
  places_.resize(count);
  const bool has_indices = index_input < call.input_count();
  if (has_indices) encoding_of(call.input(index_input), dtypes(ASSAY_S32, ASSAY_S64));
  // A cache without positions is written from 0.
  indices_.resize(has_indices ? call.input(index_input).size() : call.input(0).dim(0));
  call.report_workspace((places_.size() + indices_.size()) * sizeof(int64_t));
}

Places Places::of_elements(const Call& call) {
  const Tensor data = call.input(0), indices = call.input(1);
  const auto indexed = static_cast<int>(call.integer("axis"));
  std::vector<SliceAxis> axes;
  for (int axis = 0; axis < data.rank(); ++axis) {
    const int64_t place_step = axis == indexed ? 0 : data.stride(axis);
    axes.push_back({indices.dim(axis), place_step, indices.stride(axis)});
  }
  return {call, 1, Rule::from_either_end, 1, axes, {{data.dim(indexed), data.stride(indexed)}}};
}

Places Places::of_tuples(const Call& call, int batch_axes) {
  const Tensor data = call.input(0), indices = call.input(1);
  const int64_t coordinates = indices.dim(-1);
  const int end = batch_axes + static_cast<int>(coordinates);
  std::vector<Addressed> addressed;
  for (int axis = batch_axes; axis < end; ++axis) {
    addressed.push_back({data.dim(axis), data.size(axis + 1, end)});
  }
  const int64_t tuples = indices.size(batch_axes, indices.rank() - 1);
  const std::vector<SliceAxis> axes{
      {data.size(0, batch_axes), data.size(batch_axes, end), tuples * coordinates},
      {tuples, 0, coordinates}};
  return {call, 1, Rule::from_either_end, data.size(end, data.rank()), axes, addressed};
}

Places Places::of_rows(const Call& call) {
  const Tensor table = call.input(0), rows = call.input(1), indices = call.input(2);
  const int row_axis = table.rank() - 2;
  std::vector<SliceAxis> axes;
  for (int axis = 0; axis < row_axis; ++axis) {
    const int of_indices = axis - row_axis + indices.rank() - 1;
    const bool is_shared = of_indices < 0 || indices.dim(of_indices) == 1;
    axes.push_back({table.dim(axis), table.size(axis + 1, row_axis + 1),
                    is_shared ? 0 : indices.stride(of_indices)});
  }
  axes.push_back({rows.dim(row_axis), 0, 1});
  return {call, 2, Rule::from_the_start, table.dim(-1), axes, {{table.dim(row_axis), 1}}};
}

Places Places::of_cache(const Call& call) {
  const Tensor cache = call.input(0);
  const auto axis = static_cast<int>(call.integer("axis"));
  const std::vector<SliceAxis> axes{{cache.dim(0), cache.size(1, axis + 1), 1},
                                    {cache.size(1, axis), cache.dim(axis), 0},
                                    {call.input(1).dim(axis), 0, 0}};
  const Rule rule = call.word("mode") == "circular" ? Rule::in_a_circle : Rule::in_sequence;
  return {call, 2, rule, cache.size(axis + 1, cache.rank()), axes, {{cache.dim(axis), 1}}};
}

std::span<const int64_t> Places::find(const Call& call) {
  if (places_.empty()) return {};
  if (index_input_ < call.input_count()) {
    convert(Encoding(call.input(index_input_).raw()), source_of(call, index_input_),
            Encoding(ASSAY_S64), indices_.data(), std::ssize(indices_));
  }
  const int64_t row_length = axes_.back().size;
  const auto find_in_rows = [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      int64_t place = 0, index = 0, rest = row;
      for (auto axis = axes_.rbegin() + 1; axis != axes_.rend(); rest /= axis->size, ++axis) {
        place += rest % axis->size * axis->place_step;
        index += rest % axis->size * axis->index_step;
      }
      find_in_row(place, &indices_[index], &places_[row * row_length]);
    }
  };
  parallel_for(call.threads(), std::ssize(places_) / row_length, grain_for(row_length),
               find_in_rows);
  return places_;
}

// Two slices at a time. The second lane of an odd row's last vector repeats the first.
void Places::find_in_row(int64_t first_place, const int64_t* indices, int64_t* places) const {
  const SliceAxis row = axes_.back();
  const bool goes_on = rule_ == Rule::in_sequence || rule_ == Rule::in_a_circle;
  int64_t start = *indices;
  if (goes_on) {
    const int64_t length = addressed_[0].length;
    start = rule_ == Rule::in_a_circle ? start % length : std::min(start, length);
  }
  const bool wraps_negatives = rule_ == Rule::from_either_end || rule_ == Rule::in_a_circle;
  for (int64_t first = 0; first < row.size; first += 2) {
    const int64_t second = std::min(first + 1, row.size - 1);
    const int64x2_t slices{first, second};
    int64x2_t place = first_place + slices * row.place_step;
    uint64x2_t valid = vdupq_n_u64(UINT64_MAX);
    const int64_t* index = indices;
    for (const auto& [length, step] : addressed_) {
      int64x2_t position = slices + start;
      if (!goes_on)
        position = int64x2_t{index[first * row.index_step], index[second * row.index_step]};
      if (wraps_negatives) position += (position >> 63) & length;
      if (rule_ == Rule::in_a_circle) position -= (position >= length) & length;
      valid &= vcltq_u64(as<uint64x2_t>(position), vdupq_n_u64(length));
      place += (position & as<int64x2_t>(valid)) * step;
      ++index;
    }
    place = vbslq_s64(valid, place, vdupq_n_s64(nowhere));
    places[first] = place[0];
    places[second] = place[1];
  }
}

}  // namespace assay::neon
