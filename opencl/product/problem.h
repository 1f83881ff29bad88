// matmul, fully_connected, conv2d and conv2d_transpose, each as batches of one kind of matrix
// product: y[row, column] = the sum over the depth of a[row, step] * b[column, step].
// The structs that kernels get are repeated in problem.cl.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "opencl/common/divisor.h"
#include "opencl/layer/finish.h"

namespace assay::opencl {

enum class Layout : int32_t {
  along_depth,  // neighbouring steps are adjacent in memory
  along_rows,   // neighbouring rows are
  patches,      // a row is the patch of an image under a window
};

// Matrices as [matrix, image, y, x, channel]. A plain matrix has an image of one pixel for each
// row, and weights have an image for each output channel. Offsets count elements.
struct Operand {
  int64_t start = 0;
  int64_t matrix_stride = 0;
  int64_t image_stride = 0;
  int64_t y_stride = 0;
  int64_t x_stride = 0;
  int64_t channel_stride = 1;
  int32_t matrices = 1;
  int32_t images = 0;
  int32_t height = 1;
  int32_t width = 1;
  int32_t channels = 0;
  int32_t storage = 0;
  int32_t zero_point = 0;
  Layout layout = Layout::along_depth;
  int32_t aligned = 0;
  int32_t constant_values = 0;
};

// Rows count (image, y, x) of the output, and steps count (y, x, channel) of the window.
struct Patches {
  Divisor out_height;
  Divisor out_width;
  Divisor window_width;
  Divisor channels;
  std::array<int32_t, 2> stride = {1, 1};
  std::array<int32_t, 2> dilation = {1, 1};
  std::array<int32_t, 2> before = {0, 0};
};

// Rows lie x_stride apart, unless they are scattered pixels of images.
struct Destination {
  int64_t start = 0;
  int64_t batch_stride = 0;
  int64_t image_stride = 0;
  int64_t y_stride = 0;
  int64_t x_stride = 0;
  int32_t channels_per_batch = 0;
  int32_t scattered = 0;
};

struct Problem {
  Operand a;
  Operand b;
  Destination y;
  Patches patches;
  Finish finish = {};
  int32_t batches = 1;
  int32_t rows = 0;
  int32_t columns = 0;
  int32_t depth = 0;
  int32_t splits = 1;  // ranges of the depth, each summed by a work-group of its own
  int32_t split_depth = 0;
};

struct Product {
  Problem problem;
  std::vector<std::array<int32_t, 2>> pairs;  // for each batch, its matrix of a and of b
};

// Which of the tensor's matrices a batch of the output comes from.
int32_t broadcast_matrix(const Tensor& tensor, const Tensor& y, int64_t batch);

// None for an empty output. A transposed convolution is one product for each phase of its stride.
std::vector<Product> products_of(const Call& call, const Finish& finish);
inline std::vector<Product> products_of(const Call& call) {
  return products_of(call, finish_of(call));
}

constexpr bool is_quantized(const Problem& problem) { return problem.a.storage > ASSAY_BF16; }

constexpr int64_t element_bytes(const Operand& operand) {
  return static_cast<int64_t>(plugin::element_bytes(static_cast<AssayDType>(operand.storage)));
}

// The macros that specialized() in problem.cl reads: dtypes and layouts, or `fully` all.
std::vector<Define> specialization_of(const Problem& problem, bool fully);

// Whether the filters' taps lie apart, as in a phase of a transposed convolution.
bool has_gaps(const Operand& filters);

// Whether runs of this many adjacent elements tile the operand, each aligned to its size.
bool divides_into(const Operand& operand, int64_t elements);

}  // namespace assay::opencl
