// The verdict on one output element.
#pragma once

#include <assay/bounded.h>
#include <assay/tensor.h>

#include <span>
#include <string>

namespace assay {

// How an output's elements are compared.
struct Tolerance {
  double slack = 1;
  // Op::requantizes
  bool requantizes = true;
  // The inputs are random and zero-mean, so Bounded::rms holds.
  bool statistical = false;
  bool narrow_accumulator = false;
  // The contract's `ulp` and `abs`. An ulp of a quantized output is a step.
  double ulps = 0;
  double absolute = 0;

  bool declares_errors() const { return ulps > 0 || absolute > 0; }
};

// Fixed-point requantization rounds twice: to a grid of at most half a step, then to a step. The
// first rounding moves a value by at most a quarter of a step.
inline constexpr double requantization_room = 0.25;

// An element that a kernel gave.
struct OutputElement {
  double stored = 0;
  int64_t integer = 0;  // the same to 64 bits, unless it is a float
  double scale = 1;
  double zero_point = 0;

  double real() const { return scale * (stored - zero_point); }
  // A real value as a stored one, neither rounded nor saturated.
  double in_steps(double value) const { return value / scale + zero_point; }
};

OutputElement element_at(const Tensor& output, int64_t index);
// Consecutive ones, faster than one by one.
void read_elements(const Tensor& output, int64_t first, std::span<OutputElement> elements);

// Judges the elements of an output of one dtype.
class ElementRule {
 public:
  ElementRule(DType dtype, const Tolerance& tolerance);

  // The error over its bound: at most 1 exactly if `got` is a right value. The bound is the worst
  // case, unless the element is wrong only by the tighter one of random inputs.
  double error_ratio(const Bounded& expected, const OutputElement& got) const;
  void error_ratios(std::span<const Bounded> expected, std::span<const OutputElement> got,
                    std::span<double> ratios) const;
  // The answer, with an expected error that also covers what the contract declares.
  Bounded for_statistics(Bounded expected, const OutputElement& got) const;
  // "got 0, expected 1.0413 ± 2.1e-06", in stored units.
  std::string describe_mismatch(Bounded expected, const OutputElement& got) const;

 private:
  double declared_error(const Bounded& expected, const OutputElement& got) const;
  double float_bound(const Bounded& expected) const;
  double likely_bound(const Bounded& expected) const;
  Bounded with_likely_bound(Bounded expected) const;
  double room_for(const Bounded& expected, const OutputElement& got) const;
  double float_ratio(const Bounded& expected, double got) const;
  double integer_ratio(const Bounded& expected, const OutputElement& got) const;
  double ratio_within_limits(const Bounded& expected, const OutputElement& got) const;
  double ratio_to_limit(double limit, const OutputElement& got) const;

  DType dtype_;
  const DTypeInfo* info_;
  Tolerance tolerance_;
  // Of a dtype that is not a float, in steps.
  double min_, max_, fixed_room_;
};

// Whether a value lies between the right values of two oracles, as when only some subnormal
// inputs are flushed.
bool lies_between(const Bounded& first, const Bounded& second, const OutputElement& got);

// "[2,0,5]"
std::string position_text(const Shape& shape, int64_t index);

}  // namespace assay
