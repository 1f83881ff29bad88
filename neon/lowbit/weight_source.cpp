#include "neon/lowbit/weight_source.h"

#include <algorithm>

#include "neon/operands.h"
#include "neon/vector/loops.h"
#include "neon/vector/packed.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

void subtract(int8_t* codes, int64_t count, int amount) {
  if (amount == 0) return;
  for_each_step<16>(codes, codes, count, [=](const int8_t* from, int8_t* to) {
    vst1q_s8(to, vsubq_s8(vld1q_s8(from), vdupq_n_s8(static_cast<int8_t>(amount))));
  });
}

WeightSource block_weights(const Tensor& w) {
  const BlockLayout& layout = block_layout(w.dtype());
  const FactorForm form{layout.factor_dtype, layout.group, layout.has_super_blocks()};
  WeightSource source{.code_bits = layout.code_bits,
                      .is_signed = layout.is_signed,
                      .table = layout.table,
                      .scales = form};
  if (layout.has_offsets) source.offsets = form;
  source.read_row = [w, &layout](int64_t row, const Parts& parts, float*) {
    const plugin::BlockSize size = plugin::block_size(w.dtype());
    layout.take_apart(w.data<const std::byte>() + size.bytes_for(row * w.dim(-1)),
                      w.dim(-1) / size.elements, parts);
  };
  return source;
}

WeightSource byte_weights(const Tensor& w) {
  require(w.rank() == 2 && (!w.per_channel() || w.raw().scale_axis == 0),
          "8-bit weights need one scale, or one for each row");
  const SmallInteger codes(w.dtype());
  const int shift = codes.is_signed ? 0 : 128;  // SDOT multiplies signed bytes
  const int64_t depth = w.dim(1), whole_row = round_up(std::max<int64_t>(depth, 1), 32);
  WeightSource source{.code_bits = 8, .is_signed = true, .scales = {ASSAY_F32, whole_row}};
  for (int channel = 0; channel < w.raw().scale_count; ++channel) {
    if (w.zero_point(channel) != shift) source.zero_points = {ASSAY_S8, whole_row};
  }
  source.read_row = [=](int64_t row, const Parts& parts, float* zero_points) {
    codes.unpack(w.data<const std::byte>(), row * depth, depth, parts.codes);
    subtract(parts.codes, depth, shift);
    parts.scales.of_groups[0] = w.scale(row);
    zero_points[0] = static_cast<float>(w.zero_point(row) - shift);
  };
  return source;
}

void read_floats(const Tensor& factors, int64_t row, float* values) {
  const Encoding from(factors.dtype());
  from.decode(from.at(factors.data<const void>(), row * factors.dim(1)), values, factors.dim(1));
}

void read_integers(const Tensor& factors, int64_t row, int shift, float* values) {
  const int64_t count = factors.dim(1);
  std::vector<int8_t> codes(count);
  SmallInteger(factors.dtype())
      .unpack(factors.data<const std::byte>(), row * count, count, codes.data());
  subtract(codes.data(), count, shift);
  Encoding(ASSAY_S8).decode(codes.data(), values, count);
}

}  // namespace

WeightSource quantized_weights(const Tensor& w) {
  if (is_one_of(w, block_format_dtypes)) return block_weights(w);
  require(is_one_of(w, q8_dtypes | dtypes(ASSAY_QSYMM8)), "the weights are not quantized");
  return byte_weights(w);
}

WeightSource grouped_weights(const Tensor& w, const Tensor& scales,
                             const std::optional<Tensor>& zero_points, int64_t group) {
  require(is_packed(w) || is_one_of(w, dtypes(ASSAY_U8, ASSAY_S8)),
          "the weights are not integers of 2, 4 or 8 bits");
  require(group == 16 || group % 32 == 0, "the block is not 16 or a multiple of 32");
  const bool has_real_zeros = zero_points && zero_points->dtype() != w.dtype();
  encoding_of(scales, float_dtypes);
  if (has_real_zeros) encoding_of(*zero_points, float_dtypes);

  // Unsigned codes become signed where that leaves no zero point, and where they fill a byte.
  const SmallInteger codes(w.dtype());
  const bool is_shifted = !codes.is_signed && (!zero_points || codes.bits == 8);
  const int shift = is_shifted ? 1 << (codes.bits - 1) : 0;
  WeightSource source{.code_bits = codes.bits,
                      .is_signed = codes.is_signed || is_shifted,
                      .scales = {scales.dtype(), group}};
  if (has_real_zeros && is_shifted) {
    source.zero_points = {ASSAY_F32, group};
  } else if (zero_points) {
    source.zero_points = {has_real_zeros ? zero_points->dtype() : ASSAY_S8, group};
  }

  source.read_row = [=](int64_t row, const Parts& parts, float* row_zeros) {
    codes.unpack(w.data<const std::byte>(), row * w.dim(1), w.dim(1), parts.codes);
    subtract(parts.codes, w.dim(1), shift);
    read_floats(scales, row, parts.scales.of_groups);
    if (!zero_points) return;
    if (!has_real_zeros) return read_integers(*zero_points, row, shift, row_zeros);
    read_floats(*zero_points, row, row_zeros);
    const auto shifted = [=](float32x4_t zero_point) { return zero_point - splat(shift); };
    transform(row_zeros, scales.dim(1), shifted, row_zeros);
  };
  return source;
}

}  // namespace assay::neon
