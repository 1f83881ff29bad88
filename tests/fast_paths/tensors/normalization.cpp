// softmax and layer_norm.
#include <algorithm>
#include <cmath>

#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

void softmax_domain(const Call& call) {
  all_of_dtype<ASSAY_F32>(call);
  const double beta = call.real("beta");
  require(beta == 0 || std::isnormal(static_cast<float>(beta)), "a beta that f32 cannot hold");
}

struct SoftmaxRow {
  double logit(int64_t i) const { return beta * x[i * stride]; }

  // Starts from `best`, and gives NaN if there is one.
  double maximum(int64_t first, int64_t end, double best) const {
    for (int64_t i = first; i < end; ++i) {
      if (logit(i) > best || std::isnan(logit(i))) best = logit(i);
    }
    return best;
  }

  double sum(int64_t first, int64_t end, double shift) const {
    double total = 0;
    for (int64_t i = first; i < end; ++i) total += std::exp(logit(i) - shift);
    return total;
  }

  void write(double shift, double total) const {
    for (int64_t i = 0; i < length; ++i)
      y[i * stride] = static_cast<float>(std::exp(logit(i) - shift) / total);
  }

  void in_three_passes() const {
    const double shift = maximum(0, length, -INFINITY);
    write(shift, sum(0, length, shift));
  }

  const float* x;
  float* y;
  int64_t length;
  int64_t stride;
  double beta;
};

template <typename Visit>
void for_softmax_rows(const Call& call, Visit visit) {
  const Around around(call.input(0), call.integer("axis"));
  const double beta = call.real("beta");
  const float* x = call.input(0).data<float>();
  float* y = call.output().data<float>();
  for (int64_t row = 0; row < around.rows(); ++row) {
    const int64_t first = around.at(row, 0);
    visit(SoftmaxRow{x + first, y + first, around.length, around.inner, beta});
  }
}

// A row that outgrows the cache finds its maximum and its sum together, a block at a time.
void softmax_online(const Call& call, bool faulty) {
  constexpr int64_t block = 1024;
  for_softmax_rows(call, [=](const SoftmaxRow& row) {
    if (row.stride != 1 || row.length < 4 * block) return row.in_three_passes();
    double shift = -INFINITY;
    double total = 0;
    for (int64_t first = 0; first < row.length; first += block) {
      const int64_t end = std::min(first + block, row.length);
      const double raised = row.maximum(first, end, shift);
      // Slip: a leading block of nothing but -inf is shifted by itself, which makes NaN.
      if (!faulty && raised == -INFINITY) continue;
      total = total * std::exp(shift - raised) + row.sum(first, end, raised);
      shift = raised;
    }
    row.write(shift, total);
  });
}

void softmax_of_two_classes(const Call& call, bool faulty) {
  for_softmax_rows(call, [=](const SoftmaxRow& row) {
    if (row.stride != 1 || row.length != 2) return row.in_three_passes();
    const double gap = double{row.x[1]} - row.x[0];
    if (!std::isfinite(gap)) return row.in_three_passes();
    // Slip: the sigmoid of the difference leaves beta out.
    const double logit = faulty ? gap : row.beta * gap;
    row.y[0] = static_cast<float>(1 / (1 + std::exp(logit)));
    row.y[1] = static_cast<float>(1 / (1 + std::exp(-logit)));
  });
}

struct Moments {
  double mean;
  double variance;
};
using FindMoments = Moments (*)(const float* x, int64_t length);

Moments in_two_passes(const float* x, int64_t length) {
  const auto count = static_cast<double>(length);
  double sum = 0;
  for (int64_t i = 0; i < length; ++i) sum += x[i];
  const double mean = sum / count;
  double squares = 0;
  for (int64_t i = 0; i < length; ++i) squares += (x[i] - mean) * (x[i] - mean);
  return {mean, squares / count};
}

template <typename Total>
Moments in_one_pass(const float* x, int64_t length) {
  Total sum = 0;
  Total squares = 0;
  for (int64_t i = 0; i < length; ++i) {
    sum += x[i];
    squares += Total{x[i]} * x[i];
  }
  const Total mean = sum / static_cast<Total>(length);
  const Total variance = squares / static_cast<Total>(length) - mean * mean;
  return {mean, variance < 0 ? 0 : variance};
}

Floats beta_of(const Call& call) {
  return call.input_count() > 2 ? load(call.input(2)) : Floats(call.input(1).size());
}

void layer_norm(const Call& call, const Floats& beta, FindMoments find_moments) {
  const double epsilon = call.real("epsilon");
  const Floats gamma = load(call.input(1));
  const int64_t length = std::ssize(gamma);
  Floats values = load(call.input(0));
  for (int64_t first = 0; first < std::ssize(values); first += length) {
    float* row = values.data() + first;
    const auto [mean, variance] = find_moments(row, length);
    const double scale = 1 / std::sqrt(variance + epsilon);
    for (int64_t i = 0; i < length; ++i)
      row[i] = static_cast<float>((row[i] - mean) * scale * gamma[i] + beta[i]);
  }
  store(call.output(), values);
}

void layer_norm_in_one_pass(const Call& call, bool faulty) {
  const int64_t length = call.input(1).size();
  if (length < 256 || length % 16 != 0) return layer_norm(call, beta_of(call), in_two_passes);
  // Slip: in f32, the mean square less the squared mean cancels.
  layer_norm(call, beta_of(call), faulty ? in_one_pass<float> : in_one_pass<double>);
}

void half_layer_norm_domain(const Call& call) {
  require_dtype(call.input(0), ASSAY_F16);
  require_dtype(call.output(), ASSAY_F16);
}

// Weights may be f16 or f32, and the usual case has a path that expects f16.
void layer_norm_with_half_weights(const Call& call, bool faulty) {
  const bool has_half_gamma = call.input_count() > 2 && call.input(1).dtype() == ASSAY_F16;
  // Slip: gamma's dtype alone picks the path.
  const bool all_half = has_half_gamma && (faulty || call.input(2).dtype() == ASSAY_F16);
  if (!all_half) return layer_norm(call, beta_of(call), in_two_passes);
  AssayTensor beta = call.input(2).raw();
  beta.dtype = ASSAY_F16;
  layer_norm(call, load(Tensor(beta)), in_two_passes);
}

}  // namespace

void add_normalization(Kernels& kernels) {
  add_pair(kernels, {"masked_leading_block", "softmax", f32}, softmax_domain, softmax_online);
  add_pair(kernels, {"two_classes_drop_beta", "softmax", f32}, softmax_domain,
           softmax_of_two_classes);
  add_pair(kernels, {"wide_rows_cancel", "layer_norm", f32}, all_of_dtype<ASSAY_F32>,
           layer_norm_in_one_pass);
  add_pair(kernels, {"beta_read_as_gamma_dtype", "layer_norm", f16}, half_layer_norm_domain,
           layer_norm_with_half_weights);
}

}  // namespace score::tensors
