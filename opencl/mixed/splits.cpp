#include "opencl/mixed/splits.h"

#include <algorithm>
#include <vector>

namespace assay::opencl {

void split_depth(const Call& call, int64_t wanted, int64_t unit, Mixed& problem) {
  const int64_t room = std::min<int64_t>(limits_of(call).buffer_bytes, INT32_MAX);
  const int64_t sums_that_fit = room / int64_t{sizeof(float)} / call.output().size();
  const int64_t splits = std::max<int64_t>(std::min(wanted, sums_that_fit), 1);
  const int64_t depth = std::max(problem.depth, 1);
  problem.split_depth = narrowed(round_up(divide_up(depth, splits), unit));
  problem.splits = narrowed(divide_up(depth, problem.split_depth));
}

void split_turns(const Call& call, int64_t wanted, int64_t turn_depth, Mixed& problem) {
  constexpr int64_t most_splits = 64;
  constexpr int64_t turns_of_a_join = 3;
  const int64_t turns = divide_up(problem.depth, turn_depth);
  int64_t splits = std::clamp<int64_t>(wanted, 1, most_splits);
  if (turns <= divide_up(turns, splits) + turns_of_a_join) splits = 1;
  split_depth(call, splits, turn_depth, problem);
}

Buffer counters_for(const Call& call, int64_t count) {
  return {call, std::vector<uint32_t>(count)};
}

SplitSums::SplitSums(const Call& call, const Mixed& problem, int64_t tiles) {
  if (problem.splits == 1) return;
  partials_ = Buffer(call, problem.splits * call.output().size() * sizeof(float));
  if (device_of(call).compute_capability >= 70) {
    counters_ = counters_for(call, tiles);
  } else {
    const Split split = split_for_runs(call, split_for_any_dtype(call).group);
    join_ = split.kernel(call, {"mixed/join.cl"}, "join_splits");
  }
}

void SplitSums::join(const Call& call, const MixedProduct& product) const {
  if (!join_) return;
  const Tensor y = call.output();
  join_(call, grid_of_items(y.size()), product.bias.in(call), y, partials_, product.problem);
}

}  // namespace assay::opencl
