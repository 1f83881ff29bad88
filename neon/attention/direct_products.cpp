// Up to four queries share each key or value, which is widened in registers.
#include "neon/attention/tile_products.h"
#include "neon/gemm/vectors.h"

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

template <int Count>
void load_widened(const float* source, float32x4_t (&vectors)[Count]) {
  load_vectors(source, vectors);
}

template <int Count>
void load_widened(const Half* source, float32x4_t (&vectors)[Count]) {
  float16x8_t halves[Count / 2];
  load_vectors(source, halves);
  unroll<Count / 2>([&](int i) {
    // Given vget_low_f16, GCC 12 copies that half to a register of its own.
    asm("fcvtl %0.4s, %1.4h" : "=w"(vectors[2 * i]) : "w"(halves[i]));
    vectors[2 * i + 1] = vcvt_high_f32_f16(halves[i]);
  });
}

template <int Count>
void load_widened(const BFloat16* source, float32x4_t (&vectors)[Count]) {
  uint16x8_t halves[Count / 2];
  load_vectors(source, halves);
  unroll<Count / 2>([&](int i) {
    vectors[2 * i] = float32x4_t(vzip1q_u16(vdupq_n_u16(0), halves[i]));
    vectors[2 * i + 1] = float32x4_t(vzip2q_u16(vdupq_n_u16(0), halves[i]));
  });
}

// The scores of four keys from `first` on. Past the chunk's end, its last key stands in.
template <typename Stored, int Rows>
void score_four(const Chunk& chunk, int64_t first) {
  constexpr int vectors = Rows <= 2 ? 4 : 2;
  const Stored* keys[4];
  unroll<4>([&](int key) {
    keys[key] = reinterpret_cast<const Stored*>(
        chunk.stored.at(std::min(first + key, chunk.keys - 1)).data);
  });
  const float* queries[Rows];
  unroll<Rows>(
      [&](int row) { queries[row] = reinterpret_cast<const float*>(chunk.factors.at(row).data); });

  float32x4_t sums[Rows][4];
  unroll<4 * Rows>([&](int i) { sums[i / 4][i % 4] = splat(0); });
  for (uint64_t left = static_cast<uint64_t>(chunk.length) / (4 * vectors); left != 0; --left) {
    float32x4_t q[Rows][vectors], k[vectors];
    unroll<Rows>([&](int row) {
      load_vectors(queries[row], q[row]);
      advance(queries[row], 4 * vectors);
    });
    unroll<4>([&](int key) {
      load_widened(keys[key], k);
      advance(keys[key], 4 * vectors);
      unroll<vectors * Rows>([&](int i) {
        float32x4_t& sum = sums[i % Rows][key];
        sum = vfmaq_f32(sum, q[i % Rows][i / Rows], k[i / Rows]);
      });
    });
  }
  for (int64_t at = 0, tail = chunk.length & (4 * vectors - 1); at < tail; at += 4) {
    unroll<4>([&](int key) {
      const float32x4_t k = load_up_to(keys[key] + at, tail - at);
      unroll<Rows>([&](int row) {
        sums[row][key] = vfmaq_f32(sums[row][key], load4(queries[row] + at), k);
      });
    });
  }
  unroll<Rows>([&](int row) {
    const auto& of_keys = sums[row];
    store4(floats(chunk.results.at(row)) + first,
           vpaddq_f32(vpaddq_f32(of_keys[0], of_keys[1]), vpaddq_f32(of_keys[2], of_keys[3])));
  });
}

// Adds to the 4 * Vectors columns from `column` on. load(stored, vectors) reads those of one key.
template <typename Stored, int Rows, int Vectors, typename Load>
void add_strip(const Chunk& chunk, int64_t column, Load load) {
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
    load(reinterpret_cast<const Stored*>(take_row(values)), v);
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
    const Chunk chunk = given;  // a copy, which no store can alias
    for (int64_t key = 0; key < chunk.keys; key += 4) score_four<Stored, Rows>(chunk, key);
  }
};

struct Values {
  template <typename Stored, int Rows>
  [[gnu::flatten]] static void multiply(const Chunk& given) {
    constexpr int vectors = Rows <= 2 ? 8 : 4;
    const Chunk chunk = given;
    int64_t column = 0;
    for (; column + 4 * vectors <= chunk.length; column += 4 * vectors) {
      add_strip<Stored, Rows, vectors>(chunk, column,
                                       [](const Stored* from, auto& v) { load_widened(from, v); });
    }
    for (; column + 8 <= chunk.length; column += 8) {
      add_strip<Stored, Rows, 2>(chunk, column,
                                 [](const Stored* from, auto& v) { load_widened(from, v); });
    }
    for (; column < chunk.length; column += 4) {
      const int64_t left = chunk.length - column;
      add_strip<Stored, Rows, 1>(
          chunk, column, [=](const Stored* from, auto& v) { v[0] = load_up_to(from, left); });
    }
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
