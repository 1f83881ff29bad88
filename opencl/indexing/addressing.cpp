#include "opencl/indexing/addressing.h"

namespace assay::opencl {

int64_t Addressing::slices() const {
  int64_t count = width > 0 ? 1 : 0;
  for (const auto& axis : axes) count *= axis[0];
  return count;
}

std::vector<int64_t> Addressing::table() const {
  std::vector<int64_t> entries;
  for (const auto& axis : axes) entries.insert(entries.end(), axis.begin(), axis.end());
  for (const auto& row : coordinates) entries.insert(entries.end(), row.begin(), row.end());
  return entries;
}

Addressing by_elements(const Call& call) {
  const Tensor data = call.input(0);
  const Tensor indices = call.input(1);
  const int indexed = axis_of(call);
  Addressing addressing{.coordinates = {{data.dim(indexed), data.stride(indexed)}},
                        .line_length = indices.dim(indexed),
                        .line_spacing = indices.size(indexed + 1, indices.rank())};
  for (int axis = data.rank(); axis-- > 0;) {
    addressing.axes.push_back(
        {indices.dim(axis), axis == indexed ? 0 : data.stride(axis), indices.stride(axis)});
  }
  return addressing;
}

Addressing by_tuples(const Call& call, int batch_axes) {
  const Tensor data = call.input(0);
  const Tensor indices = call.input(1);
  const int first_of_slice = batch_axes + static_cast<int>(indices.dim(-1));
  Addressing addressing{.width = data.size(first_of_slice, data.rank()),
                        .line_length = indices.size(batch_axes, indices.rank() - 1)};
  addressing.axes = {{addressing.line_length, 0, indices.dim(-1)},
                     {data.size(0, batch_axes), data.size(batch_axes, first_of_slice),
                      indices.size(batch_axes, indices.rank())}};
  for (int axis = batch_axes; axis < first_of_slice; ++axis) {
    addressing.coordinates.push_back({data.dim(axis), data.size(axis + 1, first_of_slice)});
  }
  return addressing;
}

Addressing by_rows(const Call& call) {
  const Tensor table = call.input(0);
  const Tensor indices = call.input(2);
  Addressing addressing{.index_input = 2,
                        .rule = Addressing::Rule::from_the_start,
                        .width = table.dim(-1),
                        .axes = {{indices.dim(-1), 0, 1}},
                        .coordinates = {{table.dim(-2), 1}}};
  int64_t place_step = table.dim(-2);
  for (int from_end = 2; from_end < table.rank(); ++from_end) {
    const bool has_own_indices = from_end <= indices.rank() && indices.dim(-from_end) > 1;
    const int64_t size = table.dim(-from_end - 1);
    addressing.axes.push_back({size, place_step, has_own_indices ? indices.stride(-from_end) : 0});
    place_step *= size;
  }
  return addressing;
}

Addressing by_positions(const Call& call) {
  const Tensor cache = call.input(0);
  const int axis = axis_of(call);
  const bool wraps = call.word("mode") == "circular";
  return {.index_input = 2,
          .rule = wraps ? Addressing::Rule::circular : Addressing::Rule::linear,
          .width = cache.size(axis + 1, cache.rank()),
          .axes = {{call.input(1).dim(axis), 0, 0},
                   {cache.size(1, axis), cache.dim(axis), 0},
                   {cache.dim(0), cache.size(1, axis + 1), 1}},
          .coordinates = {{cache.dim(axis), 1}}};
}

}  // namespace assay::opencl
