#include "neon/gemm/rearrange.h"

#include <cstring>

#include "neon/gemm/microkernel.h"
#include "neon/gemm/results.h"

namespace assay::neon {
namespace {

template <int Bytes>
uint8x16x2_t zip(uint8x16_t a, uint8x16_t b) {
  if constexpr (Bytes == 1) {
    return {vzip1q_u8(a, b), vzip2q_u8(a, b)};
  } else if constexpr (Bytes == 2) {
    const auto x = uint16x8_t(a), y = uint16x8_t(b);
    return {uint8x16_t(vzip1q_u16(x, y)), uint8x16_t(vzip2q_u16(x, y))};
  } else if constexpr (Bytes == 4) {
    const auto x = uint32x4_t(a), y = uint32x4_t(b);
    return {uint8x16_t(vzip1q_u32(x, y)), uint8x16_t(vzip2q_u32(x, y))};
  } else {
    const auto x = uint64x2_t(a), y = uint64x2_t(b);
    return {uint8x16_t(vzip1q_u64(x, y)), uint8x16_t(vzip2q_u64(x, y))};
  }
}

// Reads a vector from each of Rows rows, and writes Rows vectors that hold the first element of
// each row, then the second, and so on. That takes log2(Rows) perfect shuffles.
template <int Bytes, int Rows>
void interleave(Source& from, Target& to) {
  uint8x16_t vectors[Rows];
  unroll<Rows>([&](int row) { vectors[row] = load_vector<uint8x16_t>(take_row(from)); });
  unroll<__builtin_ctz(Rows)>([&](int) {
    uint8x16x2_t zipped[Rows / 2];
    unroll<Rows / 2>([&](int i) { zipped[i] = zip<Bytes>(vectors[i], vectors[i + Rows / 2]); });
    unroll<Rows>([&](int row) { vectors[row] = zipped[row / 2].val[row % 2]; });
  });
  unroll<Rows>([&](int row) { store_vector(take_row(to), vectors[row]); });
}

template <int Bytes>
[[gnu::flatten]] void transpose_elements(Source from, Target to, int64_t rows, int64_t columns) {
  constexpr int side = 16 / Bytes;
  if (rows < side || columns < side) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        std::memcpy(to.at(column, row * Bytes).data, from.at(row, column * Bytes).data, Bytes);
      }
    }
    return;
  }
  // The last square of each direction overlaps the one before it.
  for (int64_t next_row = 0; next_row < rows; next_row += side) {
    const int64_t row = next_row + side <= rows ? next_row : rows - side;
    Source band = from.at(row);
    Target target = to.at(0, row * Bytes);
    for (int64_t left = columns / side; left != 0; --left) {
      Source square = band;
      interleave<Bytes, side>(square, target);
      band.data += 16;
    }
    if (columns % side != 0) {
      band = from.at(row, (columns - side) * Bytes);
      target = to.at(columns - side, row * Bytes);
      interleave<Bytes, side>(band, target);
    }
  }
}

template <int Count>
[[gnu::flatten]] void put_chunks(const uint8x16_t (&vectors)[packed_tile_rows][Count],
                                 std::byte*& tile) {
  unroll<2 * Count>([&](int chunk) {
    uint8x16_t pairs[packed_tile_rows / 2];
    unroll<packed_tile_rows / 2>([&](int pair) {
      const auto upper = uint64x2_t(vectors[2 * pair][chunk / 2]);
      const auto lower = uint64x2_t(vectors[2 * pair + 1][chunk / 2]);
      pairs[pair] =
          uint8x16_t(chunk % 2 == 0 ? vzip1q_u64(upper, lower) : vzip2q_u64(upper, lower));
    });
    put_from<0>(tile, sizeof(pairs), pairs);
  });
}

template <int Count>
[[gnu::flatten]] void pack_vectors(const std::byte* (&rows)[packed_tile_rows], std::byte*& tile) {
  uint8x16_t vectors[packed_tile_rows][Count];
  unroll<packed_tile_rows>([&](auto row) {
    take_into<row_register<packed_tile_rows, Count>(row)>(rows[row], 16 * Count, vectors[row]);
  });
  put_chunks(vectors, tile);
}

}  // namespace

void transpose(int64_t element_bytes, Source from, Target to, int64_t rows, int64_t columns) {
  if (element_bytes == 1) return transpose_elements<1>(from, to, rows, columns);
  if (element_bytes == 2) return transpose_elements<2>(from, to, rows, columns);
  if (element_bytes == 4) return transpose_elements<4>(from, to, rows, columns);
  transpose_elements<8>(from, to, rows, columns);
}

[[gnu::flatten]] void interleave_bytes(int lane_size, const std::byte* from, std::byte* to,
                                       int64_t lanes) {
  Source source{from, 16};
  Target target{to, 16};
  for (; lanes != 0; --lanes) {
    lane_size == 4 ? interleave<1, 4>(source, target) : interleave<1, 8>(source, target);
  }
}

[[gnu::flatten, gnu::noinline]] void pack_tiles(Source from, Target to, int64_t rows,
                                                int64_t bytes) {
  order_memory();
  to.stride *= packed_tile_rows;
  for (; rows > 0; rows -= packed_tile_rows) {
    const std::byte* next[packed_tile_rows];
    if (rows >= packed_tile_rows) {
      unroll<packed_tile_rows>([&](int row) { next[row] = take_row(from); });
    } else {
      unroll<packed_tile_rows>(
          [&](int row) { next[row] = from.at(row < rows ? row : rows - 1).data; });
    }
    std::byte* tile = take_row(to);
    for (int64_t steps = bytes >> 6; steps != 0; --steps) pack_vectors<4>(next, tile);
    for (int64_t steps = bytes >> 4 & 3; steps != 0; --steps) pack_vectors<1>(next, tile);
    if ((bytes & 15) == 0) continue;
    uint8x16_t ends[packed_tile_rows][1];
    unroll<packed_tile_rows>([&](int row) { ends[row][0] = load_bytes(next[row], bytes & 15); });
    put_chunks(ends, tile);
  }
}

[[gnu::flatten]] void sum_rows(Source from, int64_t rows, int64_t count, int32_t* sums) {
  // The last vector is counted from 1 to 16 bytes, so that it can always start the sum.
  const int64_t last = count == 0 ? 0 : (count - 1) / 16 * 16;

  const auto mask = int8x16_t(byte_places() < static_cast<uint8_t>(count - last));
  for (const int32_t* const end = sums + rows; sums < end; sums += 4) {
    const std::byte* starts[4];
    int32x4_t totals[4];
    unroll<4>([&](int row) {
      starts[row] = take_row(from);
      totals[row] = vpaddlq_s16(vpaddlq_s8(load_vector<int8x16_t>(starts[row] + last) & mask));
    });
    // 16 bits hold the pairs of 128 vectors.
    for (int64_t byte = 0; byte != last;) {
      const int64_t stop = last - byte > 2048 ? byte + 2048 : last;
      int16x8_t pairs[4] = {};
      for (; byte != stop; byte += 16) {
        unroll<4>([&](int row) {
          pairs[row] = vpadalq_s8(pairs[row], load_vector<int8x16_t>(starts[row] + byte));
        });
      }
      unroll<4>([&](int row) { totals[row] = vpadalq_s16(totals[row], pairs[row]); });
    }
    vst1q_s32(sums, vpaddq_s32(vpaddq_s32(totals[0], totals[1]), vpaddq_s32(totals[2], totals[3])));
  }
}

}  // namespace assay::neon
