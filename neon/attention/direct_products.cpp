// Up to four queries share each key or value, which is widened in registers.
#include "neon/attention/tile_products.h"
#include "neon/gemm/vectors.h"
#include "neon/vector/consecutive.h"

namespace assay::neon {
namespace {

constexpr int64_t float_bytes = sizeof(float);
constexpr int most_rows = 4;
// So many keys stay in the L1 cache while all the queries, or all the columns, pass over them.
constexpr int64_t chunk_keys = 64;

// Some rows of a block against one chunk of a cache.
struct Chunk {
  Source factors;  // queries, or weights
  Source stored;
  int64_t keys;
  int64_t length;  // of a stored row
  Target results;  // scores, or sums
};

// The first registers of the keys or values, and of the scores. The queries start at 0.
constexpr int cache_register = 8;
constexpr int sum_register = 16;

void widen(Half, uint16x8_t eight, float32x4_t* floats) {
  // Given vget_low_f16, GCC 12 copies that half to a register of its own.
  asm("fcvtl %0.4s, %1.4h" : "=w"(floats[0]) : "w"(eight));
  floats[1] = vcvt_high_f32_f16(float16x8_t(eight));
}

void widen(BFloat16, uint16x8_t eight, float32x4_t* floats) {
  floats[0] = float32x4_t(vzip1q_u16(vdupq_n_u16(0), eight));
  floats[1] = float32x4_t(vzip2q_u16(vdupq_n_u16(0), eight));
}

// Reads 2, 4 or 8 vectors, and moves `next` on by `step` bytes.
template <typename Stored, int Count>
void take_widened(const std::byte*& next, int64_t step, float32x4_t (&vectors)[Count]) {
  if constexpr (!std::is_same_v<Stored, float>) {
    uint16x8_t halves[Count / 2];
    take_into<cache_register>(next, step, halves);
    unroll<Count / 2>([&](int i) { widen(Stored(), halves[i], vectors + 2 * i); });
  } else if constexpr (Count <= 4) {
    take_into<cache_register>(next, step, vectors);
  } else {
    float32x4_t early[4], late[4];
    take_into<cache_register>(next, sizeof early, early);
    take_into<cache_register + 4>(next, step - int64_t{sizeof early}, late);
    unroll<4>([&](int i) { vectors[i] = early[i], vectors[4 + i] = late[i]; });
  }
}

template <typename Stored>
float32x4_t load_some(const std::byte* row, int64_t first, int64_t count) {
  return load_up_to(reinterpret_cast<const Stored*>(row) + first, count);
}

// The scores of four keys from `first` on. Past the chunk's end, its last key stands in.
template <typename Stored, int Rows>
void score_four(const Chunk& chunk, int64_t first) {
  constexpr int vectors = Rows <= 2 ? 4 : 2;
  const std::byte *keys[4], *queries[Rows];
  unroll<4>(
      [&](int key) { keys[key] = chunk.stored.at(std::min(first + key, chunk.keys - 1)).data; });
  unroll<Rows>([&](int row) { queries[row] = chunk.factors.at(row).data; });

  float32x4_t sums[Rows][4];
  unroll<4 * Rows>([&](int i) { sums[i / 4][i % 4] = splat(0); });
  for (uint64_t left = static_cast<uint64_t>(chunk.length) / (4 * vectors); left != 0; --left) {
    float32x4_t q[Rows][vectors], k[vectors];
    unroll<Rows>([&](auto row) { take_into<vectors * row>(queries[row], sizeof k, q[row]); });
    unroll<4>([&](int key) {
      take_widened<Stored>(keys[key], 4 * vectors * sizeof(Stored), k);
      unroll<vectors * Rows>([&](int i) {
        float32x4_t& sum = sums[i % Rows][key];
        sum = vfmaq_f32(sum, q[i % Rows][i / Rows], k[i / Rows]);
      });
    });
    unroll<Rows>([&](auto row) { hold_in<sum_register + 4 * row>(sums[row]); });
  }
  for (int64_t at = 0, tail = chunk.length & (4 * vectors - 1); at < tail; at += 4) {
    unroll<4>([&](int key) {
      const float32x4_t k = load_some<Stored>(keys[key], at, tail - at);
      unroll<Rows>([&](int row) {
        sums[row][key] = vfmaq_f32(sums[row][key], load_some<float>(queries[row], at, 4), k);
      });
    });
  }
  unroll<Rows>([&](int row) {
    const auto& of_keys = sums[row];
    store4(floats(chunk.results.at(row)) + first,
           vpaddq_f32(vpaddq_f32(of_keys[0], of_keys[1]), vpaddq_f32(of_keys[2], of_keys[3])));
  });
}

// Adds to the 4 * Vectors columns from `column` on. A single vector may be the last, and partial.
template <typename Stored, int Rows, int Vectors>
void add_strip(const Chunk& chunk, int64_t column) {
  float32x4_t sums[Rows][Vectors], weights[Rows];
  const float* next_weights[Rows];
  unroll<Rows>([&](int row) {
    next_weights[row] = reinterpret_cast<const float*>(chunk.factors.at(row).data);
    const float* initial = floats(chunk.results.at(row)) + column;
    unroll<Vectors>([&](int i) { sums[row][i] = load4(initial + 4 * i); });
  });
  Source values = chunk.stored.at(0, column * int64_t{sizeof(Stored)});
  const auto add_key = [&](auto lane) {
    float32x4_t v[Vectors];
    if constexpr (Vectors == 1) {
      v[0] = load_some<Stored>(take_row(values), 0, chunk.length - column);
    } else {
      take_widened<Stored>(values.data, values.stride, v);
    }
    unroll<Vectors * Rows>([&](int i) {
      float32x4_t& sum = sums[i % Rows][i / Rows];
      sum = vfmaq_laneq_f32(sum, v[i / Rows], weights[i % Rows], lane);
    });
  };
  for (uint64_t left = static_cast<uint64_t>(chunk.keys) / 4; left != 0; --left) {
    unroll<Rows>([&](int row) {
      weights[row] = in_register(load4(next_weights[row]));
      advance(next_weights[row], 4);
    });
    unroll<4>(add_key);
  }
  for (int64_t left = chunk.keys & 3; left != 0; --left) {
    unroll<Rows>([&](int row) { weights[row] = splat(*next_weights[row]++); });
    add_key(std::integral_constant<int, 0>());
  }
  unroll<Rows>([&](int row) {
    float* results = floats(chunk.results.at(row)) + column;
    unroll<Vectors>([&](int i) { store4(results + 4 * i, sums[row][i]); });
  });
}

struct Scores {
  template <typename Stored, int Rows>
  [[gnu::flatten]] static void multiply(const Chunk& given) {
    order_memory();
    const Chunk chunk = given;  // a copy, which no store can alias
    for (int64_t key = 0; key < chunk.keys; key += 4) score_four<Stored, Rows>(chunk, key);
  }
};

struct Values {
  template <typename Stored, int Rows>
  [[gnu::flatten]] static void multiply(const Chunk& given) {
    constexpr int vectors = Rows <= 2 ? 8 : 4;
    order_memory();
    const Chunk chunk = given;
    int64_t column = 0;
    for (; column + 4 * vectors <= chunk.length; column += 4 * vectors) {
      add_strip<Stored, Rows, vectors>(chunk, column);
    }
    for (; column + 8 <= chunk.length; column += 8) add_strip<Stored, Rows, 2>(chunk, column);
    for (; column < chunk.length; column += 4) add_strip<Stored, Rows, 1>(chunk, column);
  }
};

template <typename Product, typename Stored>
void multiply_rows(Chunk chunk, int64_t rows) {
  constexpr void (*loops[most_rows])(const Chunk&) = {
      Product::template multiply<Stored, 1>, Product::template multiply<Stored, 2>,
      Product::template multiply<Stored, 3>, Product::template multiply<Stored, 4>};
  for (; rows > 0; rows -= most_rows) {
    loops[std::min<int64_t>(rows, most_rows) - 1](chunk);
    chunk.factors = chunk.factors.at(most_rows);
    chunk.results = chunk.results.at(most_rows);
  }
}

template <typename Product>
void multiply(AssayDType stored, const Chunk& chunk, int64_t rows) {
  if (stored == ASSAY_F32) return multiply_rows<Product, float>(chunk, rows);
  if (stored == ASSAY_F16) return multiply_rows<Product, Half>(chunk, rows);
  multiply_rows<Product, BFloat16>(chunk, rows);
}

void score(const Call& call, const Cache& keys, const QueryBlock& block, Keys tile) {
  for (int64_t key = tile.first; key < tile.end; key += chunk_keys) {
    const Keys some = Keys{key, key + chunk_keys}.within(tile);
    const Chunk chunk{.factors = block.queries,
                      .stored = keys.rows(call, block.key_head, some, block.decoded),
                      .keys = some.count(),
                      .length = keys.row_length(),
                      .results = block.scores.at(0, (key - tile.first) * float_bytes)};
    multiply<Scores>(keys.dtype(), chunk, block.rows);
  }
}

void add_values(const Call& call, const Cache& values, const QueryBlock& block, Keys tile,
                std::span<const Band> bands) {
  for (const Band& band : bands) {
    for (int64_t key = band.keys.first; key < band.keys.end; key += chunk_keys) {
      const Keys some = Keys{key, key + chunk_keys}.within(band.keys);
      const Chunk chunk{
          .factors = block.scores.at(band.first_row, (key - tile.first) * float_bytes),
          .stored = values.rows(call, block.key_head, some, block.decoded),
          .keys = some.count(),
          .length = values.row_length(),
          .results = block.sums.at(band.first_row)};
      multiply<Values>(values.dtype(), chunk, band.rows);
    }
  }
}

}  // namespace

constinit const TileProducts direct_products{score, add_values};

}  // namespace assay::neon
