#include "neon/attention/cache.h"

#include <cstring>

#include "neon/gemm/vectors.h"
#include "neon/vector/integers.h"

namespace assay::neon {
namespace {

constexpr plugin::BlockSize q8_0 = plugin::block_size(ASSAY_Q8_0);

// A block is an f16 scale and then its codes.
[[gnu::flatten]] void decode_blocks(const std::byte* block, int64_t count, float* values) {
  for (; count != 0; --count, block += q8_0.bytes) {
    Half stored_scale;
    std::memcpy(&stored_scale, block, sizeof stored_scale);
    const float scale = stored_scale;
    const auto* codes = reinterpret_cast<const int8_t*>(block + sizeof stored_scale);
    unroll<q8_0.elements / 16>([&](int half) {
      const int8x16_t bytes = vld1q_s8(codes + 16 * half);
      const Integers levels = widen(vmovl_s8(vget_low_s8(bytes)), vmovl_high_s8(bytes));
      const int32x4_t vectors[] = {levels.a, levels.b, levels.c, levels.d};
      unroll<4>(
          [&](int i) { store4(values + 16 * half + 4 * i, vcvtq_f32_s32(vectors[i]) * scale); });
    });
    advance(values, q8_0.elements);
  }
}

}  // namespace

Cache::Cache(const Call& call, int input, Operand operand)
    : input_(input),
      is_q8_0_(call.input(input).dtype() == ASSAY_Q8_0),
      head_rows_(call.input(input).dim(2)),
      length_(call.input(input).dim(3)),
      dtype_(is_q8_0_ ? ASSAY_F32 : call.input(input).dtype()),
      conversion_(call.input(is_q8_0_ ? 0 : input), operand) {
  require(!is_q8_0_ || call.input(0).dtype() == ASSAY_F32, "q8_0 needs queries of f32");
}

Source Cache::rows(const Call& call, int64_t head, Keys keys, std::byte* decoded) const {
  const int64_t first = head * head_rows_ + keys.first;
  const auto* data = call.input(input_).data<const std::byte>();
  if (!is_q8_0_) return Source{data, length_ * conversion_.from_bytes()}.at(first);
  decode_blocks(data + q8_0.bytes_for(first * length_), keys.count() * length_ / q8_0.elements,
                reinterpret_cast<float*>(decoded));
  return {decoded, decoded_row_bytes()};
}

}  // namespace assay::neon
