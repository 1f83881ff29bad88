#pragma once

#include <cstdint>

namespace [[gnu::visibility("default")]] assay {

// Value patterns. docs/cases.md says what each is for every kind of dtype.
enum class Fill : uint8_t {
  uniform,      // zero-mean in [-1, 1); the whole range of a quantized dtype
  exact,        // small integers, so that every order of summation gives the same bits
  positive,     // one-signed, in [1/4, 1)
  negative,     // one-signed, in (-1, -1/4]
  near_one,     // long products stay near 1
  signs,        // -1 and 1
  wide,         // zero-mean in [-128, 128)
  sweep,        // log-spaced over the dtype's whole range, both signs
  extremes,     // the ends of the dtype's range, and their neighbours
  maximum,      // nothing but the top of the range
  special,      // uniform, with a few NaNs, infinities and zeros
  masked,       // uniform, with long runs of -inf
  ties,         // a handful of distinct values
  halves,       // multiples of 1/2: exact rounding ties
  offset,       // a large mean with a small spread
  tiny,         // uniform, scaled down until its variance is below the usual epsilon
  every_value,  // each bit pattern of an 8- or 16-bit dtype in turn
  trend,        // values that rise or fall along an axis
  outliers,     // uniform, with regions of much larger or smaller values
  dominant,     // small values beside one large one
  sparse,       // mostly zeros
};

// SplitMix64. The standard distributions differ between platforms, and inputs must not.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t mixed = state_ += step;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
  }
  // In [low, high].
  int64_t integer(int64_t low, int64_t high) {
    const uint64_t span = static_cast<uint64_t>(high) - static_cast<uint64_t>(low) + 1;
    return static_cast<int64_t>(static_cast<uint64_t>(low) + (span == 0 ? bits() : bits() % span));
  }
  // In [low, high).
  double real(double low, double high) {
    return low + (high - low) * (static_cast<double>(bits() >> 11) * 0x1p-53);
  }
  bool one_in(int64_t chances) { return integer(1, chances) == 1; }
  // Passes over so many calls of any of these, so that threads can share one sequence.
  void skip(uint64_t calls) { state_ += calls * step; }

 private:
  static constexpr uint64_t step = 0x9e3779b97f4a7c15U;

  uint64_t state_;
};

}  // namespace assay
