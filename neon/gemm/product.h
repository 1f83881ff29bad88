// Batches of matrix products: blocking for the caches, and sharing among threads.
//
// A task takes a block of rows of A, converted, gathered or packed into scratch memory that stays
// in L2, through some panels of B. Each panel is applied in stretches of the depth that stay in L1.
#pragma once

#include <functional>

#include "neon/gemm/panels.h"

namespace assay::neon {

struct ProductShape {
  int64_t batches;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// How a product reaches its operands. The functions are called from several threads.
struct ProductOperands {
  // Either A as stored, or a function that writes converted rows of it.
  std::function<Source(int64_t batch)> stored_rows;
  std::function<void(int64_t batch, int64_t first_row, int64_t rows, Target to)> gather_rows;
  std::function<const std::byte*(int64_t batch, int64_t index, int thread)> panel;
  // Where the results of a row go, and those of the rows after it up to the end of its line.
  std::function<Target(int64_t batch, int64_t row)> output;
  int64_t line_rows = 0;           // 0: all rows are one line
  int64_t channels_per_batch = 0;  // if the batches are groups of output channels
  int64_t panel_stride = 0;        // from one panel of a batch to the next, if all exist at once
};

class Product {
 public:
  Product(const Microkernel& microkernel, const ProductShape& shape, int threads);

  const Microkernel& microkernel() const { return *microkernel_; }
  const ProductShape& shape() const { return shape_; }
  int64_t panel_count() const { return divide_up(shape_.columns, microkernel_->columns); }
  // Each panel is then asked for once, and may be packed on demand.
  bool has_one_block() const { return block_rows_ >= shape_.rows; }

  // `scratch` has a slot of scratch_bytes() for each thread.
  int64_t scratch_bytes() const { return layout_.end; }
  void run(const Layer& layer, const ProductOperands& operands, Buffer& scratch) const;

 private:
  class Worker;

  // Multiples in a thread's scratch memory.
  struct Layout {
    int64_t rows, packed_rows, row_sums, partial_sums, wide_sums, results, end;
  };

  const Microkernel* microkernel_;
  ProductShape shape_;
  int threads_;
  int64_t lanes_;
  int64_t row_stride_;  // of converted rows
  bool packs_rows_ = false;
  int64_t block_rows_;
  int64_t task_panels_;
  Layout layout_;
};

}  // namespace assay::neon
