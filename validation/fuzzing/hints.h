// From what a kernel compared to the edits that may send it another way.
#pragma once

#include <span>
#include <vector>

#include "validation/fuzzing/knob.h"

namespace assay {

// Knobs to set together.
using Hint = std::vector<Knob>;

class HintMaker {
 public:
  // The case's outputs must be fitted, as the kernel saw them.
  explicit HintMaker(const Case& fitted);

  // Edits that may turn an operand of this value into `wanted`, where it is a knob, an output's
  // size or a product of sizes.
  std::vector<Hint> for_integer(double operand, double wanted) const;
  std::vector<Hint> for_real(double operand, double wanted) const;
  // For an operand that is none of those, but may still rise with a size.
  std::vector<Hint> for_unknown(double operand, double wanted) const;
  // Edits that may turn an operand into 0, where it is the remainder of a size by an unknown step.
  std::vector<Hint> for_remainder(double operand) const;
  // For values that are tested together, against nobody knows what: each knob at each value, and
  // each two knobs at each two that follow each other.
  std::vector<Hint> for_values(std::span<const int64_t> values) const;

 private:
  void add_for_products(int64_t operand, int64_t wanted, std::vector<Hint>& hints) const;
  void add_for_rows(int64_t operand, int64_t wanted, std::vector<Hint>& hints) const;
  void add_for_output_sizes(int64_t operand, int64_t wanted, std::vector<Hint>& hints) const;
  std::vector<Knob> knobs_at(int64_t value) const;

  const Signature& signature_;
  std::vector<Knob> knobs_;
  std::vector<Knob> sizes_;
  std::vector<int64_t> factors_;  // that a kernel may multiply, in order
};

}  // namespace assay
