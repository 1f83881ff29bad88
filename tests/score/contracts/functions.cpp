#include "tests/score/contracts/functions.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace score::contracts {
namespace {

struct SplitPower {
  int exponent;
  float factor;
};

SplitPower split_exp(float x, int degree) {
  constexpr float ln2_high = 0.693359375F;
  constexpr float ln2_low = -2.12194440e-4F;
  const float n = std::rint(x * std::numbers::log2e_v<float>);
  const float r = x - n * ln2_high - n * ln2_low;
  float polynomial = 1;
  for (int k = degree; k > 0; --k) polynomial = 1 + polynomial * r / static_cast<float>(k);
  return {static_cast<int>(std::lrint(n)), polynomial};
}

}  // namespace

Run mapping(const Function& function) {
  return [function](const Call& call) {
    Floats values = load(call.input(0));
    for (float& value : values) value = function(value);
    store(call.output(), values);
  };
}

Run mapping_pairs(const std::function<float(float, float)>& function) {
  return [function](const Call& call) {
    const Floats a = load(call.input(0));
    const Floats b = load(call.input(1));
    Floats y(call.output().size());
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      y[i] = function(a[broadcast_index(call.input(0), call.output(), i)],
                      b[broadcast_index(call.input(1), call.output(), i)]);
    }
    store(call.output(), y);
  };
}

float unguarded_exp(float x, int degree) {
  const SplitPower power = split_exp(x, degree);
  return power.factor * std::bit_cast<float>((static_cast<uint32_t>(power.exponent) + 127) << 23);
}

float quartic_exp(float x) {
  if (std::isnan(x)) return x;
  const SplitPower power = split_exp(std::clamp(x, -110.0F, 90.0F), 4);
  return std::ldexp(power.factor, power.exponent);
}

float newton_rsqrt(float x) {
  if (x < 0 || !std::isnormal(x)) return exact_rsqrt(x);
  auto y = std::bit_cast<float>(0x5f3759dfU - (std::bit_cast<uint32_t>(x) >> 1));
  for (int step = 0; step < 2; ++step) y *= 1.5F - 0.5F * (x * y * y);
  return y;
}

float estimated(float value, int ulps) {
  if (!std::isnormal(value)) return value;
  constexpr uint32_t fraction_mask = (1U << 23) - 1;
  const auto raw = std::bit_cast<uint32_t>(value);
  const uint32_t step = 2 * ulps;
  const uint32_t fraction = ((raw & fraction_mask) + ulps) / step * step;
  return std::bit_cast<float>((raw & ~fraction_mask) | std::min(fraction, fraction_mask));
}

Function estimated_exp(int ulps) {
  return [ulps](float x) { return estimated(exact_exp(x), ulps); };
}

Function estimated_rsqrt(int ulps) {
  return [ulps](float x) { return estimated(exact_rsqrt(x), ulps); };
}

float exact_exp(float x) { return std::exp(x); }
float exact_rsqrt(float x) { return 1 / std::sqrt(x); }

}  // namespace score::contracts
