#include <algorithm>

#include "neon/families.h"
#include "neon/gemm/product.h"
#include "neon/gemm/rearrange.h"
#include "neon/gemm/thin.h"
#include "neon/gemm/variants.h"

namespace assay::neon {
namespace {

int64_t matrix_count(const Tensor& tensor) { return tensor.size(0, tensor.rank() - 2); }

// Which matrix of an operand is broadcast to the given one of the output.
int64_t matrix_index(const Tensor& operand, const Tensor& y, int64_t batch) {
  int64_t index = 0, step = 1;
  for (int axis = -3; axis >= -operand.rank(); --axis) {
    if (operand.dim(axis) != 1) index += batch % y.dim(axis) * step;
    step *= operand.dim(axis);
    batch /= y.dim(axis);
  }
  return index;
}

Source stored_matrix(const Tensor& tensor, int64_t index) {
  const int64_t stride = tensor.dim(-1) * static_cast<int64_t>(element_bytes(tensor.dtype()));
  return Source{tensor.data<const std::byte>(), stride}.at(index * tensor.dim(-2));
}

ProductShape shape_of(const Call& call) {
  const Tensor y = call.output();
  const bool transposed = call.flag("transpose_a");
  const int64_t depth = call.input(0).dim(transposed ? -2 : -1);
  // Matrices of A that share one B are a single taller matrix.
  if (!transposed && matrix_count(call.input(1)) == 1) {
    return {1, matrix_count(y) * y.dim(-2), depth, y.dim(-1)};
  }
  return {matrix_count(y), y.dim(-2), depth, y.dim(-1)};
}

// The operands of a run, by batch of the product.
class Operands {
 public:
  Operands(const Call& call, const Layer& layer, const ProductShape& shape)
      : call_(call),
        layer_(layer),
        shape_(shape),
        transpose_a_(call.flag("transpose_a")),
        transpose_b_(call.flag("transpose_b")) {}

  bool transposes_a() const { return transpose_a_; }
  Source a(int64_t batch) const {
    return stored_matrix(call_.input(0), matrix_index(call_.input(0), call_.output(), batch));
  }
  int64_t b_index(int64_t batch) const {
    return matrix_index(call_.input(1), call_.output(), batch);
  }
  Matrix b(int64_t index) const {
    return {stored_matrix(call_.input(1), index), transpose_b_, shape_.depth, shape_.columns};
  }
  Target y(int64_t batch, int64_t row) const {
    const Target all{call_.output().data<std::byte>(), shape_.columns * layer_.result.to_bytes()};
    return all.at(batch * shape_.rows + row);
  }

  void convert_a(int64_t batch, int64_t first_row, int64_t rows, Target to) const {
    const Conversion& convert = layer_.input;
    const Source stored = a(batch);
    if (!transpose_a_) return convert(stored.at(first_row), to, rows, shape_.depth);
    constexpr int64_t side = 64;
    alignas(16) std::byte square[side * side * sizeof(float)];
    const Target converted{square, side * convert.to_bytes()};
    for (int64_t k = 0; k < shape_.depth; k += side) {
      for (int64_t row = 0; row < rows; row += side) {
        const int64_t depth = std::min(side, shape_.depth - k), count = std::min(side, rows - row);
        convert(stored.at(k, (first_row + row) * convert.from_bytes()), converted, depth, count);
        transpose(convert.to_bytes(), converted, to.at(row, k * convert.to_bytes()), depth, count);
      }
    }
  }

 private:
  const Call& call_;
  const Layer& layer_;
  ProductShape shape_;
  bool transpose_a_, transpose_b_;
};

// B is packed in each run: a panel at a time if it is used only once, or else all of it first.
class PackedMatmul {
 public:
  PackedMatmul(const Call& call, Layer layer, const Microkernel& microkernel)
      : layer_(std::move(layer)),
        product_(microkernel, shape_of(call), call.threads()),
        on_demand_(product_.has_one_block() &&
                   matrix_count(call.input(1)) == product_.shape().batches),
        panels_(on_demand_ ? call.threads() : matrix_count(call.input(1)) * product_.panel_count(),
                panel_bytes(microkernel, product_.shape().depth)),
        scratch_(call.threads(), product_.scratch_bytes()) {
    call.report_workspace(panels_.bytes() + scratch_.bytes());
  }

  void operator()(const Call& call) {
    const Operands operands(call, layer_, product_.shape());
    const int64_t panel_count = product_.panel_count();
    const auto pack = [&](int64_t matrix, int64_t index, int64_t slot) {
      pack_panel(product_.microkernel(), layer_, operands.b(matrix), index, 0, panels_[slot]);
      return panels_[slot];
    };
    if (!on_demand_) {
      parallel_for(call.threads(), matrix_count(call.input(1)) * panel_count,
                   grain_for(product_.shape().depth * product_.microkernel().columns),
                   [&](int64_t begin, int64_t end) {
                     for (int64_t slot = begin; slot < end; ++slot) {
                       pack(slot / panel_count, slot % panel_count, slot);
                     }
                   });
    }
    ProductOperands access{
        .panel =
            [&](int64_t batch, int64_t index, int thread) {
              return on_demand_ ? pack(batch, index, thread)
                                : panels_[operands.b_index(batch) * panel_count + index];
            },
        .output = [&](int64_t batch, int64_t row) { return operands.y(batch, row); },
        .panel_stride = on_demand_ ? 0 : panels_.stride()};
    if (operands.transposes_a()) {
      access.gather_rows = std::bind_front(&Operands::convert_a, &operands);
    } else {
      access.stored_rows = std::bind_front(&Operands::a, &operands);
    }
    product_.run(layer_, access, scratch_);
  }

 private:
  Layer layer_;
  Product product_;
  bool on_demand_;
  Buffer panels_, scratch_;
};

// A few rows of floats times B as it is stored.
class ThinMatmul {
 public:
  ThinMatmul(const Call& call, Layer layer)
      : b_dtype_(call.input(1).dtype()),
        layer_(std::move(layer)),
        shape_(shape_of(call)),
        rows_(call.threads(), shape_.rows * shape_.depth * int64_t{sizeof(float)}) {
    call.report_workspace(rows_.bytes());
  }

  void operator()(const Call& call) {
    const Operands operands(call, layer_, shape_);
    const int64_t parts = divide_up(shape_.columns, part_columns);
    const auto run_tasks = [&](int64_t begin, int64_t end, int thread) {
      const Target rows{rows_[thread], shape_.depth * int64_t{sizeof(float)}};
      for (int64_t task = begin; task < end; ++task) {
        const int64_t batch = task / parts, first = task % parts * part_columns;
        if (task == begin || first == 0) operands.convert_a(batch, 0, shape_.rows, rows);
        multiply_part(operands, rows, batch, first);
      }
    };
    const int64_t work = shape_.depth * std::min(shape_.columns, part_columns);
    parallel_for(call.threads(), shape_.batches * parts, grain_for(work), run_tasks);
  }

 private:
  static constexpr int64_t part_columns = 512;

  void multiply_part(const Operands& operands, Source rows, int64_t batch, int64_t first) const {
    const Matrix whole = operands.b(operands.b_index(batch));
    const Matrix part = whole.panel(first, part_columns, layer_.weights.from_bytes());
    const Target y = operands.y(batch, 0).at(0, first * layer_.result.to_bytes());
    for (int64_t row = 0; row < shape_.rows; ++row) {
      float sums[part_columns];
      multiply_thin(reinterpret_cast<const float*>(rows.at(row).data), part, b_dtype_, sums);
      layer_.result({reinterpret_cast<const std::byte*>(sums)}, y.at(row), 1, part.columns);
    }
  }

  AssayDType b_dtype_;
  Layer layer_;
  ProductShape shape_;
  Buffer rows_;
};

Run prepare_matmul(const Call& call, const Microkernel& microkernel) {
  const ProductShape shape = shape_of(call);
  Layer layer(call, microkernel.operand, shape.depth);
  if (call.output().size() == 0) return do_nothing;
  const bool can_read_b = is_one_of(call.input(1), float_dtypes);
  if (microkernel.operand == Operand::f32 && shape.rows <= most_thin_rows && can_read_b) {
    return ThinMatmul(call, std::move(layer));
  }
  return PackedMatmul(call, std::move(layer), microkernel);
}

}  // namespace

void add_matmul_kernels(Plugin& plugin) {
  for (const Variant& variant : matrix_variants()) {
    add_kernel(plugin, variant.describe("matmul", "matmul"),
               [variant](const Call& call) { return prepare_matmul(call, *variant.microkernel); });
  }
}

}  // namespace assay::neon
