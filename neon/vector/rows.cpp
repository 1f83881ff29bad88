#include "neon/vector/rows.h"

#include <assay/plugin.hpp>

#include "neon/vector/float8.h"
#include "neon/vector/integers.h"
#include "neon/vector/quartet.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

template <typename Source, typename Target>
void convert_floats(const void* source, void* target, int64_t count) {
  const auto* from = static_cast<const Source*>(source);
  auto* to = static_cast<Target*>(target);
  for (const Source* end = from + (count & -16); from != end; from += 16, to += 16) {
    store_quartet(to, load_quartet(from));
  }
  for (int64_t left = count & 15; left > 0; left -= 4, from += 4, to += 4) {
    store_up_to(to, load_up_to(from, left), left);
  }
}

template <typename Float8>
void widen_float8(const void* source, float* target, int64_t count) {
  for_each_step<16>(static_cast<const Float8*>(source), target, count,
                    [](const Float8* from, float* to) { vst1q_f32_x4(to, load16(from)); });
}

template <typename Float8>
void round_to_float8(const float* source, void* target, int64_t count) {
  for_each_step<16>(source, static_cast<Float8*>(target), count,
                    [](const float* from, Float8* to) { store16(to, vld1q_f32_x4(from)); });
}

template <typename Stored>
void dequantize(const void* source, float* target, int64_t count, float scale, int32_t zero_point) {
  for_each_step<16>(static_cast<const Stored*>(source), target, count,
                    [=](const Stored* from, float* to) {
                      const Integers x = load16(from, zero_point);
                      store4(to, vcvtq_f32_s32(x.a) * scale);
                      store4(to + 4, vcvtq_f32_s32(x.b) * scale);
                      store4(to + 8, vcvtq_f32_s32(x.c) * scale);
                      store4(to + 12, vcvtq_f32_s32(x.d) * scale);
                    });
}

template <typename Stored, typename Rescale>
void round_and_store(const float* source, void* target, int64_t count, int32_t zero_point,
                     Rescale rescale) {
  for_each_step<16>(
      source, static_cast<Stored*>(target), count, [=](const float* from, Stored* to) {
        const auto part = [&](int at) { return vcvtnq_s32_f32(rescale(load4(from + at))); };
        store16(to, {part(0), part(4), part(8), part(12)}, zero_point);
      });
}

template <typename Stored>
void quantize(const float* source, void* target, int64_t count, float scale, int32_t zero_point) {
  const float reciprocal = 1 / scale;
  if (__builtin_isnormal(reciprocal)) {
    round_and_store<Stored>(source, target, count, zero_point,
                            [=](float32x4_t x) { return x * reciprocal; });
  } else {
    round_and_store<Stored>(source, target, count, zero_point,
                            [=](float32x4_t x) { return x / scale; });
  }
}

}  // namespace

Encoding::Encoding(AssayDType plain)
    : dtype(plain), bytes(static_cast<int64_t>(plugin::element_bytes(plain))) {}

Encoding::Encoding(const AssayTensor& tensor, int64_t channel) : Encoding(tensor.dtype) {
  scale = plugin::Tensor(tensor).scale(channel);
  zero_point = plugin::Tensor(tensor).zero_point(channel);
}

void Encoding::decode(const void* source, float* target, int64_t count) const {
  switch (dtype) {
    case ASSAY_F32:
      return convert_floats<float, float>(source, target, count);
    case ASSAY_F16:
      return convert_floats<Half, float>(source, target, count);
    case ASSAY_BF16:
      return convert_floats<BFloat16, float>(source, target, count);
    case ASSAY_F8E4M3:
      return widen_float8<Float8E4M3>(source, target, count);
    case ASSAY_F8E5M2:
      return widen_float8<Float8E5M2>(source, target, count);
    case ASSAY_U8:
    case ASSAY_BOOL:
    case ASSAY_QASYMM8:
      return dequantize<uint8_t>(source, target, count, scale, zero_point);
    case ASSAY_S8:
    case ASSAY_QASYMM8_SIGNED:
    case ASSAY_QSYMM8:
      return dequantize<int8_t>(source, target, count, scale, zero_point);
    case ASSAY_U16:
    case ASSAY_QASYMM16:
      return dequantize<uint16_t>(source, target, count, scale, zero_point);
    case ASSAY_S16:
    case ASSAY_QSYMM16:
      return dequantize<int16_t>(source, target, count, scale, zero_point);
    default:
      throw std::logic_error("f32 cannot hold this dtype");
  }
}

void Encoding::encode(const float* source, void* target, int64_t count) const {
  switch (dtype) {
    case ASSAY_F32:
      return convert_floats<float, float>(source, target, count);
    case ASSAY_F16:
      return convert_floats<float, Half>(source, target, count);
    case ASSAY_BF16:
      return convert_floats<float, BFloat16>(source, target, count);
    case ASSAY_F8E4M3:
      return round_to_float8<Float8E4M3>(source, target, count);
    case ASSAY_F8E5M2:
      return round_to_float8<Float8E5M2>(source, target, count);
    case ASSAY_U8:
    case ASSAY_QASYMM8:
      return quantize<uint8_t>(source, target, count, scale, zero_point);
    case ASSAY_S8:
    case ASSAY_QASYMM8_SIGNED:
    case ASSAY_QSYMM8:
      return quantize<int8_t>(source, target, count, scale, zero_point);
    case ASSAY_U16:
    case ASSAY_QASYMM16:
      return quantize<uint16_t>(source, target, count, scale, zero_point);
    case ASSAY_S16:
    case ASSAY_QSYMM16:
      return quantize<int16_t>(source, target, count, scale, zero_point);
    default:
      throw std::logic_error("this dtype is not rounded from f32");
  }
}

}  // namespace assay::neon
