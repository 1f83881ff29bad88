#include "opencl/product/problem.h"

#include <algorithm>

#include "opencl/product/slide.h"

namespace assay::opencl {
namespace {

Operand operand_of(const Tensor& tensor) {
  return {.storage = storage_of(tensor.dtype()),
          .zero_point = tensor.zero_point(),
          .constant_values = tensor.raw().constant};
}

// `transposed`: the rows of the operand run along the tensor's last axis.
Operand matrices_of(const Tensor& tensor, bool transposed) {
  Operand operand = operand_of(tensor);
  operand.matrices = narrowed(tensor.size(0, tensor.rank() - 2));
  operand.matrix_stride = tensor.dim(-2) * tensor.dim(-1);
  operand.images = narrowed(tensor.dim(transposed ? -1 : -2));
  operand.channels = narrowed(tensor.dim(transposed ? -2 : -1));
  // One row runs along its depth either way.
  if (transposed && operand.images > 1) {
    operand.layout = Layout::along_rows;
    operand.image_stride = 1;
    operand.channel_stride = operand.images;
  } else {
    operand.image_stride = operand.channels;
  }
  return operand;
}

Product matrix_product(const Call& call, bool transpose_a, bool transpose_b) {
  const Tensor y = call.output();
  Product product;
  Problem& problem = product.problem;
  problem.a = matrices_of(call.input(0), transpose_a);
  problem.b = matrices_of(call.input(1), !transpose_b);
  problem.batches = narrowed(y.size(0, y.rank() - 2));
  if (problem.b.matrices == 1 && problem.a.layout == Layout::along_depth) {
    // Batches that share b are just more rows.
    problem.a.images = narrowed(y.size(0, y.rank() - 1));
    problem.a.matrices = problem.batches = 1;
  }
  problem.rows = problem.a.images;
  problem.columns = problem.b.images;
  problem.depth = problem.a.channels;
  problem.y.x_stride = problem.columns;
  problem.y.batch_stride = int64_t{problem.rows} * problem.columns;
  for (int64_t batch = 0; batch < problem.batches; ++batch) {
    product.pairs.push_back(
        {broadcast_matrix(call.input(0), y, batch), broadcast_matrix(call.input(1), y, batch)});
  }
  return product;
}

Operand images_of(const Tensor& tensor, int64_t groups, int64_t channels) {
  Operand operand = operand_of(tensor);
  operand.matrices = narrowed(groups);
  operand.x_stride = tensor.dim(3);
  operand.y_stride = tensor.dim(2) * operand.x_stride;
  operand.image_stride = tensor.dim(1) * operand.y_stride;
  operand.images = narrowed(tensor.dim(0));
  operand.height = narrowed(tensor.dim(1));
  operand.width = narrowed(tensor.dim(2));
  operand.channels = narrowed(channels);
  return operand;
}

Operand filters_of(const Tensor& w, int64_t groups, const Slide& down, const Slide& across) {
  Operand b = images_of(w, groups, w.dim(3));
  b.images /= b.matrices;
  b.matrix_stride = b.images * b.image_stride;
  b.start = down.first_tap * b.y_stride + across.first_tap * b.x_stride;
  b.y_stride *= down.tap_step;
  b.x_stride *= across.tap_step;
  b.height = narrowed(down.taps);
  b.width = narrowed(across.taps);
  return b;
}

Patches patches_of(const Slide& down, const Slide& across, int64_t channels) {
  for (const Slide* slide : {&down, &across}) {
    narrowed(slide->outputs * slide->stride + slide->taps * std::abs(slide->dilation) +
             std::abs(slide->before));
  }
  return {Divisor(down.outputs),
          Divisor(across.outputs),
          Divisor(across.taps),
          Divisor(channels),
          {narrowed(down.stride), narrowed(across.stride)},
          {narrowed(down.dilation), narrowed(across.dilation)},
          {narrowed(down.before), narrowed(across.before)}};
}

bool reads_each_pixel_once(const Slide& slide, int64_t inputs) {
  return slide.taps == 1 && slide.stride == 1 && slide.before == 0 && slide.outputs == inputs;
}

// Each group of channels is a batch.
Product convolution(const Call& call, const Slide& down, const Slide& across) {
  const Tensor x = call.input(0);
  const Tensor w = call.input(1);
  const Tensor y = call.output();
  Product product;
  Problem& problem = product.problem;
  problem.batches = narrowed(call.integer("groups"));
  problem.rows = narrowed(y.dim(0) * down.outputs * across.outputs);
  problem.columns = narrowed(y.dim(3) / problem.batches);
  problem.depth = narrowed(down.taps * across.taps * w.dim(3));
  problem.patches = patches_of(down, across, w.dim(3));
  problem.b = filters_of(w, problem.batches, down, across);

  Operand& a = problem.a = images_of(x, problem.batches, w.dim(3));
  a.matrix_stride = a.channels;
  if (reads_each_pixel_once(down, x.dim(1)) && reads_each_pixel_once(across, x.dim(2))) {
    a.images = problem.rows;
    a.image_stride = a.x_stride;
    a.height = a.width = 1;
  } else {
    a.layout = Layout::patches;
  }

  const int64_t line = y.dim(2) * y.dim(3);
  problem.y = {.start = down.first_output * line + across.first_output * y.dim(3),
               .batch_stride = problem.columns,
               .image_stride = y.dim(1) * line,
               .y_stride = down.output_step * line,
               .x_stride = across.output_step * y.dim(3),
               .channels_per_batch = problem.columns,
               .scattered = down.output_step * across.output_step > 1 ? 1 : 0};
  for (int32_t group = 0; group < problem.batches; ++group) product.pairs.push_back({group, group});
  return product;
}

}  // namespace

int32_t broadcast_matrix(const Tensor& tensor, const Tensor& y, int64_t batch) {
  int64_t matrix = 0;
  int64_t step = 1;
  for (int axis = -3; axis >= -tensor.rank(); --axis) {
    matrix += batch % y.dim(axis) % tensor.dim(axis) * step;
    step *= tensor.dim(axis);
    batch /= y.dim(axis);
  }
  return static_cast<int32_t>(matrix);
}

std::vector<Product> products_of(const Call& call, const Finish& finish) {
  std::vector<Product> products;
  if (call.output().size() == 0) return products;
  if (call.op() == "matmul") {
    products.push_back(matrix_product(call, call.flag("transpose_a"), call.flag("transpose_b")));
  } else if (call.op() == "fully_connected" || call.op() == "matmul_nbits") {
    products.push_back(matrix_product(call, false, true));
  } else if (call.op() == "conv2d") {
    products.push_back(convolution(call, forward_slide(call, 0), forward_slide(call, 1)));
  } else {
    const std::vector<Slide> columns = phases(call, 1);
    for (const Slide& down : phases(call, 0)) {
      for (const Slide& across : columns) products.push_back(convolution(call, down, across));
    }
  }
  for (Product& product : products) product.problem.finish = finish;
  return products;
}

std::vector<Define> specialization_of(const Problem& problem, bool fully) {
  const Operand& a = problem.a;
  const Operand& b = problem.b;
  const Finish& finish = problem.finish;
  std::vector<Define> defines = {{"A_STORAGE", a.storage},
                                 {"B_STORAGE", b.storage},
                                 {"Y_STORAGE", finish.storage},
                                 {"A_LAYOUT", static_cast<int64_t>(a.layout)},
                                 {"B_LAYOUT", static_cast<int64_t>(b.layout)}};
  if (fully) {
    defines.insert(defines.end(), {{"A_ALIGNED", a.aligned},
                                   {"B_ALIGNED", b.aligned},
                                   {"Y_ALIGNED", finish.aligned},
                                   {"BIAS_STORAGE", finish.bias_storage}});
  }
  return defines;
}

bool has_gaps(const Operand& filters) {
  return (filters.width > 1 && filters.x_stride != filters.channels) ||
         (filters.height > 1 && filters.y_stride != int64_t{filters.width} * filters.channels);
}

bool divides_into(const Operand& operand, int64_t elements) {
  // Every offset into an operand is a multiple of its innermost size.
  const int64_t run = operand.layout == Layout::along_rows ? operand.images : operand.channels;
  return run % elements == 0;
}

}  // namespace assay::opencl
