#include "neon/linear/cache.h"

#include <cstring>

#include "neon/vector/lanes.h"

namespace assay::neon {
namespace {

constexpr plugin::BlockSize q8_0 = plugin::block_size(ASSAY_Q8_0);

// A block is an f16 scale and then its codes.
void decode_blocks(const std::byte* block, int64_t count, float* values) {
  for (; count != 0; --count, block += q8_0.bytes) {
    Half stored_scale;
    std::memcpy(&stored_scale, block, sizeof stored_scale);
    const float scale = stored_scale;
    const auto* codes = reinterpret_cast<const int8_t*>(block + sizeof stored_scale);
    for (int64_t i = 0; i < q8_0.elements; i += 8, values += 8) {
      const int16x8_t widened = vmovl_s8(vld1_s8(codes + i));
      store4(values, vcvtq_f32_s32(vmovl_s16(vget_low_s16(widened))) * scale);
      store4(values + 4, vcvtq_f32_s32(vmovl_high_s16(widened)) * scale);
    }
  }
}

}  // namespace

Cache::Cache(const Call& call, int input)
    : input_(input),
      is_q8_0_(call.input(input).dtype() == ASSAY_Q8_0),
      length_(call.input(input).dim(3)),
      dtype_(is_q8_0_ ? ASSAY_F32 : call.input(input).dtype()),
      conversion_(call.input(is_q8_0_ ? 0 : input), Operand::f32) {
  require(!is_q8_0_ || call.input(0).dtype() == ASSAY_F32, "q8_0 needs queries of f32");
}

Source Cache::rows(const Call& call, int64_t first, int64_t count, std::byte* decoded) const {
  const auto* data = call.input(input_).data<const std::byte>();
  if (!is_q8_0_) return Source{data, length_ * conversion_.from_bytes()}.at(first);
  decode_blocks(data + q8_0.bytes_for(first * length_), count * length_ / q8_0.elements,
                reinterpret_cast<float*>(decoded));
  return {decoded, decoded_row_bytes()};
}

}  // namespace assay::neon
