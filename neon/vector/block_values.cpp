#include "neon/vector/block_values.h"

#include <algorithm>

#include "neon/vector/integers.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

// The product is exact: 11 bits times at most 7.
void apply_super_factors(const Factors& factors, int64_t count, int64_t group) {
  const int64_t groups = super_block / group;
  for (int64_t index = 0; index < count / super_block; ++index) {
    float* of_groups = factors.of_groups + index * groups;
    for (int64_t i = 0; i < groups; i += 4) {
      store4(of_groups + i, load4(of_groups + i) * factors.of_super_blocks[index]);
    }
  }
}

void look_up(const int8_t* table, int8_t* codes, int64_t count) {
  const int8x16_t levels = vld1q_s8(table);
  for_each_step<32>(codes, codes, count, [&](const int8_t* from, int8_t* to) {
    const uint8x16_t first = vreinterpretq_u8_s8(vld1q_s8(from));
    const uint8x16_t second = vreinterpretq_u8_s8(vld1q_s8(from + 16));
    vst1q_s8(to, vqtbl1q_s8(levels, first));
    vst1q_s8(to + 16, vqtbl1q_s8(levels, second));
  });
}

template <int Group, bool HasOffsets>
[[gnu::flatten]] void scale_levels(Parts parts, float* values, int64_t count) {
  for (int64_t group = 0; group < count / Group; ++group) {
    const float scale = parts.scales.of_groups[group];
    const float32x4_t offset = splat(HasOffsets ? parts.offsets.of_groups[group] : 0);
    const auto value = [&](int32x4_t level) {
      const float32x4_t real = vcvtq_f32_s32(level);
      return HasOffsets ? vfmaq_n_f32(offset, real, scale) : real * scale;
    };
#pragma GCC unroll 2
    for (int done = 0; done < Group; done += 16, parts.codes += 16, values += 16) {
      const int8x16_t bytes = vld1q_s8(parts.codes);
      const Integers levels = widen(vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes));
      store4(values, value(levels.a)), store4(values + 4, value(levels.b));
      store4(values + 8, value(levels.c)), store4(values + 12, value(levels.d));
    }
  }
}

void decode(const BlockLayout& layout, const Parts& parts, float* values, int64_t count) {
  if (layout.table != nullptr) look_up(layout.table, parts.codes, count);
  if (layout.has_super_blocks()) {
    apply_super_factors(parts.scales, count, layout.group);
    if (layout.has_offsets) apply_super_factors(parts.offsets, count, layout.group);
  }
  if (layout.group == 16) {
    (layout.has_offsets ? scale_levels<16, true> : scale_levels<16, false>)(parts, values, count);
  } else {
    (layout.has_offsets ? scale_levels<32, true> : scale_levels<32, false>)(parts, values, count);
  }
}

}  // namespace

void dequantize_blocks(AssayDType format, const std::byte* blocks, const Encoding& to,
                       std::byte* target, int64_t count) {
  const BlockLayout& layout = block_layout(format);
  const plugin::BlockSize size = plugin::block_size(format);
  int8_t codes[block_size];
  float scales[block_size / 16], super_scales[block_size / super_block];
  float offsets[block_size / 16], super_offsets[block_size / super_block];
  const Parts parts{codes, {scales, super_scales}, {offsets, super_offsets}};
  float buffer[block_size];
  for (int64_t done = 0; done < count; done += block_size) {
    const int64_t length = std::min(block_size, count - done);
    layout.take_apart(blocks + size.bytes_for(done), length / size.elements, parts);
    float* values = to.staging(to.at(target, done), buffer);
    decode(layout, parts, values, length);
    to.write(values, to.at(target, done), length);
  }
}

}  // namespace assay::neon
