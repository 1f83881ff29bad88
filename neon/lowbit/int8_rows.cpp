#include "neon/lowbit/int8_rows.h"

#include <algorithm>

#include "neon/runtime/parallel.h"
#include "neon/vector/integers.h"

namespace assay::neon {
namespace {

constexpr int8_t largest_code = 127;

// Where the next span of a row goes, among `rows` interleaved ones.
struct Cursor {
  int8_t* codes;
  float* factors;
  float* totals;
  int64_t rows;

  void put_codes(int8x16_t sixteen) {
    vst1_s8(codes, vget_low_s8(sixteen));
    vst1_s8(codes + 8 * rows, vget_high_s8(sixteen));
    codes += 16 * rows;
  }
  void put_step(float scale, int32_t sum) {
    factors[0] = scale;
    factors[rows] = static_cast<float>(sum);
    factors += 2 * rows;
    *totals++ = scale * static_cast<float>(sum);
  }
};

// Dividing, unlike a reciprocal, is right for a subnormal scale. In a span of zeros it gives NaN,
// which converts to 0.
void quantize_span(const float* values, int64_t step_depth, Cursor& to) {
  float32x4_t x[8];
  load_vectors(values, x);
  float32x4_t largest = vabsq_f32(x[0]);
  unroll<7>([&](int i) { largest = vmaxq_f32(largest, vabsq_f32(x[i + 1])); });
  const float scale = vmaxvq_f32(largest) / largest_code;

  int32_t sums[2];
  unroll<2>([&](int half) {
    const auto code = [&](int i) { return vcvtnq_s32_f32(x[4 * half + i] / scale); };
    const Shorts shorts{vqmovn_high_s32(vqmovn_s32(code(0)), code(1)),
                        vqmovn_high_s32(vqmovn_s32(code(2)), code(3))};
    const int8x16_t codes = vmaxq_s8(saturate16<int8_t>(shorts), vdupq_n_s8(-largest_code));
    to.put_codes(codes);
    sums[half] = vaddlvq_s8(codes);
  });
  if (step_depth == activation_span) return to.put_step(scale, sums[0] + sums[1]);
  to.put_step(scale, sums[0]);
  to.put_step(scale, sums[1]);
}

[[gnu::flatten]] void quantize_run(const float* values, int64_t count, int64_t step_depth,
                                   Cursor& cursor) {
  Cursor to = cursor;  // a copy, which no store can alias
  for (; count >= activation_span; count -= activation_span, values += activation_span) {
    quantize_span(values, step_depth, to);
  }
  if (count != 0) {
    float padded[activation_span] = {};
    std::copy_n(values, count, padded);
    quantize_span(padded, step_depth, to);
  }
  cursor = to;
}

}  // namespace

Int8Rows::Int8Rows(int64_t rows, int64_t depth, int64_t step_depth)
    : depth_(depth),
      step_depth_(step_depth),
      steps_(round_up(depth, activation_span) / step_depth),
      codes_(rows * steps_ * step_depth),
      factors_(rows * steps_ * 2),
      totals_(rows * steps_) {}

void Int8Rows::set(const RowBundle& bundle, int64_t index, const Encoding& from,
                   const std::byte* row) {
  if (depth_ == 0) return;
  Cursor cursor{.codes = &codes_[bundle.first * steps_ * step_depth_ + 8 * index],
                .factors = &factors_[bundle.first * steps_ * 2 + index],
                .totals = &totals_[(bundle.first + index) * steps_],
                .rows = bundle.count};
  float buffer[block_size];
  for (int64_t done = 0; done < depth_; done += block_size) {
    const int64_t count = std::min(block_size, depth_ - done);
    quantize_run(from.read(from.at(row, done), buffer, count), count, step_depth_, cursor);
  }
}

}  // namespace assay::neon
