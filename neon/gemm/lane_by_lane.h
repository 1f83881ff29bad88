// The loops of an Arithmetic whose multiply_add<Lane>(sum, b, vector, a) multiplies the columns of
// one vector of sums by one lane of a vector of A.
#pragma once

#include <algorithm>

#include "neon/gemm/microkernel.h"
#include "neon/gemm/results.h"

namespace assay::neon {

// A vector that starts with one lane from any address. A memcpy would pass through a general
// register.
template <int Bytes>
uint8x16_t load_lane(const std::byte* source) {
  if constexpr (Bytes == 4) {
    using Lane [[gnu::may_alias, gnu::aligned(1)]] = uint32_t;
    return uint8x16_t(in_register(vdupq_n_u32(*reinterpret_cast<const Lane*>(source))));
  } else {
    using Lane [[gnu::may_alias]] = uint16_t;
    return uint8x16_t(in_register(vdupq_n_u16(*reinterpret_cast<const Lane*>(source))));
  }
}

// No lambda here captures another: GCC would then keep the sums on the stack.
template <typename Arithmetic>
struct LaneByLane {
  static constexpr int tile_rows = 5;  // 20 vectors of sums, 8 of A and 4 of B
  static constexpr int fewest_packed_panels = 4;

  template <typename Sum, int Rows, int Vectors>
  [[gnu::flatten]] static void add_rows(Sum (&sums)[Rows][Vectors], Source& a, const std::byte* b,
                                        int64_t lanes) {
    const std::byte* rows[Rows];
    unroll<Rows>([&](int row) { rows[row] = take_row(a); });
    auto left = static_cast<uint64_t>(lanes);
    if constexpr (Rows == tile_rows || Rows == 1) {
      for (uint64_t steps = left / (2 * vector_lanes()); steps != 0; --steps) {
        add_two_vectors(sums, rows, b);
      }
      left %= 2 * vector_lanes();
      if (left == 0) return;
    }
    uint8x16_t from_a[Rows];
    for (uint64_t steps = left / vector_lanes(); steps != 0; --steps) {
      take_unpaired<0>(rows, from_a);
      add_vector(sums, from_a, b);
    }
    for (left %= vector_lanes(); left != 0; --left) {
      unroll<Rows>([&](int row) {
        from_a[row] = load_lane<lane_bytes()>(rows[row]);
        advance(rows[row], lane_bytes());
      });
      add_lane<0, 1>(sums, from_a, b);
    }
  }

  // 24 vectors of sums, 3 of A and 4 of B.
  template <typename Sum, int Vectors>
  [[gnu::flatten]] static void add_tile(Sum (&sums)[packed_tile_rows][Vectors], const std::byte* a,
                                        const std::byte* b, int64_t lanes) {
    constexpr int step_lanes = 8;
    auto left = static_cast<uint64_t>(lanes);
    for (uint64_t steps = left / step_lanes; steps != 0; --steps) {
      unroll<step_lanes / chunk_lanes()>([&](int) { add_chunk(sums, a, b, chunk_lanes()); });
    }
    left %= step_lanes;
    if (left == 0) return;
    for (uint64_t steps = left / chunk_lanes(); steps != 0; --steps) {
      add_chunk(sums, a, b, chunk_lanes());
    }
    if (left % chunk_lanes() != 0) add_chunk(sums, a, b, left % chunk_lanes());
  }

 private:
  static constexpr int lane_bytes() {
    return Arithmetic::lane_size * operand_bytes(Arithmetic::operand);
  }
  static constexpr int vector_lanes() { return 16 / lane_bytes(); }
  static constexpr int chunk_lanes() { return chunk_bytes / lane_bytes(); }

  template <int First, int Rows>
  [[gnu::flatten]] static void take_unpaired(const std::byte* (&rows)[Rows],
                                             uint8x16_t (&from_a)[Rows]) {
    unroll<Rows - First>(
        [&](int i) { from_a[First + i] = take_part<uint8x16_t>(rows[First + i], 16); });
  }

  // As many rows as there are registers for load both vectors at once.
  template <typename Sum, int Rows, int Vectors>
  [[gnu::flatten]] static void add_two_vectors(Sum (&sums)[Rows][Vectors],
                                               const std::byte* (&rows)[Rows],
                                               const std::byte*& b) {
    constexpr int paired = std::min(Rows, row_register<Rows, Vectors>(-1) - Rows);
    uint8x16_t first[Rows], second[Rows];
    take_unpaired<paired>(rows, first);
    unroll<paired>([&](auto row) {
      uint8x16_t both[2];
      take_into<2 * row>(rows[row], sizeof(both), both);
      first[row] = both[0], second[row] = both[1];
    });
    add_vector(sums, first, b);
    take_unpaired<paired>(rows, second);
    add_vector(sums, second, b);
  }

  template <typename Sum, int Rows, int Vectors>
  [[gnu::flatten]] static void add_vector(Sum (&sums)[Rows][Vectors], const uint8x16_t* from_a,
                                          const std::byte*& b) {
    unroll<vector_lanes()>([&](auto lane) { add_lane<lane, 1>(sums, from_a, b); });
  }

  template <typename Sum, int Vectors>
  [[gnu::flatten]] static void add_chunk(Sum (&sums)[packed_tile_rows][Vectors],
                                         const std::byte*& a, const std::byte*& b, int64_t lanes) {
    uint8x16_t from_a[packed_tile_rows / 2];
    take_into<0>(a, sizeof(from_a), from_a);
    unroll<chunk_lanes()>([&](auto lane) {
      if (lane == 0 || lane < lanes) add_lane<lane, 2>(sums, from_a, b);
    });
  }

  // A vector of A holds equal parts of RowsInVector rows.
  template <int Lane, int RowsInVector, typename Sum, int Rows, int Vectors>
  [[gnu::flatten]] static void add_lane(Sum (&sums)[Rows][Vectors], const uint8x16_t* from_a,
                                        const std::byte*& b) {
    constexpr int bytes_per_sum_vector = 16 / sum_bytes(Arithmetic::operand) * lane_bytes();
    uint8x16_t from_b[(Vectors * bytes_per_sum_vector + 15) / 16];
    take_into<row_register<Rows, Vectors>(-1)>(b, panel_vectors * bytes_per_sum_vector, from_b);
    unroll<Vectors>([&](int vector) {
      unroll<Rows>([&](auto row) {
        constexpr int lane = Lane + row % RowsInVector * chunk_lanes();
        sums[row][vector] = Arithmetic::template multiply_add<lane>(
            sums[row][vector], from_b, vector, from_a[row / RowsInVector]);
      });
    });
    unroll<Rows>([&](auto row) { hold_in<row_register<Rows, Vectors>(row)>(sums[row]); });
  }
};

}  // namespace assay::neon
