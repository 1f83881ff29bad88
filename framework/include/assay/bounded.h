// What an oracle says of one output element, and the error analysis of sums.
#pragma once

#include <assay/dtype.h>

#include <cmath>
#include <cstdint>
#include <optional>

namespace [[gnu::visibility("default")]] assay {

// The checker adds the output's own rounding, and the freedom to flush subnormal inputs and
// outputs.
struct Bounded {
  // The true real value.
  double value = 0;
  // How far a correct kernel may be from it before it rounds to the output's dtype.
  double bound = 0;
  // If not 0, the size that the error's root mean square stays under on random zero-mean inputs.
  double rms = 0;
  // For an output that is not a float: the one right stored value. It overrides the above.
  std::optional<int64_t> stored = {};
  // A correct kernel may overflow on the way, so an infinity or a NaN is accepted too.
  bool may_overflow = false;
  // Not compared, like the elements past a count.
  bool ignored = false;
};

inline Bounded exactly(int64_t stored) {
  return {.value = static_cast<double>(stored), .stored = stored};
}

// How the kernel under test computes.
struct Arithmetic {
  // f32, unless the kernel declares a narrow accumulator.
  FloatFormat format = float_format(DType::f32);
  // False for a kernel with slack, whose algorithm may round even on small integers.
  bool exact_sums = true;
};

// A sum in any order, fused or not, of terms that may each have been rounded once.
class Sum {
 public:
  explicit Sum(const Arithmetic& arithmetic) : arithmetic_(arithmetic) {}

  void add(double term) {
    total_ += term;
    ++count_;
    if (!std::isfinite(term)) return;
    magnitude_ += std::abs(term);
    finite_total_ += term;
    squares_ += term * term;
    integers_ = integers_ && std::abs(term) < 0x1p52 &&
                term == static_cast<double>(static_cast<int64_t>(term));
  }

  // The sum of the finite terms' absolute values.
  double magnitude() const { return magnitude_; }
  int64_t count() const { return count_; }
  // Exact for integers whose partial sums all fit; else within count * u * magnitude.
  Bounded result() const;

 private:
  Arithmetic arithmetic_;
  double total_ = 0;
  double finite_total_ = 0;
  double magnitude_ = 0;
  double squares_ = 0;
  int64_t count_ = 0;
  bool integers_ = true;
};

}  // namespace assay
