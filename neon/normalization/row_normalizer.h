// Normalizes contiguous rows of f32 over the call's axes from `axis` on.
#pragma once

#include <vector>

#include "neon/kernel.h"
#include "neon/normalization/row_parts.h"

namespace assay::neon {

class RowNormalizer {
 public:
  // The inputs from `first_weight` on, if there are any, are gamma and beta.
  RowNormalizer(const Call& call, int first_weight, bool centred);

  const RowParts& parts() const { return parts_; }
  int64_t length() const { return parts_.length(); }
  // Once in each run, before its rows.
  void read_weights(const Call& call);
  // y may be x.
  void normalize(const float* x, float* y) const;

 private:
  RowParts parts_;
  int first_weight_;
  bool centred_;
  float epsilon_;
  const float *gamma_ = nullptr, *beta_ = nullptr;
  std::vector<float> widened_gamma_, widened_beta_;
};

}  // namespace assay::neon
