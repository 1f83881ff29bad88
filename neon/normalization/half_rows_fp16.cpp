#include "neon/normalization/half_rows.h"

#include "neon/vector/half_functions.h"
#include "neon/vector/quartet.h"

namespace assay::neon {
namespace {

using Halves = float16x8_t;
constexpr int64_t lanes = 8;
constexpr int64_t step = 4 * lanes;
constexpr float hidden = -__builtin_inff();

// Fewer elements than a vector holds, and then hidden ones.
[[gnu::always_inline]] inline Halves load_last(const Half* x, int64_t count) {
  const uint16x8_t places = {0, 1, 2, 3, 4, 5, 6, 7};
  const uint16x8_t is_inside = vcltq_u16(places, vdupq_n_u16(static_cast<uint16_t>(count)));
  return vbslq_f16(is_inside, as<Halves>(load_bytes(x, count * 2)), splat_half(hidden));
}

[[gnu::always_inline]] inline float32x4_t widened_sum(Halves x) {
  return vcvt_f32_f16(vget_low_f16(x)) + vcvt_high_f32_f16(x);
}

[[gnu::always_inline]] inline Halves largest_logit(const Half* x, int64_t count, Halves factor) {
  Halves best = splat_half(hidden);
  const auto* from = reinterpret_cast<const std::byte*>(x);
  order_memory();
  for (int64_t left = count / step; left != 0; --left) {
    auto four = take_quartet<0, Halves>(from, sizeof(Quartet<Halves>));
    best = vmaxq_f16(
        best, vmaxq_f16(vmaxq_f16(four.val[0], four.val[1]), vmaxq_f16(four.val[2], four.val[3])));
  }
  for (int64_t i = count & -step; i != (count & -lanes); i += lanes) {
    best = vmaxq_f16(best, vld1q_f16(x + i));
  }
  if (count >= lanes) {
    best = vmaxq_f16(best, vld1q_f16(x + count - lanes));
  } else {
    best = load_last(x, count & (lanes - 1));
  }
  // Rounding is monotonic, and the factor is positive.
  return vmulq_f16(vdupq_n_f16(vmaxvq_f16(best)), factor);
}

[[gnu::always_inline]] inline float exponentials(const Half* x, Half* y, int64_t count,
                                                 Halves factor, Halves shift) {
  const auto term = [=](Halves element) __attribute__((always_inline)) {
    return exp_nonpositive(vsubq_f16(vmulq_f16(element, factor), shift));
  };
  float32x4_t total = splat(0);
  const auto* from = reinterpret_cast<const std::byte*>(x);
  auto* to = reinterpret_cast<std::byte*>(y);
  order_memory();
  for (int64_t left = count / step; left != 0; --left) {
    auto terms = lanewise(term, take_quartet<0, Halves>(from, sizeof(Quartet<Halves>)));
    put_from<4>(to, sizeof(terms), terms.val);
    total += widened_sum(
        vaddq_f16(vaddq_f16(terms.val[0], terms.val[1]), vaddq_f16(terms.val[2], terms.val[3])));
  }
  order_memory();
  Halves rest = splat_half(0);
  const int64_t whole = count & -lanes;
  for (int64_t i = count & -step; i != whole; i += lanes) {
    const Halves terms = term(vld1q_f16(x + i));
    vst1q_f16(y + i, terms);
    rest = vaddq_f16(rest, terms);
  }
  if (const int64_t last = count & (lanes - 1); last != 0) {
    const Halves terms = term(load_last(x + whole, last));
    store_bytes(y + whole, as<uint8x16_t>(terms), last * 2);
    rest = vaddq_f16(rest, terms);
  }
  return vaddvq_f32(total + widened_sum(rest));
}

}  // namespace

[[gnu::flatten]] float largest_half_logit(const Half* x, int64_t count, float factor) {
  return vgetq_lane_f16(largest_logit(x, count, splat_half(factor)), 0);
}

[[gnu::flatten]] float half_exponentials(const Half* x, Half* y, int64_t count, float factor,
                                         float shift) {
  return exponentials(x, y, count, splat_half(factor), splat_half(shift));
}

[[gnu::flatten]] void half_softmax(const Half* x, Half* y, int64_t rows, int64_t length,
                                   float factor) {
  const Halves factors = splat_half(factor);
  for (; rows != 0; --rows, x += length, y += length) {
    const Halves top = largest_logit(x, length, factors);
    const Halves share = splat_half(1 / exponentials(x, y, length, factors, top));
    map_vectors<Halves>(y, length * 2, [share](auto terms) { return terms * share; }, y);
  }
}

}  // namespace assay::neon
