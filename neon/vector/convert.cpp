#include "neon/vector/convert.h"

#include <algorithm>
#include <utility>

#include "neon/kernel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/float8.h"
#include "neon/vector/integers.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

bool is_real(AssayDType dtype) {
  return (dtypes(dtype) & (any_float_dtypes | quantized_dtypes)) != 0;
}

// Applies `step` to runs of Width elements of untyped memory.
template <int64_t Width, typename Source, typename Target, typename Step>
void map(const void* source, void* target, int64_t count, Step step) {
  for_each_step<Width>(static_cast<const Source*>(source), static_cast<Target*>(target), count,
                       step);
}

Integers load_integers(const int32_t* source) {
  return {vld1q_s32(source), vld1q_s32(source + 4), vld1q_s32(source + 8), vld1q_s32(source + 12)};
}

template <typename Stored>
void extend(const void* source, int32_t* target, int64_t count) {
  map<16, Stored, int32_t>(source, target, count, [](const Stored* from, int32_t* to) {
    const Integers x = load16(from, 0);
    vst1q_s32(to, x.a), vst1q_s32(to + 4, x.b), vst1q_s32(to + 8, x.c), vst1q_s32(to + 12, x.d);
  });
}

template <typename Stored>
void saturate(const int32_t* source, void* target, int64_t count) {
  map<16, int32_t, Stored>(source, target, count, [](const int32_t* from, Stored* to) {
    store16(to, load_integers(from), 0);
  });
}

template <typename Narrow>
void narrow_s64(const void* source, void* target, int64_t count, Narrow narrow_pair) {
  map<4, int64_t, int32_t>(source, target, count, [=](const int64_t* from, int32_t* to) {
    vst1q_s32(to, vcombine_s32(narrow_pair(vld1q_s64(from)), narrow_pair(vld1q_s64(from + 2))));
  });
}

// The low 32 bits of each integer; for `only_truth`, any value that is 0 just where the integer is.
const int32_t* to_words(AssayDType dtype, const void* source, int32_t* buffer, int64_t count,
                        bool only_truth) {
  switch (dtype) {
    case ASSAY_S32:
    case ASSAY_U32:
      return static_cast<const int32_t*>(source);
    case ASSAY_S64:
      narrow_s64(source, buffer, count,
                 [=](int64x2_t x) { return only_truth ? vqmovn_s64(x) : vmovn_s64(x); });
      break;
    case ASSAY_S16:
      extend<int16_t>(source, buffer, count);
      break;
    case ASSAY_U16:
      extend<uint16_t>(source, buffer, count);
      break;
    case ASSAY_S8:
      extend<int8_t>(source, buffer, count);
      break;
    default:
      extend<uint8_t>(source, buffer, count);
  }
  return buffer;
}

int16x8_t low_halves(int32x4_t a, int32x4_t b) {
  return vuzp1q_s16(as<int16x8_t>(a), as<int16x8_t>(b));
}

int8x16_t low_bytes(const Integers& x) {
  return vuzp1q_s8(as<int8x16_t>(low_halves(x.a, x.b)), as<int8x16_t>(low_halves(x.c, x.d)));
}

// 1 where a word has any of `bits`.
void words_to_bool(const void* words, void* target, int64_t count, int32_t bits) {
  map<16, int32_t, int8_t>(words, target, count, [=](const int32_t* from, int8_t* to) {
    const auto test = [&](int at) {
      return as<int32x4_t>(vtstq_s32(load_vector<int32x4_t>(from + at), vdupq_n_s32(bits)));
    };
    vst1q_s8(to, -low_bytes({test(0), test(4), test(8), test(12)}));
  });
}

void wrap_integers(const Encoding& from, const void* source, const Encoding& to, void* target,
                   int64_t count) {
  int32_t buffer[block_size];
  const int32_t* words = to_words(from.dtype, source, buffer, count, to.dtype == ASSAY_BOOL);
  if (to.dtype == ASSAY_BOOL) {
    words_to_bool(words, target, count, -1);
  } else if (to.bytes == 1) {
    map<16, int32_t, int8_t>(words, target, count, [](const int32_t* x, int8_t* y) {
      vst1q_s8(y, low_bytes(load_integers(x)));
    });
  } else if (to.bytes == 2) {
    map<8, int32_t, int16_t>(words, target, count, [](const int32_t* x, int16_t* y) {
      vst1q_s16(y, low_halves(vld1q_s32(x), vld1q_s32(x + 4)));
    });
  } else if (to.bytes == 4) {
    std::memcpy(target, words, count * sizeof(int32_t));
  } else {
    const int64_t kept = from.dtype == ASSAY_U32 ? int64_t{UINT32_MAX} : -1;
    map<4, int32_t, int64_t>(words, target, count, [=](const int32_t* x, int64_t* y) {
      vst1q_s64(y, vmovl_s32(vld1_s32(x)) & kept);
      vst1q_s64(y + 2, vmovl_s32(vld1_s32(x + 2)) & kept);
    });
  }
}

// Truncates values * scale, which f64 holds exactly, to s64, u32 or s32.
void truncate_scaled(const float* values, double scale, AssayDType dtype, void* target,
                     int64_t count) {
  int64_t buffer[block_size];
  map<4, float, int64_t>(values, dtype == ASSAY_S64 ? target : buffer, count,
                         [=](const float* x, int64_t* y) {
                           vst1q_s64(y, vcvtq_s64_f64(vcvt_f64_f32(vld1_f32(x)) * scale));
                           vst1q_s64(y + 2, vcvtq_s64_f64(vcvt_f64_f32(vld1_f32(x + 2)) * scale));
                         });
  if (dtype == ASSAY_S64) return;
  narrow_s64(buffer, target, count, [=](int64x2_t x) {
    return dtype == ASSAY_U32 ? vreinterpret_s32_u32(vqmovun_s64(x)) : vqmovn_s64(x);
  });
}

void truncate_reals(Encoding from, const void* source, const Encoding& to, void* target,
                    int64_t count) {
  const float scale = std::exchange(from.scale, 1.0F);
  float buffer[block_size];
  const float* values = from.read(source, buffer, count);
  if (to.dtype == ASSAY_BOOL) return words_to_bool(values, target, count, INT32_MAX);
  int32_t words[block_size];
  void* truncated = to.bytes < 4 ? words : target;
  if (scale != 1 || to.dtype == ASSAY_S64 || to.dtype == ASSAY_U32) {
    truncate_scaled(values, scale, to.dtype, truncated, count);
  } else {
    map<8, float, int32_t>(values, truncated, count, [](const float* x, int32_t* y) {
      vst1q_s32(y, vcvtq_s32_f32(load4(x)));
      vst1q_s32(y + 4, vcvtq_s32_f32(load4(x + 4)));
    });
  }
  if (to.dtype == ASSAY_U8) saturate<uint8_t>(words, target, count);
  if (to.dtype == ASSAY_S8) saturate<int8_t>(words, target, count);
  if (to.dtype == ASSAY_U16) saturate<uint16_t>(words, target, count);
  if (to.dtype == ASSAY_S16) saturate<int16_t>(words, target, count);
}

// Exact, or else with the lost bits kept as one odd bit, so that a later rounding is still right.
float64x2_t to_double(int64x2_t x) {
  const int64x2_t lost = x & 0x7FF;
  const int64x2_t sticky = (x - lost) | ((lost + 0x7FF) & 0x800);
  const float64x2_t rounded = vcvtq_f64_s64(x);
  return vbslq_f64(vcaltq_f64(rounded, vdupq_n_f64(0x1p53)), rounded, vcvtq_f64_s64(sticky));
}

// Integers of 32 or 64 bits. Rounding to odd prepares for a second rounding, to a narrower type.
void wide_integers_to_floats(const Encoding& from, const void* source, float* target, int64_t count,
                             bool to_odd) {
  int64_t buffer[block_size];
  if (from.dtype != ASSAY_S64) {
    wrap_integers(from, source, Encoding(ASSAY_S64), buffer, count);
    source = buffer;
  }
  map<4, int64_t, float>(source, target, count, [=](const int64_t* x, float* y) {
    const float64x2_t low = to_double(vld1q_s64(x)), high = to_double(vld1q_s64(x + 2));
    store4(y, to_odd ? vcvtx_high_f32_f64(vcvtx_f32_f64(low), high)
                     : vcvt_high_f32_f64(vcvt_f32_f64(low), high));
  });
}

void round_to_reals(const Encoding& from, const void* source, const Encoding& to, void* target,
                    int64_t count) {
  float buffer[block_size];
  float* values = to.staging(target, buffer);
  if (from.bytes < 4) {
    from.decode(source, values, count);
  } else if (from.dtype == ASSAY_S32 && to.dtype == ASSAY_F32) {
    map<8, int32_t, float>(source, values, count, [](const int32_t* x, float* y) {
      store4(y, vcvtq_f32_s32(vld1q_s32(x)));
      store4(y + 4, vcvtq_f32_s32(vld1q_s32(x + 4)));
    });
  } else {
    wide_integers_to_floats(from, source, values, count, to.dtype != ASSAY_F32);
  }
  to.write(values, target, count);
}

}  // namespace

void convert(const Encoding& from, const void* source, const Encoding& to, void* target,
             int64_t count) {
  if (from == to) {
    if (source != target && count != 0) std::memcpy(target, source, count * to.bytes);
    return;
  }
  if (from.dtype == ASSAY_F32 && is_real(to.dtype)) {
    return to.encode(static_cast<const float*>(source), target, count);
  }
  if (to.dtype == ASSAY_F32 && from.bytes < 4) {
    return from.decode(source, static_cast<float*>(target), count);
  }
  for (int64_t done = 0; done < count; done += block_size) {
    const int64_t length = std::min(block_size, count - done);
    if (is_real(to.dtype)) {
      round_to_reals(from, from.at(source, done), to, to.at(target, done), length);
    } else if (is_real(from.dtype)) {
      truncate_reals(from, from.at(source, done), to, to.at(target, done), length);
    } else {
      wrap_integers(from, from.at(source, done), to, to.at(target, done), length);
    }
  }
}

}  // namespace assay::neon
