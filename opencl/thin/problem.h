// A thin product is one of floats in which an operand has few lines: x few rows, or w few columns.
// Its time is that of reading the other operand, which is read once and where it lies. Kernels call
// the lines of `few` rows, and those of `many` columns.
#pragma once

#include <string>
#include <vector>

#include "opencl/mixed/problem.h"
#include "opencl/mixed/splits.h"

namespace assay::opencl {

inline constexpr int64_t vector_bytes = 16;

// These two are repeated in problem.cl.
struct ThinOperand {
  int64_t element_bytes() const { return storage == ASSAY_F32 ? 4 : 2; }
  bool is_along_depth() const { return step_bytes == element_bytes(); }
  // Whether vectors tile each matrix, along the axis on which it lies in memory.
  bool has_whole_vectors() const {
    return (is_along_depth() ? line_bytes : step_bytes) % vector_bytes == 0;
  }

  int32_t storage = 0;
  int32_t lines = 0;
  uint32_t line_bytes = 0;
  uint32_t step_bytes = 0;
};

struct Thin {
  ThinOperand few;
  ThinOperand many;
  Divisor tiles_down;
  Divisor tiles_across;
  int32_t team_bits = 0;   // a team has 2 to this power workers
  int32_t is_swapped = 0;  // `few` is w
};

// How a kernel cuts a product. In each turn a worker, which is a work-item or a warp, multiplies a
// block of `many`. A team of workers shares the depth.
struct ThinPlan {
  std::string name;  // of the file and, after "thin_", of the kernel
  std::vector<Define> defines = {};
  int64_t group_items = 0;
  int64_t worker_items = 0;
  int64_t rows = 0;
  int64_t block_columns = 0;
  int64_t block_depth = 0;
  int64_t least_team = 1;
  int64_t filling_team = 1;  // the largest that is taken just to fill the device
  int64_t most_team = 1;
  int64_t items_per_unit = 0;  // that keep the device's memory busy
};

class ThinProduct {
 public:
  // Declines a case that is not thin.
  explicit ThinProduct(const Call& call);

  const Mixed& problem() const { return product_.problem; }
  const Thin& thin() const { return thin_; }

  void plan(const Call& call, const ThinPlan& plan);
  void operator()(const Call& call) const;

 private:
  int64_t tiles_of(const ThinPlan& plan, int64_t team) const;
  int64_t team_for(const ThinPlan& plan, int64_t wanted_groups) const;
  Program program_for(const Call& call, const ThinPlan& plan) const;

  MixedProduct product_;
  Thin thin_;
  Kernel kernel_;
  Grid grid_;
  SplitSums splits_;
};

}  // namespace assay::opencl
