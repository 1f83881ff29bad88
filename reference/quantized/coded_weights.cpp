#include "reference/quantized/coded_weights.h"

#include <cmath>
#include <utility>

#include "framework/tensor/block_formats.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

LineReader block_lines(const Tensor& w, BlockQuantity quantity) {
  return line_by_line([&w, quantity](int64_t line, int64_t first, std::span<double> values) {
    read_blocks(w, quantity, line * w.shape().back() + first, values);
  });
}

LineReader parts_of_bytes(const Tensor& w) {
  return line_by_line([&w](int64_t line, int64_t first, std::span<double> values) {
    const int64_t index = line * w.shape().back() + first;
    read_stored(w, index, values);
    const double scale = w.type().scale_at(index);
    const double zero_point = std::abs(w.type().zero_point_at(index));
    for (double& value : values) value = scale * (std::abs(value) + zero_point);
  });
}

}  // namespace

LineReader line_by_line(PartReader read) {
  return [read = std::move(read)](Range lines, Range depth, std::span<double> values) {
    for (int64_t line = 0; line < lines.count; ++line) {
      read(lines.first + line, depth.first, values.subspan(line * depth.count, depth.count));
    }
  };
}

CodedWeights weights_of(const Tensor& w) {
  CodedWeights weights{.values = tensor_lines(w, 0, w.shape().back(), 1)};
  if (is_quantized(w.dtype())) weights.parts = parts_of_bytes(w);
  if (!is_block(w.dtype())) return weights;
  weights.parts = block_lines(w, BlockQuantity::parts);
  const BlockFormat& format = block_format(w.dtype());
  // Where groups have scales of their own, a bias is taken off the codes as integers.
  if (format.offset_byte || (format.code_bias > 0 && format.group_scales.empty())) {
    weights.offsets = block_lines(w, BlockQuantity::offset);
    weights.offset_group = format.group_size();
  }
  return weights;
}

}  // namespace assay
