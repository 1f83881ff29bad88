#include "opencl/mixed/routing.h"

namespace assay::opencl {

int64_t sharing_rows(const Mixed& problem) {
  return problem.experts > 0 ? divide_up(problem.batches, problem.experts) : problem.rows;
}

Routing::Routing(const Call& call, const Mixed& problem, int64_t side)
    : band_count_(problem.batches * divide_up(problem.rows, side)) {
  if (problem.experts == 0 || side == 1) return;
  band_count_ = problem.batches / side + problem.experts;
  const Split split = split_for_runs(call, split_for_any_dtype(call).group);
  sort_ = split.kernel(call, {"mixed/routing.cl"}, "sort_slots");
  side_ = narrowed(side);
  sorted_ = Buffer(call, problem.batches * sizeof(int32_t));
  bands_ = Buffer(call, band_count_ * 3 * sizeof(int32_t));
}

void Routing::sort(const Call& call, const MixedProduct& product) const {
  if (!sort_) return;
  const Mixed& problem = product.problem;
  sort_(call, {problem.experts}, product.routes.in(call), sorted_, bands_, problem, side_);
}

}  // namespace assay::opencl
