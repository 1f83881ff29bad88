#include "neon/gemm/tiles.h"

namespace assay::neon {
namespace {

// SMMLA multiplies a lane of two rows by a lane of two columns, and adds to a 2x2 block of sums.
template <int Rows, int Vectors>
class Blocks {
 public:
  static constexpr int pairs = (Rows + 1) / 2;

  [[gnu::flatten]] explicit Blocks(const int32x4_t (&sums)[Rows][Vectors]) {
    unroll<pairs>([&](int pair) {
      unroll<Vectors>([&](int vector) {
        const auto upper = int64x2_t(sums[2 * pair][vector]);
        const auto lower = int64x2_t(sums[2 * pair + 1 < Rows ? 2 * pair + 1 : 0][vector]);
        blocks_[pair][2 * vector] = int32x4_t(vzip1q_s64(upper, lower));
        blocks_[pair][2 * vector + 1] = int32x4_t(vzip2q_s64(upper, lower));
      });
    });
  }

  [[gnu::flatten]] void add_lane(const int8x16_t (&from_a)[pairs], const std::byte*& b) {
    constexpr int64_t pitch = 32 * panel_vectors;
    constexpr int loads = (Vectors + 1) / 2;
    unroll<loads>([&](auto load) {
      constexpr int count = 2 * load + 1 < Vectors ? 4 : 2;
      int8x16_t from_b[count];
      take_into<4>(b, pitch / loads, from_b);
      unroll<count>([&](int i) {
        unroll<pairs>([&](int pair) {
          int32x4_t& block = blocks_[pair][4 * load + i];
          block = vmmlaq_s32(block, from_a[pair], from_b[i]);
        });
      });
    });
  }

  [[gnu::flatten]] void add_packed_lane(const std::byte*& a, const std::byte*& b) {
    int8x16_t from_a[pairs];
    take_into<0>(a, packed_tile_rows * chunk_bytes, from_a);
    add_lane(from_a, b);
  }

  [[gnu::flatten]] void copy_to(int32x4_t (&sums)[Rows][Vectors]) const {
    unroll<Rows>([&](int row) {
      unroll<Vectors>([&](int vector) {
        const auto left = int64x2_t(blocks_[row / 2][2 * vector]);
        const auto right = int64x2_t(blocks_[row / 2][2 * vector + 1]);
        sums[row][vector] =
            int32x4_t(row % 2 == 0 ? vzip1q_s64(left, right) : vzip2q_s64(left, right));
      });
    });
  }

 private:
  int32x4_t blocks_[pairs][2 * Vectors];
};

struct MatrixProducts {
  using Sum = int32x4_t;
  static constexpr Operand operand = Operand::s8;
  static constexpr int lane_size = 8;
  // Pairing rows as they are loaded would take a ninth of the vector pipes' cycles. So only a
  // single row is read as stored.
  static constexpr int tile_rows = 1;
  static constexpr int fewest_packed_panels = 1;

  template <int Vectors>
  [[gnu::flatten]] static void add_rows(Sum (&sums)[1][Vectors], Source& a, const std::byte* b,
                                        int64_t lanes) {
    Blocks blocks(sums);
    for (const std::byte* row = take_row(a); lanes != 0; --lanes) {
      const auto lane = take_part<int8x8_t>(row, lane_size);
      blocks.add_lane({vcombine_s8(lane, lane)}, b);
    }
    blocks.copy_to(sums);
  }

  template <int Rows, int Vectors>
  [[gnu::flatten]] static void add_tile(Sum (&sums)[Rows][Vectors], const std::byte* a,
                                        const std::byte* b, int64_t lanes) {
    constexpr int step_lanes = 4;
    Blocks blocks(sums);
    const auto count = static_cast<uint64_t>(lanes);
    for (uint64_t steps = count / step_lanes; steps != 0; --steps) {
      unroll<step_lanes>([&](int) { blocks.add_packed_lane(a, b); });
    }
    for (uint64_t left = count % step_lanes; left != 0; --left) blocks.add_packed_lane(a, b);
    blocks.copy_to(sums);
  }
};

}  // namespace

constinit const Microkernel microkernel_i8mm = microkernel_of<MatrixProducts>();

}  // namespace assay::neon
