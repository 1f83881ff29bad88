// What an oracle says of one output element, and the error analysis of sums.
#pragma once

#include <assay/dtype.h>
#include <assay/shortcuts.h>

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
  // If not 0: on random zero-mean inputs, no error is more than this many times `rms`.
  float rms_multiple = 0;
  // The limits of a clamp that comes last. No bound and no slack lets an output pass them.
  float low = -INFINITY;
  float high = INFINITY;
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
  // The checker multiplies bounds by it. An oracle needs it only to clamp one.
  double slack = 1;
  Shortcuts shortcuts = {};
  // The inputs are those of a turn, where a sum's many zeros must not count as roundings.
  bool sparse = false;
};

// A sum in any order, fused or not, of terms that may each have been rounded once.
class Sum {
 public:
  // All that the analysis needs to know of the terms.
  struct Totals {
    double total = 0;
    int64_t count = 0;
    // These are of the finite terms alone.
    double finite_total = 0;
    double magnitude = 0;
    double squares = 0;
    bool integers = true;
    int64_t zeros = 0;  // at least
  };

  explicit Sum(const Arithmetic& arithmetic)
      : format_(arithmetic.format),
        partials_dtype_(arithmetic.shortcuts.rounded_dtype),
        rounds_partials_(arithmetic.shortcuts.rounds(RoundingPoint::partials)),
        exact_sums_(arithmetic.exact_sums),
        sparse_(arithmetic.sparse) {}
  // Starts from terms that were added up elsewhere.
  Sum(const Arithmetic& arithmetic, const Totals& terms) : Sum(arithmetic) { terms_ = terms; }

  void add(double term) {
    terms_.total += term;
    ++terms_.count;
    terms_.zeros += term == 0;
    if (!std::isfinite(term)) return;
    terms_.magnitude += std::abs(term);
    terms_.finite_total += term;
    terms_.squares += term * term;
    terms_.integers = terms_.integers && std::abs(term) < 0x1p52 &&
                      term == static_cast<double>(static_cast<int64_t>(term));
  }

  // The sum of the finite terms' absolute values.
  double magnitude() const { return terms_.magnitude; }
  int64_t count() const { return terms_.count; }
  // The terms whose addition may round.
  int64_t rounding_count() const { return terms_.count - (sparse_ ? terms_.zeros : 0); }
  // Exact for integers whose partial sums all fit; else within count * u * magnitude.
  Bounded result() const;

 private:
  Bounded in_accumulator() const;
  Bounded error_of_partials() const;

  FloatFormat format_;
  DType partials_dtype_;
  bool rounds_partials_;
  bool exact_sums_;
  bool sparse_;
  Totals terms_;
};

}  // namespace assay
