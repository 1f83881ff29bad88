#include "neon/lowbit/levels.h"

namespace assay::neon {
namespace {

template <Packing Kind, LevelForm Form>
[[gnu::flatten]] void unpack_bricks(const std::byte* codes, int64_t bricks, const int8_t* table,
                                    std::byte* levels) {
  const int8x16_t of_codes = vld1q_s8(table);
  // They come in pairs.
  for (; bricks != 0; bricks -= 2) {
    unroll<2>([&](int) {
      const Brick<Kind> brick(codes);
      unroll<2>([&](auto half) {
        int8x16_t four[4];
        unroll<4>([&](auto i) {
          if constexpr (Form == LevelForm::plain) {
            four[i] = brick.template levels<4 * half + i>(of_codes);
          } else {
            four[i] = brick.template amplified<4 * half + i>(of_codes);
          }
        });
        if constexpr (Form == LevelForm::paired) {
          unroll<2>([&](int i) {
            vst2q_s32(reinterpret_cast<int32_t*>(levels),
                      (int32x4x2_t{{int32x4_t(four[2 * i]), int32x4_t(four[2 * i + 1])}}));
            neon::advance(levels, 32);
          });
        } else {
          put_vectors(levels, four);
        }
      });
    });
  }
}

}  // namespace

Unpack unpacker_for(Packing packing, LevelForm form) {
  return with_packing(packing, [=](auto kind) -> Unpack {
    if (form == LevelForm::paired) return unpack_bricks<kind(), LevelForm::paired>;
    if constexpr (kind() == Packing::s8) {
      return nullptr;
    } else if constexpr (gain_bits_of(kind()) == 0) {
      return unpack_bricks<kind(), LevelForm::plain>;
    } else {
      if (form == LevelForm::plain) return unpack_bricks<kind(), LevelForm::plain>;
      return unpack_bricks<kind(), LevelForm::amplified>;
    }
  });
}

}  // namespace assay::neon
