// The host side of routing.cl and bands.cl. A band is up to `side` rows of x that share their
// weights: consecutive rows, or slots of one expert.
#pragma once

#include "opencl/mixed/problem.h"

namespace assay::opencl {

// The rows that share one matrix of weights; with experts, on average.
int64_t sharing_rows(const Mixed& problem);

class Routing {
 public:
  Routing() = default;
  // With a `side` of 1, slots need no sorting.
  Routing(const Call& call, const Mixed& problem, int64_t side);

  // Comes before the product's launch.
  void sort(const Call& call, const MixedProduct& product) const;

  // Some bands of sorted slots are empty.
  int64_t band_count() const { return band_count_; }
  const Buffer& sorted() const { return sorted_; }
  const Buffer& bands() const { return bands_; }

 private:
  int64_t band_count_ = 0;
  int32_t side_ = 0;
  Kernel sort_;
  Buffer sorted_;
  Buffer bands_;
};

}  // namespace assay::opencl
