#include "neon/gemm/conversion.h"

#include "neon/gemm/vectors.h"
#include "neon/vector/float8.h"
#include "neon/vector/quartet.h"
#include "neon/vector/rows.h"

namespace assay::neon {
namespace {

// whole(source, target) turns From bytes into To bytes. Rows hold at least From bytes, and their
// last step overlaps the one before it.
template <int From, int To, typename Whole>
void sweep(Source from, Target to, int64_t rows, int64_t bytes, Whole whole) {
  const int64_t last = bytes - From;
  if (last == 0) {
    for (; rows != 0; --rows) whole(take_row(from), take_row(to));
    return;
  }
  const int64_t last_target = last * To / From;
  for (; rows != 0; --rows) {
    const std::byte* source = take_row(from);
    std::byte* target = take_row(to);
    const std::byte* const end = source + last;
    whole(end, target + last_target);
    do {
      whole(source, target);
      advance(source, From);
      advance(target, To);
    } while (source < end);
  }
}

// Rows of that many vectors, of which the last may overlap the one before it.
template <int Vectors, typename Change>
void map_short_rows(Source from, Target to, int64_t rows, int64_t bytes, Change change) {
  const auto offset = [last = bytes - 16](int64_t i) {
    return i + 1 == Vectors && i > 0 ? last : 16 * i;
  };
  for (; rows != 0; --rows) {
    uint8x16_t vectors[Vectors];
    unroll<Vectors>([&](int i) { vectors[i] = load_vector<uint8x16_t>(from.data + offset(i)); });
    unroll<Vectors>([&](int i) { store_vector(to.data + offset(i), change(vectors[i])); });
    take_row(from);
    take_row(to);
  }
}

// For conversions that keep the size: `change` maps a vector of bytes.
template <typename Change>
void map_bytes(Source from, Target to, int64_t rows, int64_t bytes, Change change) {
  if (bytes >= 64) {
    sweep<64, 64>(from, to, rows, bytes, [&](const std::byte* source, std::byte* target) {
      uint8x16x4_t four = vld1q_u8_x4(reinterpret_cast<const uint8_t*>(source));
      unroll<4>([&](int i) { four.val[i] = change(four.val[i]); });
      vst1q_u8_x4(reinterpret_cast<uint8_t*>(target), four);
    });
  } else if (bytes > 48) {
    map_short_rows<4>(from, to, rows, bytes, change);
  } else if (bytes > 32) {
    map_short_rows<3>(from, to, rows, bytes, change);
  } else if (bytes > 16) {
    map_short_rows<2>(from, to, rows, bytes, change);
  } else if (bytes == 16) {
    map_short_rows<1>(from, to, rows, bytes, change);
  } else if (bytes >= 8) {
    sweep<8, 8>(from, to, rows, bytes, [&](const std::byte* source, std::byte* target) {
      store_vector(target, vget_low_u8(change(load_bytes(source, 8))));
    });
  } else {
    for (; rows != 0; --rows) {
      store_bytes(take_row(to), change(load_bytes(take_row(from), bytes & 7)), bytes & 7);
    }
  }
}

[[gnu::flatten]] void copy(Source from, Target to, int64_t rows, int64_t bytes, int32_t) {
  map_bytes(from, to, rows, bytes, [](uint8x16_t x) { return x; });
}

[[gnu::flatten]] void make_signed(Source from, Target to, int64_t rows, int64_t bytes, int32_t) {
  map_bytes(from, to, rows, bytes, [](uint8x16_t x) { return x ^ vdupq_n_u8(0x80); });
}

template <bool Signed>
[[gnu::flatten]] void widen(Source from, Target to, int64_t rows, int64_t bytes,
                            int32_t zero_point) {
  const uint8x16_t zero = vdupq_n_u8(static_cast<uint8_t>(zero_point));
  const auto low = [&](uint8x16_t x) {
    return Signed ? uint8x16_t(vsubl_s8(vget_low_s8(int8x16_t(x)), vget_low_s8(int8x16_t(zero))))
                  : uint8x16_t(vsubl_u8(vget_low_u8(x), vget_low_u8(zero)));
  };
  const auto high = [&](uint8x16_t x) {
    return Signed ? uint8x16_t(vsubl_high_s8(int8x16_t(x), int8x16_t(zero)))
                  : uint8x16_t(vsubl_high_u8(x, zero));
  };
  const auto widen_vectors = [&](auto count) {
    sweep<16 * count, 32 * count>(from, to, rows, bytes, [&](const std::byte* in, std::byte* out) {
      uint8x16_t x[count];
      load_vectors(in, x);
      unroll<count>([&](int i) {
        store_vector(out + 32 * i, low(x[i]));
        store_vector(out + 32 * i + 16, high(x[i]));
      });
    });
  };
  if (bytes >= 64) return widen_vectors(std::integral_constant<int, 4>());
  if (bytes >= 16) return widen_vectors(std::integral_constant<int, 1>());
  if (bytes >= 8) {
    return sweep<8, 16>(from, to, rows, bytes, [&](const std::byte* source, std::byte* target) {
      store_vector(target, low(load_bytes(source, 8)));
    });
  }
  for (; rows != 0; --rows) {
    store_bytes(take_row(to), low(load_bytes(take_row(from), bytes & 7)), 2 * (bytes & 7));
  }
}

template <typename From, typename To>
[[gnu::flatten]] void convert_floats(Source from, Target to, int64_t rows, int64_t bytes, int32_t) {
  const int64_t count = bytes / int64_t{sizeof(From)};
  if (count >= 16) {
    return sweep<16 * sizeof(From), 16 * sizeof(To)>(
        from, to, rows, bytes, [](const std::byte* source, std::byte* target) {
          store_quartet(reinterpret_cast<To*>(target),
                        load_quartet(reinterpret_cast<const From*>(source)));
        });
  }
  if (count >= 4) {
    return sweep<4 * sizeof(From), 4 * sizeof(To)>(
        from, to, rows, bytes, [](const std::byte* source, std::byte* target) {
          store4(reinterpret_cast<To*>(target), load4(reinterpret_cast<const From*>(source)));
        });
  }
  for (; rows != 0; --rows) {
    store_tail(reinterpret_cast<To*>(take_row(to)),
               load_tail(reinterpret_cast<const From*>(take_row(from)), count), count);
  }
}

template <AssayDType Float8>
void widen_float8(Source from, Target to, int64_t rows, int64_t bytes, int32_t) {
  const Encoding encoding(Float8);
  for (; rows != 0; --rows) {
    encoding.decode(take_row(from), reinterpret_cast<float*>(take_row(to)), bytes);
  }
}

template <AssayDType Float8>
void round_to_float8(Source from, Target to, int64_t rows, int64_t bytes, int32_t) {
  const Encoding encoding(Float8);
  for (; rows != 0; --rows) {
    encoding.encode(reinterpret_cast<const float*>(take_row(from)), take_row(to), bytes / 4);
  }
}

uint64_t float_dtypes_of(Operand operand) {
  return operand == Operand::f32 ? any_float_dtypes : dtypes(ASSAY_F16);
}

}  // namespace

Conversion::Conversion(const Tensor& input, Operand operand)
    : function_(copy),
      from_bytes_(static_cast<int64_t>(element_bytes(input.dtype()))),
      to_bytes_(operand_bytes(operand)),
      zero_point_(input.zero_point()) {
  require(is_one_of(input, is_quantized(operand) ? q8_dtypes | dtypes(ASSAY_QSYMM8)
                                                 : float_dtypes_of(operand)),
          "an input's dtype does not suit this kernel");
  const bool is_unsigned = input.dtype() == ASSAY_QASYMM8;
  if (operand == Operand::s8 && is_unsigned) function_ = make_signed;
  if (operand == Operand::s16) function_ = is_unsigned ? widen<false> : widen<true>;
  if (operand == Operand::f32 && from_bytes_ == 2) {
    function_ =
        input.dtype() == ASSAY_F16 ? convert_floats<Half, float> : convert_floats<BFloat16, float>;
  }
  if (input.dtype() == ASSAY_F8E4M3) function_ = widen_float8<ASSAY_F8E4M3>;
  if (input.dtype() == ASSAY_F8E5M2) function_ = widen_float8<ASSAY_F8E5M2>;
}

Conversion::Conversion(Operand operand, const Tensor& output)
    : function_(copy),
      from_bytes_(output.quantized() ? result_bytes(operand) : sum_bytes(operand)),
      to_bytes_(static_cast<int64_t>(element_bytes(output.dtype()))) {
  constexpr uint64_t from_integer_sums = q8_dtypes | any_float_dtypes | dtypes(ASSAY_S32);
  require(is_one_of(output, is_quantized(operand) ? from_integer_sums : float_dtypes_of(operand)),
          "the output's dtype does not suit this kernel");
  if (from_bytes_ != to_bytes_) {
    function_ =
        output.dtype() == ASSAY_F16 ? convert_floats<float, Half> : convert_floats<float, BFloat16>;
  }
  if (output.dtype() == ASSAY_F8E4M3) function_ = round_to_float8<ASSAY_F8E4M3>;
  if (output.dtype() == ASSAY_F8E5M2) function_ = round_to_float8<ASSAY_F8E5M2>;
}

void Conversion::operator()(Source from, Target to, int64_t rows, int64_t count) const {
  if (rows <= 0 || count <= 0) return;
  if (from.stride == count * from_bytes_ && to.stride == count * to_bytes_) {
    count *= rows;
    rows = 1;
  }
  function_(from, to, rows, count * from_bytes_, zero_point_);
}

void Conversion::pad(Target to, int64_t rows, int64_t count) const {
  const uint8x16_t zeros = vdupq_n_u8(static_cast<uint8_t>(converted_zero()));
  for (; rows > 0; --rows) fill_bytes(take_row(to), zeros, count * to_bytes_);
}

Conversion Conversion::around(int32_t zero_point) const {
  Conversion other = *this;
  other.zero_point_ = zero_point;
  return other;
}

int32_t Conversion::converted_zero() const {
  if (to_bytes_ != 1) return 0;
  return function_ == make_signed ? zero_point_ - 128 : zero_point_;
}

bool Conversion::is_copy() const { return function_ == copy; }

}  // namespace assay::neon
