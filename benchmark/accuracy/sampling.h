// Which inputs a sweep runs.
#pragma once

#include <cstdint>
#include <vector>

#include "benchmark/accuracy/cell.h"

namespace assay {

// The ranks in a cell of f32 inputs at first. A narrower dtype has a cell for each value.
inline constexpr int64_t widest_cell = int64_t{1} << 17;

// They cover the range. The zeros and the infinities have cells of their own.
Cells first_cells(const InputOrder& order, RankRange range);

class Sampler {
 public:
  // A slow machine gets `thinning` times fewer inputs.
  Sampler(const InputOrder& order, uint64_t seed, int thinning);

  // Appends, in rising order, the cell's ends, its landmarks, and inputs all through it.
  void add_sample(RankRange cell, std::vector<Rank>& ranks) const;
  // About how many that gives.
  int64_t sample_size(RankRange cell) const;
  // Enough to tell whether short tensors get other results.
  std::vector<Rank> tail_probe(RankRange range) const;
  // Appends the few of a cell that they get if so.
  void add_tail_sample(RankRange cell, std::vector<Rank>& ranks) const;

 private:
  void add_spread(RankRange cell, int64_t count, std::vector<Rank>& ranks) const;

  const InputOrder& order_;
  uint64_t seed_;
  int thinning_;
  std::vector<Rank> specials_;
  std::vector<Rank> landmarks_;
};

}  // namespace assay
