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
  // In a turn: whether it is so far below the largest that its exponential counts as 0.
  bool is_absent(const Bounded& logit) const;

 private:
  // A logit less the maximum, with the error of its exponential's logarithm.
  Bounded shifted(const Bounded& logit) const;

  // The relative error of the sum of the exponentials and the division by it, in u.
  double drift(std::span<const Bounded> logits, const Arithmetic& arithmetic) const;

  FloatFormat format_;
  bool sparse_;
  // What the kernel's contract adds to the relative errors of these, in u.
  double of_exp_, of_log_, of_division_;
  // The least exponential that surely outlasts a declared rounding, or 0.
  double least_kept_ = 0;
  Bounded top_{-INFINITY};
  double common_offset_ =
      0;  // the most that all exponents may be moved by, beside an exact maximum
  double total_ = 0;
  double least_total_ = 0;
  double greatest_total_ = 0;
  double flushed_ = 0;  // what underflow may add to the error of a probability
  bool has_nan_ = false;
  bool has_infinity_ = false;
  bool may_overflow_ = false;
};

}  // namespace assay
