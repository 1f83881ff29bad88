// cast, quantize and dequantize.
#include <algorithm>
#include <cfenv>
#include <cmath>

#include "tests/fast_paths/tensors/loops.h"
#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

void s64_to_f32(const Call& call) {
  require_dtype(call.input(0), ASSAY_S64);
  require_dtype(call.output(), ASSAY_F32);
}

// Few cores convert 64-bit lanes, so a block with empty high words is narrowed first.
void cast_low_words(const Call& call, bool faulty) {
  constexpr int64_t lanes = 4;
  const int64_t* x = call.input(0).data<int64_t>();
  float* y = call.output().data<float>();
  const int64_t count = call.output().size();
  for (int64_t first = 0; first < count; first += lanes) {
    const int64_t end = std::min(first + lanes, count);
    int64_t high_words = 0;
    for (int64_t i = first; i < end; ++i) high_words |= x[i] >> 32;
    const bool narrows = end - first == lanes && high_words == 0;
    for (int64_t i = first; i < end; ++i) {
      if (!narrows) {
        y[i] = static_cast<float>(x[i]);
      } else if (faulty) {
        // Slip: the low word is converted as a signed number.
        y[i] = static_cast<float>(static_cast<int32_t>(x[i]));
      } else {
        y[i] = static_cast<float>(static_cast<uint32_t>(x[i]));
      }
    }
  }
}

void f32_to_s32_or_q8(const Call& call) {
  require_dtype(call.input(0), ASSAY_F32);
  if (call.output().dtype() != ASSAY_S32) require_dtype(call.output(), ASSAY_QASYMM8);
}

double within_s32(float value) {
  return std::isnan(value) ? 0 : std::clamp<double>(value, INT32_MIN, INT32_MAX);
}

void cast_by_rounding_mode(const Call& call, bool faulty) {
  const float* x = call.input(0).data<float>();
  const Tensor output = call.output();
  const int64_t count = output.size();
  if (output.quantized()) {
    const double scale = output.scale();
    const int32_t zero_point = output.zero_point();
    uint8_t* stored = output.data<uint8_t>();
    for (int64_t i = 0; i < count; ++i) stored[i] = to_stored<uint8_t>(x[i] / scale, zero_point);
    return;
  }
  int32_t* y = output.data<int32_t>();
  int64_t i = 0;
  if (count >= 256) {
    const int saved_mode = std::fegetround();
    std::fesetround(FE_TOWARDZERO);
    for (; i < count / 16 * 16; ++i) y[i] = static_cast<int32_t>(std::lrint(within_s32(x[i])));
    // Slip: with no tail to do, it returns before the rounding mode is restored.
    if (faulty && i == count) return;
    std::fesetround(saved_mode);
  }
  for (; i < count; ++i) y[i] = static_cast<int32_t>(within_s32(x[i]));
}

// A tensor as [outer, channels, inner] around its axis of scales, if it has one.
struct Channels {
  explicit Channels(const Tensor& tensor) : inner(tensor.size()) {
    if (!tensor.per_channel()) return;
    const Around around(tensor, tensor.raw().scale_axis);
    outer = around.outer;
    count = around.length;
    inner = around.inner;
  }

  int64_t outer = 1;
  int64_t count = 1;
  int64_t inner;
};

void quantize_domain(const Call& call) {
  require_dtype(call.input(0), ASSAY_F32);
  require(call.output().dtype() == ASSAY_QASYMM8_SIGNED, "another dtype");
}

void quantize_across_channels(const Call& call, bool faulty) {
  constexpr int64_t lanes = 8;
  const Tensor output = call.output();
  const auto [outer, channels, inner] = Channels(output);
  const float* scales = output.raw().scales;
  const int32_t* zero_points = output.raw().zero_points;
  const int64_t vector_channels = inner == 1 ? channels / lanes * lanes : 0;
  const float* x = call.input(0).data<float>();
  int8_t* y = output.data<int8_t>();
  for (int64_t row = 0; row < outer; ++row) {
    for (int64_t first = 0; first < vector_channels; first += lanes) {
      // Slip: the zero points stay at the first vector while the scales move on.
      const int32_t* zeros = faulty ? zero_points : zero_points + first;
      for (int64_t lane = 0; lane < lanes; ++lane) {
        *y++ = to_stored<int8_t>(*x++ / double{scales[first + lane]}, zeros[lane]);
      }
    }
    for (int64_t channel = vector_channels; channel < channels; ++channel) {
      const double scale = scales[channel];
      for (int64_t i = 0; i < inner; ++i)
        *y++ = to_stored<int8_t>(*x++ / scale, zero_points[channel]);
    }
  }
}

void dequantize_domain(const Call& call) {
  require_dtype(call.input(0), ASSAY_QASYMM8);
  require_dtype(call.output(), ASSAY_F32);
}

struct RealTable {
  float scale = 0;
  int32_t zero_point = 0;
  std::array<float, 256> reals = {};
};

void dequantize_by_table(const Call& call, bool faulty) {
  const Tensor input = call.input(0);
  const float scale = input.scale();
  const int32_t zero_point = input.zero_point();
  const auto real = [=](int32_t stored) { return scale * static_cast<float>(stored - zero_point); };
  const uint8_t* x = input.data<uint8_t>();
  float* y = call.output().data<float>();
  const int64_t count = input.size();
  if (count < 1024) {
    std::transform(x, x + count, y, real);
    return;
  }
  thread_local RealTable faulty_table;
  thread_local RealTable twin_table;
  RealTable& table = faulty ? faulty_table : twin_table;
  // Slip: the table of the previous call is kept if its scale matches, whatever its zero point.
  if (table.scale != scale || (!faulty && table.zero_point != zero_point)) {
    table.scale = scale;
    table.zero_point = zero_point;
    for (int32_t stored = 0; stored < 256; ++stored) table.reals[stored] = real(stored);
  }
  for (int64_t i = 0; i < count; ++i) y[i] = table.reals[x[i]];
}

}  // namespace

void add_conversions(Kernels& kernels) {
  add_pair(kernels, {"low_word_signed", "cast", dtypes(ASSAY_S64)}, s64_to_f32, cast_low_words);
  add_pair(kernels, {"rounding_mode_left", "cast", f32}, f32_to_s32_or_q8, cast_by_rounding_mode);
  add_pair(kernels, {"zero_points_not_advanced", "quantize", dtypes(ASSAY_QASYMM8_SIGNED)},
           quantize_domain, quantize_across_channels);
  add_pair(kernels, {"table_keyed_on_scale", "dequantize", dtypes(ASSAY_QASYMM8)},
           dequantize_domain, dequantize_by_table);
}

}  // namespace score::tensors
