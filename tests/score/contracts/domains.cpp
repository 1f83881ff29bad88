// domain and domain.INPUT.
#include <bit>
#include <numbers>

#include "tests/score/contracts/contracts.h"
#include "tests/score/contracts/functions.h"

namespace score::contracts {
namespace {

float fast_exp(float x) { return unguarded_exp(x, 7); }

// Takes the exponent from the bits, whatever the sign, and whether or not x is normal.
float unguarded_log(float x) {
  const auto raw = std::bit_cast<uint32_t>(x);
  const int exponent = static_cast<int>(raw >> 23 & 0xff) - 127;
  const double significand = std::bit_cast<float>((raw & 0x7fffff) | 0x3f800000);
  return static_cast<float>(exponent * std::numbers::ln2 + std::log(significand));
}

// One step of range reduction, with no fallback for large x.
float briefly_reduced_sin(float x) {
  const double turns = std::rint(x / (2 * std::numbers::pi));
  return static_cast<float>(std::sin(x - turns * (2 * std::numbers::pi)));
}

// Newton's steps from an estimate of 1/b, whose exponent wraps around for the largest b.
float fast_divide(float a, float b) {
  if (std::abs(b) < 0x1p-126F) return a / b;
  double reciprocal = std::bit_cast<float>(0x7ef311c7U - std::bit_cast<uint32_t>(b));
  for (int step = 0; step < 4; ++step) reciprocal *= 2 - b * reciprocal;
  return static_cast<float>(a * reciprocal);
}

// 1% too large from `low` to `high`.
Run exp_wrong_in(float low, float high) {
  return mapping([=](float x) { return fast_exp(x) * (x >= low && x <= high ? 1.01F : 1); });
}

}  // namespace

void add_domains(DeclaredKernels& kernels) {
  const std::string of_exp = "domain=-87,88";
  kernels.correct({"unguarded", "exp", f32, of_exp}, mapping(fast_exp));
  kernels.correct({"unguarded_bf16", "exp", bf16, of_exp}, mapping(fast_exp));
  kernels.faulty({"in_domain.at_the_top", "exp", f32, of_exp}, exp_wrong_in(88, 88));
  kernels.faulty({"in_domain.at_the_bottom", "exp", f32, "domain=-80,88"}, exp_wrong_in(-80, -80));
  kernels.faulty({"in_domain.in_a_band", "exp", f32, of_exp}, exp_wrong_in(41.1F, 41.3F));
  kernels.faulty({"in_domain.at_zero", "exp", f32, of_exp}, exp_wrong_in(0, 0));
  kernels.faulty({"in_domain.at_one_value", "exp", f16, of_exp}, exp_wrong_in(7.3125F, 7.3125F));

  kernels.correct({"unguarded", "log", f32, "domain=1.2e-38,3.4e38"}, mapping(unguarded_log));
  kernels.correct({"brief_reduction", "sin", f32, "domain=-1000,1000"},
                  mapping(briefly_reduced_sin));

  const std::string of_divisor = "domain.b=-1e37,1e37";
  kernels.correct({"newton", "div", f32, of_divisor}, mapping_pairs(fast_divide));
  kernels.faulty(
      {"in_domain.at_the_divisors_end", "div", f32, of_divisor},
      mapping_pairs([](float a, float b) { return b == -1e37F ? 0 : fast_divide(a, b); }));
  kernels.faulty({"in_domain.in_the_other_input", "div", f32, of_divisor},
                 mapping_pairs([](float a, float b) {
                   return std::isfinite(a) && std::abs(a) > 0x1p126F ? 0 : fast_divide(a, b);
                 }));
}

}  // namespace score::contracts
