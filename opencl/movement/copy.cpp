#include "opencl/movement/copy.h"

#include "opencl/elementwise/dense.h"
#include "opencl/movement/words.h"

namespace assay::opencl {
namespace {

// Along a shorter axis, most of a tile would be empty.
constexpr int64_t shortest_tiled_axis = 16;
// The rows of a smaller one are too short to move at once.
constexpr int64_t smallest_tile = 8;

// The output is contiguous along the last dimension, and the input along the one at `across`.
Run prepare_tiles(const Call& call, const Split& split, int input, Dimensions dimensions,
                  size_t across, Offsets origins) {
  const Dimension rows = dimensions.back();
  const Dimension columns = dimensions[across];
  dimensions.pop_back();
  dimensions.erase(dimensions.begin() + static_cast<ptrdiff_t>(across));
  const int64_t tile = transpose_tile(call, split);
  dimensions.push_back({divide_up(columns.size, tile), {tile * columns.strides[0], tile, 0, tile}});
  dimensions.push_back({divide_up(rows.size, tile), {tile, tile * rows.strides[1], tile, 0}});
  int64_t tiles = 1;
  for (const Dimension& dimension : dimensions) tiles *= dimension.size;
  return
      [=, kernel = movement_kernel(call, split, "transpose"), axes = upload_axes(call, dimensions),
       rank = static_cast<int32_t>(dimensions.size())](const Call& call) {
        Address x = call.input(input);
        Address y = call.output();
        y.offset += origins[0] * split.bytes;
        x.offset += origins[1] * split.bytes;
        kernel(call, {tiles}, axes, rank, rows.size, columns.size, rows.strides[1],
               columns.strides[0], x, y);
      };
}

}  // namespace

Run prepare_copy(const Call& call, int input, const Dimensions& view, Offsets origins) {
  require(same_format(call.input(input), call.output()), "the output's format is not the input's");
  if (input == 0 && origins[0] == 0) {
    if (auto dense = prepare_dense(call, {DenseFamily::copy}, view, origins[1])) return *dense;
  }
  const Split split = split_for_words(call);
  const int64_t words = words_per_element(call.output());
  const Dimensions dimensions = simplified(in_words(view, words, {1, 1}));
  for (int64_t& origin : origins) origin *= words;

  const Dimension& row = dimensions.back();
  const bool interleaves_words = !split.gpu && split.bytes == 4;
  if (row.strides[0] == 1 && row.strides[1] > 1 &&
      (row.size >= shortest_tiled_axis || interleaves_words) &&
      transpose_tile(call, split) >= smallest_tile) {
    for (size_t axis = 0; axis + 1 < dimensions.size(); ++axis) {
      if (dimensions[axis].strides[1] == 1 && dimensions[axis].size >= shortest_tiled_axis) {
        return prepare_tiles(call, split, input, dimensions, axis, origins);
      }
    }
  }
  return [input, walk = Walk(call, split, dimensions, origins),
          kernel = movement_kernel(call, split, "copy")](const Call& call) {
    walk(kernel, call, call.input(input), call.output());
  };
}

}  // namespace assay::opencl
