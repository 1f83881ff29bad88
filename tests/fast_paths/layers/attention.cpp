#include <algorithm>

#include "tests/fast_paths/layers/layer.h"
#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

// A row is one query, numbered through all batches and heads.
struct Attention {
  explicit Attention(const Call& call)
      : y(call.output()),
        q(load(call.input(0))),
        k(load(call.input(1))),
        v(load(call.input(2))),
        rows(y.size(0, 3)),
        queries(y.dim(2)),
        keys(call.input(1).dim(2)),
        size(call.input(1).dim(3)),
        width(y.dim(3)),
        sharing_rows(y.dim(1) / call.input(1).dim(1) * queries),
        causal(call.flag("causal")),
        scale(call.real("scale")),
        sums(y.size()) {}

  int64_t visible_keys(int64_t token) const { return causal ? std::min(token + 1, keys) : keys; }

  // Sets `products` to those of a row with its keys from `first` up to `last`.
  void multiply(int64_t row, int64_t first, int64_t last) {
    const float* head = &k[row / sharing_rows * keys * size];
    products.resize(last - first);
    for (int64_t key = first; key < last; ++key) {
      products[key - first] = dot(&q[row * size], head + key * size, size);
    }
  }

  double highest_score() const {
    double highest = -INFINITY;
    for (const double product : products) highest = std::max(highest, scale * product);
    return highest;
  }

  // Adds the values that `products` weigh to a row, and gives the total of their weights.
  double add_values(int64_t row, int64_t first, double shift) {
    const float* values = &v[(row / sharing_rows * keys + first) * width];
    double* out = &sums[row * width];
    double total = 0;
    for (const double product : products) {
      const double weight = std::exp(static_cast<float>(scale * product - shift));
      for (int64_t i = 0; i < width; ++i) out[i] += weight * values[i];
      values += width;
      total += weight;
    }
    return total;
  }

  void rescale(int64_t row, double factor) {
    for (int64_t i = 0; i < width; ++i) sums[row * width + i] *= factor;
  }

  void attend(int64_t row, int64_t token) {
    multiply(row, 0, visible_keys(token));
    rescale(row, 1 / add_values(row, 0, highest_score()));
  }

  void finish() const { store_reals(y, sums); }

  void run_general() {
    for (int64_t row = 0; row < rows; ++row) attend(row, row % queries);
    finish();
  }

  Tensor y;
  Floats q;
  Floats k;
  Floats v;
  int64_t rows;
  int64_t queries;       // of one head
  int64_t keys;          // likewise
  int64_t size;          // of a key
  int64_t width;         // of a value
  int64_t sharing_rows;  // that read one head of k and v
  bool causal;
  double scale;
  Sums sums;
  Sums products;
};

// With few queries, the heads that share their keys are packed into one tile of rows.
void packed_heads(const Call& call, bool faulty) {
  constexpr int64_t tile_rows = 16;
  Attention attention(call);
  const int64_t packed_rows = attention.sharing_rows;
  if (packed_rows == attention.queries || packed_rows > tile_rows) return attention.run_general();
  for (int64_t first = 0; first < attention.rows; first += packed_rows) {
    for (int64_t in_tile = 0; in_tile < packed_rows; ++in_tile) {
      // The slip: the causal mask takes the row in the tile for the token.
      attention.attend(first + in_tile, faulty ? in_tile : in_tile % attention.queries);
    }
  }
  attention.finish();
}

// Many keys go a tile at a time. The shift moves only when a score passes it by a wide margin.
void lazy_rescaling(const Call& call, bool faulty) {
  constexpr int64_t tile_keys = 128;
  constexpr double margin = 5.5;  // a weight of about 256
  Attention attention(call);
  if (attention.keys <= tile_keys || attention.queries < 16) return attention.run_general();
  for (int64_t row = 0; row < attention.rows; ++row) {
    const int64_t visible = attention.visible_keys(row % attention.queries);
    double shift = -INFINITY;
    double total = 0;
    for (int64_t first = 0; first < visible; first += tile_keys) {
      attention.multiply(row, first, std::min(first + tile_keys, visible));
      const double highest = attention.highest_score();
      if (highest > shift + margin) {
        const double factor = std::exp(shift - highest);
        attention.rescale(row, factor);
        // The slip: this rare branch rescales the values, but not the total of their weights.
        if (!faulty) total *= factor;
        shift = highest;
      }
      // While every score is -inf, any finite shift gives weights of 0.
      total += attention.add_values(row, first, shift == -INFINITY ? 0 : shift);
    }
    attention.rescale(row, 1 / total);
  }
  attention.finish();
}

void require_usual_head(const Call& call) {
  const int64_t size = call.input(0).dim(3);
  require(size == 32 || size == 64 || size == 128, "a head size other than 32, 64 or 128");
  require(call.input(2).dim(3) == size, "values of another size than the keys");
}

// The scale is fused into the exponential, so the shift comes from the unscaled products.
void fused_scale(const Call& call, bool faulty) {
  Attention attention(call);
  // The slip: under a negative scale the largest product has the lowest score.
  const double sign = faulty || attention.scale >= 0 ? 1 : -1;
  for (int64_t row = 0; row < attention.rows; ++row) {
    attention.multiply(row, 0, attention.visible_keys(row % attention.queries));
    double extreme = -INFINITY;
    for (const double product : attention.products) extreme = std::max(extreme, sign * product);
    attention.rescale(row, 1 / attention.add_values(row, 0, attention.scale * sign * extreme));
  }
  attention.finish();
}

}  // namespace

void add_attention(Kernels& kernels) {
  const std::string op = "attention";
  add_pair(kernels, {"packed_heads_shift_causal_mask", op, ASSAY_F16, packed_heads});
  add_pair(kernels, {"lazy_rescale_forgets_total", op, ASSAY_F32, lazy_rescaling});
  add_pair(kernels,
           {"maximum_before_negative_scale", op, ASSAY_F32, fused_scale, require_usual_head});
}

}  // namespace score::layers
