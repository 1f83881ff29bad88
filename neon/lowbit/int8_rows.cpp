#include "neon/lowbit/int8_rows.h"

#include <algorithm>

#include "neon/runtime/parallel.h"

namespace assay::neon {
namespace {

constexpr float largest_code = 127;

// Where the next span of a row goes, among `rows` interleaved ones.
struct Cursor {
  std::byte* codes;
  float* scales;
  float* sums;
  float* totals;
  int64_t rows;

  void put_codes(int8x16_t sixteen) {
    store_vector(codes, vget_low_s8(sixteen));
    neon::advance(codes, 8 * rows);
    vst1q_lane_s64(reinterpret_cast<int64_t*>(codes), int64x2_t(sixteen), 1);
    neon::advance(codes, 8 * rows);
  }
  void put_twice(float*& place, float factor) const {
    place[0] = place[1] = factor;
    advance(place, 2 * rows);
  }
  template <bool HasSums>
  void put_step(float scale, int16x8_t partial_sums) {
    put_twice(scales, scale);
    if constexpr (HasSums) {
      const auto sum = static_cast<float>(vaddlvq_s16(partial_sums));
      put_twice(sums, sum);
      *totals++ = scale * sum;
    }
  }
};

// No product is beyond 127 by more than two roundings, so its low byte is its code. Where the scale
// is far among the subnormals or 0, the reciprocal is infinite and each code is 0 or -1.
template <int StepDepth, bool HasSums>
void quantize_span(const float* values, Cursor& to) {
  float32x4_t x[8], sizes[4];
  load_vectors(values, x);
  unroll<4>([&](int i) { sizes[i] = vmaxq_f32(vabsq_f32(x[i]), vabsq_f32(x[i + 4])); });
  const float largest =
      vmaxvq_f32(vmaxq_f32(vmaxq_f32(sizes[0], sizes[1]), vmaxq_f32(sizes[2], sizes[3])));
  const float scale = largest / largest_code, reciprocal = largest_code / largest;

  int16x8_t sums[2];
  unroll<2>([&](int half) {
    const auto code = [&](int i) {
      return int16x8_t(vcvtnq_s32_f32(x[4 * half + i] * reciprocal));
    };
    const int8x16_t codes =
        vuzp1q_s8(int8x16_t(vuzp1q_s16(code(0), code(1))), int8x16_t(vuzp1q_s16(code(2), code(3))));
    to.put_codes(codes);
    sums[half] = vpaddlq_s8(codes);
  });
  if constexpr (StepDepth == activation_span) {
    to.put_step<HasSums>(scale, sums[0] + sums[1]);
  } else {
    to.put_step<HasSums>(scale, sums[0]);
    to.put_step<HasSums>(scale, sums[1]);
  }
}

template <int StepDepth, bool HasSums>
[[gnu::flatten]] void quantize_spans(const float* values, int64_t spans, Cursor& cursor) {
  Cursor to = cursor;  // a copy, which no store can alias
  for (; spans != 0; --spans, advance(values, activation_span)) {
    quantize_span<StepDepth, HasSums>(values, to);
  }
  cursor = to;
}

auto quantizer_for(int64_t step_depth, bool has_sums) {
  if (step_depth == 16) return has_sums ? quantize_spans<16, true> : quantize_spans<16, false>;
  return has_sums ? quantize_spans<32, true> : quantize_spans<32, false>;
}

}  // namespace

Int8Rows::Int8Rows(int64_t rows, int64_t depth, int64_t step_depth, bool has_sums)
    : depth_(depth),
      step_depth_(step_depth),
      steps_(round_up(depth, activation_span) / step_depth),
      has_sums_(has_sums),
      codes_(rows * steps_ * step_depth),
      scales_(rows * steps_ * 2 + 2),  // those of three rows are read as two vectors
      sums_(rows * steps_ * 2),
      totals_(rows * steps_) {}

void Int8Rows::set(const RowBundle& bundle, int64_t index, const Encoding& from,
                   const std::byte* row) {
  if (depth_ == 0) return;
  const int64_t steps_before = bundle.first * steps_;
  Cursor cursor{.codes = &codes_[steps_before * step_depth_ + 8 * index],
                .scales = &scales_[2 * (steps_before + index)],
                .sums = &sums_[2 * (steps_before + index)],
                .totals = &totals_[steps_before + index * steps_],
                .rows = bundle.count};
  const auto quantize = quantizer_for(step_depth_, has_sums_);
  const int64_t tail = depth_ % activation_span;
  float buffer[block_size];
  for (int64_t done = 0; done < depth_ - tail; done += block_size) {
    const int64_t count = std::min(block_size, depth_ - tail - done);
    quantize(from.read(from.at(row, done), buffer, count), count / activation_span, cursor);
  }
  if (tail == 0) return;
  std::fill_n(buffer, activation_span, 0.0F);
  from.decode(from.at(row, depth_ - tail), buffer, tail);
  quantize(buffer, 1, cursor);
}

}  // namespace assay::neon
