// The error analysis that the norms share: of a mean and a variance, and of the division by them.
#pragma once

#include <assay/bounded.h>

#include <cstdint>
#include <functional>

namespace assay {

struct Moments {
  Bounded mean;
  Bounded variance;
};

// What deviations are measured from.
enum class Centre : uint8_t { mean, zero };

// The mean and variance of so many elements, in two passes or by Welford's updates.
Moments moments_of(int64_t length, const std::function<double(int64_t)>& element, Centre centre,
                   const Arithmetic& arithmetic);
// The same, for elements that the kernel has computed, each within its bound.
Moments moments_of_inexact(int64_t length, const std::function<Bounded(int64_t)>& element,
                           Centre centre, const Arithmetic& arithmetic);

// (element - mean) / sqrt(variance + epsilon) * gamma + beta.
Bounded normalized(const Bounded& element, const Moments& moments, double epsilon, double gamma,
                   double beta, const Arithmetic& arithmetic);

}  // namespace assay
