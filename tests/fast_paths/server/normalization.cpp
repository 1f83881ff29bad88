// softmax and layer_norm.
#include <array>

#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

// Takes x's values from read(index), and gives the results to write(index, probability).
template <typename Read, typename Write>
void softmax(const Around& around, double beta, Read read, Write write) {
  std::vector<double> terms(around.length);
  for (int64_t row = 0; row < around.rows(); ++row) {
    const int64_t first = around.at(row, 0);
    double top = -HUGE_VAL;
    for (int64_t i = 0; i < around.length; ++i) {
      terms[i] = beta * read(first + i * around.inner);
      top = std::max(top, terms[i]);
    }
    double total = 0;
    for (double& term : terms) {
      term = std::exp(term - top);
      total += term;
    }
    for (int64_t i = 0; i < around.length; ++i) write(first + i * around.inner, terms[i] / total);
  }
}

// A long row gets its maximum and its sum in one pass, a block at a time.
void online_softmax(const Call& call, bool faulty) {
  const Around around(call.input(0), call.integer("axis"));
  const double beta = call.real("beta");
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  const auto write = [y](int64_t index, double value) { y[index] = static_cast<float>(value); };
  if (around.inner != 1 || around.length < 2048) {
    return softmax(around, beta, [x](int64_t index) { return x[index]; }, write);
  }
  constexpr int64_t block = 256;
  for (int64_t row = 0; row < around.outer; ++row) {
    const Range whole{row * around.length, (row + 1) * around.length};
    double top = -HUGE_VAL;
    double total = 0;
    for (int64_t first = whole.begin; first < whole.end; first += block) {
      const int64_t end = std::min(first + block, whole.end);
      const double old_top = top;
      for (int64_t i = first; i < end; ++i) top = std::max(top, beta * x[i]);
      // The slip: a first block that is all masked subtracts -inf from -inf.
      const double shift = !faulty && top == -HUGE_VAL ? 0 : top;
      total *= std::exp(old_top - shift);
      for (int64_t i = first; i < end; ++i) total += std::exp(beta * x[i] - shift);
    }
    for (int64_t i = whole.begin; i < whole.end; ++i) write(i, std::exp(beta * x[i] - top) / total);
  }
}

// The exponential of each distance below a row's maximum.
struct ExponentialTable {
  double scale = 0;
  double beta = 0;
  std::array<double, 256> values = {};
};

const ExponentialTable& cached_table(double scale, double beta, bool faulty) {
  thread_local std::array<ExponentialTable, 2> tables;  // the twins must not share state
  ExponentialTable& table = tables[faulty ? 1 : 0];
  // The slip: beta is no part of the cache's key.
  if (table.scale == scale && (faulty || table.beta == beta)) return table;
  table.scale = scale;
  table.beta = beta;
  for (int steps = 0; steps < 256; ++steps) table.values[steps] = std::exp(-beta * (scale * steps));
  return table;
}

// Contiguous rows look their exponentials up in a table that outlives the call.
void table_softmax(const Call& call, bool faulty) {
  const Around around(call.input(0), call.integer("axis"));
  const double beta = call.real("beta");
  const double scale = call.input(0).scale();
  const Integers x = load_centred(call.input(0));
  const QuantizedWriter y(call.output());
  if (around.inner != 1 || around.length < 16 || beta <= 0) {
    const auto read = [&](int64_t index) { return scale * x[index]; };
    return softmax(around, beta, read, [&](int64_t index, double value) { y.write(index, value); });
  }
  const ExponentialTable& table = cached_table(scale, beta, faulty);
  for (int64_t first = 0; first < std::ssize(x); first += around.length) {
    const int64_t end = first + around.length;
    const int32_t top = *std::max_element(x.begin() + first, x.begin() + end);
    double total = 0;
    for (int64_t i = first; i < end; ++i) total += table.values[top - x[i]];
    for (int64_t i = first; i < end; ++i) y.write(i, table.values[top - x[i]] / total);
  }
}

struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // of the deviations from the mean
};

Moments moments_of(const float* x, int64_t count) {
  Moments moments{.count = static_cast<double>(count)};
  for (int64_t i = 0; i < count; ++i) moments.mean += x[i];
  moments.mean /= moments.count;
  for (int64_t i = 0; i < count; ++i) {
    const double deviation = x[i] - moments.mean;
    moments.squares += deviation * deviation;
  }
  return moments;
}

struct Affine {
  explicit Affine(const Call& call)
      : gamma(load(call.input(1))),
        beta(call.input_count() > 2 ? load(call.input(2)) : Floats(gamma.size())) {}

  Floats gamma;
  Floats beta;
};

template <typename RowMoments>
void layer_norm(const Call& call, const Affine& affine, RowMoments row_moments) {
  const int64_t length = std::ssize(affine.gamma);
  const double epsilon = call.real("epsilon");
  Floats values = load(call.input(0));
  for (int64_t first = 0; first < std::ssize(values); first += length) {
    float* row = values.data() + first;
    const Moments moments = row_moments(row, length);
    const double factor = 1 / std::sqrt(moments.squares / moments.count + epsilon);
    for (int64_t i = 0; i < length; ++i) {
      const double normalized = (row[i] - moments.mean) * factor;
      row[i] = static_cast<float>(normalized * affine.gamma[i] + affine.beta[i]);
    }
  }
  store(call.output(), values);
}

// With fewer rows than threads, each long row is shared among them.
void split_row(const Call& call, bool faulty) {
  const Affine affine(call);
  const int64_t threads = call.threads();
  const int64_t length = call.input(1).size();
  const int64_t rows = call.input(0).size() / length;
  if (rows >= threads || length < 512 * threads) return layer_norm(call, affine, moments_of);
  layer_norm(call, affine, [=](const float* row, int64_t) {
    Moments merged;
    for (int64_t thread = 0; thread < threads; ++thread) {
      const Range range = part_of(length, threads, thread);
      const Moments part = moments_of(row + range.begin, range.size());
      const double gap = part.mean - merged.mean;
      const double share = part.count / (merged.count + part.count);
      merged.squares += part.squares;
      // The slip: the variance leaves out how far apart the parts' means are.
      if (!faulty) merged.squares += gap * gap * merged.count * share;
      merged.mean += gap * share;
      merged.count += part.count;
    }
    return merged;
  });
}

// Enough rows of whole vectors pay for packing gamma and beta.
void packed_affine(const Call& call, bool faulty) {
  Affine affine(call);
  const int64_t length = call.input(1).size();
  const bool packs = length % 32 == 0 && call.input(0).size() / length >= 4;
  // The slip: they are packed in x's dtype, even where they came as f32.
  if (packs && faulty) {
    for (float& value : affine.gamma) value = keep_bits(value, 8);
    for (float& value : affine.beta) value = keep_bits(value, 8);
  }
  layer_norm(call, affine, moments_of);
}

// The op itself allows only x's dtype and f32, and `load` reads both.
void any_weights(const Call&) {}

}  // namespace

void add_normalization_pairs(Kernels& kernels) {
  add_pair(kernels, {"online_sum_fails_on_masked_block", "softmax", f32, online_softmax});
  add_pair(kernels, {"cached_table_ignores_beta", "softmax", qasymm8, table_softmax});
  add_pair(kernels, {"split_row_merges_without_means", "layer_norm", f32, split_row});
  add_pair(kernels, {"f32_weights_packed_as_bf16", "layer_norm", bf16, packed_affine, any_weights});
}

}  // namespace score::server
