// The error analysis of a softmax, which attention shares.
#pragma once

#include <assay/bounded.h>

#include <span>

namespace assay {

// The softmax of one row, computed in its stable form: shifted by the maximum, found beforehand
// or online.
class Distribution {
 public:
  // Each logit comes with the error that it has before the shift.
  Distribution(std::span<const Bounded> logits, const Arithmetic& arithmetic);

  // Of one of those logits.
  Bounded probability(Bounded logit) const;
  Bounded log_probability(Bounded logit) const;

 private:
  // A logit less the maximum, with the error of its exponential's logarithm.
  Bounded shifted(const Bounded& logit) const;

  FloatFormat format_;
  Bounded top_{-INFINITY};
  double common_offset_ =
      0;  // the most that all exponents may be moved by, beside an exact maximum
  double total_ = 0;
  double least_total_ = 0;
  double greatest_total_ = 0;
  bool has_nan_ = false;
  bool has_infinity_ = false;
  bool may_overflow_ = false;
};

}  // namespace assay
