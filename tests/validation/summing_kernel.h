// A plain kernel for each op that sums. It rounds where its contract says, and can lose one term.
// It shares no code with the oracles.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "framework/tensor/stretch.h"
#include "tests/validation/judging.h"

namespace assay {

// An op may have two sums over the same terms: a mean and a variance, or the numerator and the
// denominator of attention.
enum class LostFrom : uint8_t { both, first, second };

struct Loss {
  // In every sum. A window's positions go through the taps of one channel, then those of the next.
  int64_t position = -1;
  LostFrom from = LostFrom::both;
};

class SummingKernel {
 public:
  SummingKernel(const Case& test_case, const Contract& contract, std::span<const Tensor> inputs,
                Loss loss = {})
      : case_(test_case), params_(test_case.signature.params), contract_(contract), loss_(loss) {
    for (const DType narrow : {DType::f16, DType::bf16}) {
      if (contract.chooses("accumulator", name_of(narrow))) accumulator_ = narrow;
      if (contract.chooses("operands", name_of(narrow))) operands_ = narrow;
    }
    for (const Tensor& input : inputs) read_reals(input, 0, values_.emplace_back(input.size()));
  }

  static bool is_centred_norm(const std::string& op) {
    return op.ends_with("layer_norm") || op == "instance_norm" || op == "group_norm";
  }

  // Empty for an op that it does not know.
  std::vector<Tensor> run() {
    const std::string& op = case_.op->name;
    if (op == "matmul" || op == "fully_connected") product(op == "matmul");
    if (op == "matmul_nbits" || op == "expert_matmul") product_without_bias(op == "matmul_nbits");
    if (op.starts_with("reduce_")) reduce(op);
    if (op.ends_with("conv2d") || op == "conv2d_transpose") convolve(op);
    if (op == "avg_pool2d") average();
    if (op.ends_with("softmax")) softmax(op == "log_softmax");
    if (op.ends_with("_norm") || op == "l2_normalize") normalize(op);
    if (op == "cumsum") accumulate();
    if (op == "lrn") lrn();
    if (op.ends_with("attention")) attend(op == "masked_attention");
    if (y_.empty()) return {};
    std::vector<Tensor> outputs = zero_outputs(case_);
    for (int64_t i = 0; i < outputs[0].size(); ++i) outputs[0].set_real(i, y_.at(i));
    for (int64_t i = 0; i < std::ssize(residual_sum_); ++i)
      outputs[1].set_real(i, residual_sum_[i]);
    return outputs;
  }

 private:
  const Shape& shape(size_t input) const { return case_.signature.inputs[input].shape; }
  const double* data(size_t input) const { return values_[input].data(); }
  double narrow(double value) const { return round_to(accumulator_, value); }
  double times(double x, double w) const {
    return x == 0 ? 0 : round_to(operands_, x) * round_to(operands_, w);
  }
  bool rounds(const char* point) const { return contract_.chooses("rounds", point); }
  double rounded_if(bool declared, double value) const {
    return declared ? round_to(case_dtype(case_), value) : value;
  }

  // In order, in one part or in 16.
  template <typename Term>
  double sum(int64_t count, const Term& term, LostFrom which = LostFrom::both) const {
    const bool loses = loss_.from == LostFrom::both || loss_.from == which;
    const bool in_parts = rounds("partials");
    const int64_t part_length = in_parts ? count / 16 + 1 : count;
    double total = 0;
    for (int64_t first = 0; first < count; first += part_length) {
      const int64_t end = std::min(count, first + part_length);
      double part = 0;
      for (int64_t k = first; k < end; ++k) {
        const double value = loses && k == loss_.position ? 0 : term(k);
        if (value != 0) part = narrow(part + narrow(value));
      }
      total = rounded_if(in_parts, total + rounded_if(in_parts, part));
    }
    return rounded_if(rounds("sum"), total);
  }

  void finish_layer(double total, int64_t channel) {
    if (values_.size() > 2) total = narrow(total + data(2)[channel]);
    y_.push_back(std::clamp(total, params_.reals("clamp")[0], params_.reals("clamp")[1]));
  }

  void product(bool is_matmul) {
    const double *x = data(0), *w = data(1);
    const int64_t depth = shape(0)[1];
    const int64_t columns = shape(1)[is_matmul ? 1 : 0];
    for (int64_t row = 0; row < shape(0)[0]; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        const double total = sum(depth, [&](int64_t k) {
          return times(x[row * depth + k],
                       w[is_matmul ? k * columns + column : column * depth + k]);
        });
        is_matmul ? y_.push_back(total) : finish_layer(total, column);
      }
    }
  }

  // With one block of u4 in a row, or with one expert.
  void product_without_bias(bool has_codes) {
    const int64_t depth = shape(0)[1];
    const int64_t columns = case_.signature.outputs[0].shape.back();
    for (int64_t row = 0; row < shape(0)[0]; ++row) {
      for (int64_t column = 0; column < columns; ++column) {
        y_.push_back(sum(depth, [&](int64_t k) {
          const double w = data(1)[column * depth + k];
          return times(data(0)[row * depth + k], has_codes ? (w - 8) * data(2)[column] : w);
        }));
      }
    }
  }

  void reduce(const std::string& op) {
    const int64_t length = shape(0)[1];
    const bool squares = op == "reduce_sum_square";
    for (int64_t row = 0; row < shape(0)[0]; ++row) {
      const double* x = data(0) + row * length;
      const double total = sum(length, [&](int64_t k) { return squares ? x[k] * x[k] : x[k]; });
      y_.push_back(op == "reduce_mean" ? narrow(total / static_cast<double>(length)) : total);
    }
  }

  // In parts, each goes on from the last output of the one before.
  void accumulate() {
    const int64_t length = shape(0)[1];
    double total = 0;
    for (int64_t index = 0; index < std::ssize(values_[0]); ++index) {
      const int64_t k = index % length;
      if (k == 0) total = 0;
      if (k % (length / 16 + 1) == 0) total = rounded_if(rounds("partials"), total);
      if (k != loss_.position) total = narrow(total + narrow(data(0)[index]));
      y_.push_back(total);
    }
  }

  // For an output pixel, the index of the pixel under each tap, or -1 on padding.
  std::vector<int64_t> window(int64_t pixel, int64_t height, int64_t width) const {
    const Shape& x = shape(0);
    const Shape& y = case_.signature.outputs[0].shape;
    const bool transposed = case_.op->name == "conv2d_transpose";
    const auto under = [&](size_t axis, int64_t out, int64_t taps) {
      const int64_t stride = params_.integers("stride")[axis];
      const int64_t dilation = params_.integers("dilation")[axis];
      const int64_t pad = params_.integers("pad")[axis];
      std::vector<int64_t> places;
      for (int64_t tap = 0; tap < taps; ++tap) {
        const int64_t shift = tap * dilation - pad;
        int64_t place = out * stride + shift;
        if (transposed) place = (out - shift) % stride == 0 ? (out - shift) / stride : -1;
        places.push_back(place < x[axis + 1] ? place : -1);
      }
      return places;
    };
    const int64_t image = pixel / (y[1] * y[2]);
    const std::vector<int64_t> columns = under(1, pixel % y[2], width);
    std::vector<int64_t> pixels;
    for (const int64_t row : under(0, pixel / y[2] % y[1], height)) {
      for (const int64_t column : columns) {
        pixels.push_back(row < 0 || column < 0 ? -1 : (image * x[1] + row) * x[2] + column);
      }
    }
    return pixels;
  }

  int64_t output_pixels() const {
    const TensorType& y = case_.signature.outputs[0];
    return y.size() / y.shape[3];
  }

  void convolve(const std::string& op) {
    const double *x = data(0), *w = data(1);
    const bool depthwise = op == "depthwise_conv2d";
    const int64_t channels = shape(0)[3];
    const int64_t filters = case_.signature.outputs[0].shape[3];
    const int64_t taps = shape(1)[1] * shape(1)[2];
    const int64_t depth = depthwise ? 1 : shape(1)[3];
    for (int64_t pixel = 0; pixel < output_pixels(); ++pixel) {
      const std::vector<int64_t> sources = window(pixel, shape(1)[1], shape(1)[2]);
      const int64_t* source = sources.data();
      for (int64_t filter = 0; filter < filters; ++filter) {
        const int64_t first_channel = filter / (filters * depth / channels) * depth;
        const auto term = [&](int64_t k) {
          const int64_t channel = k / taps, tap = k % taps;
          if (source[tap] < 0) return 0.0;
          const int64_t weight =
              depthwise ? tap * filters + filter : (filter * taps + tap) * depth + channel;
          return times(x[source[tap] * channels + first_channel + channel], w[weight]);
        };
        finish_layer(sum(taps * depth, term), filter);
      }
    }
  }

  void average() {
    const double* x = data(0);
    const int64_t channels = shape(0)[3];
    const std::vector<int64_t>& sides = params_.integers("window");
    for (int64_t pixel = 0; pixel < output_pixels(); ++pixel) {
      const std::vector<int64_t> sources = window(pixel, sides[0], sides[1]);
      const int64_t* source = sources.data();
      const auto inside =
          static_cast<double>(std::ssize(sources) - std::ranges::count(sources, -1));
      for (int64_t channel = 0; channel < channels; ++channel) {
        const double total = sum(std::ssize(sources), [&](int64_t tap) {
          return source[tap] < 0 ? 0 : x[source[tap] * channels + channel];
        });
        y_.push_back(narrow(total / inside));
      }
    }
  }

  // Shifted by the greatest logit.
  std::vector<double> exponentials(std::span<const double> logits, double top) const {
    const bool declared = rounds("exponentials");
    std::vector<double> values;
    values.reserve(logits.size());
    for (const double logit : logits) {
      values.push_back(rounded_if(declared, narrow(std::exp(narrow(logit - top)))));
    }
    return values;
  }

  // One of floats, with a row for all or for each.
  void add_mask(std::span<double> logits, size_t input, int64_t row) const {
    if (input >= values_.size()) return;
    const std::vector<double>& mask = values_[input];
    for (size_t i = 0; i < logits.size(); ++i) {
      logits[i] = narrow(logits[i] + mask[(row * shape(input).back() + i) % mask.size()]);
    }
  }

  void softmax(bool logarithmic) {
    const int64_t length = shape(0)[1];
    for (int64_t row = 0; row < shape(0)[0]; ++row) {
      std::vector<double> x(data(0) + row * length, data(0) + (row + 1) * length);
      add_mask(x, /*input=*/1, row);
      const double top = std::ranges::max(x);
      const std::vector<double> terms = exponentials(x, top);
      const double total = sum(length, [&](int64_t k) { return terms[k]; });
      const double log_total = narrow(std::log(total));
      for (int64_t k = 0; k < length; ++k) {
        y_.push_back(narrow(logarithmic ? narrow(x[k] - top) - log_total : terms[k] / total));
      }
    }
  }

  // The indices of x in each row of a norm. Those of a group take its channels first.
  std::vector<std::vector<int64_t>> norm_rows(const std::string& op) const {
    const int64_t groups = op == "group_norm" ? params_.integer("groups") : 1;
    const int64_t size = std::ssize(values_[0]), channels = shape(0).back();
    std::vector<std::vector<int64_t>> rows(shape(0)[0] * groups);
    for (int64_t i = 0; i < size; ++i) {
      rows[i / (size / shape(0)[0]) * groups + i % channels / (channels / groups)].push_back(i);
    }
    return rows;
  }

  // instance_norm has one channel here, so that its rows lie as the others' do.
  void normalize(const std::string& op) {
    const bool has_residual = op.starts_with("add_");
    const size_t first_weight = has_residual ? 2 : 1;
    const double* gamma = values_.size() > first_weight ? data(first_weight) : nullptr;
    const double* beta = values_.size() > first_weight + 1 ? data(first_weight + 1) : nullptr;
    const double epsilon = params_.real("epsilon");
    const bool rounds_normalized = rounds("normalized"), rounds_weighted = rounds("weighted");
    std::vector<double> x = values_[0];
    if (has_residual) {
      const bool declared = rounds("residual");
      for (size_t i = 0; i < x.size(); ++i) x[i] = rounded_if(declared, narrow(x[i] + data(1)[i]));
      residual_sum_ = x;
    }
    y_.resize(x.size());
    for (const std::vector<int64_t>& row : norm_rows(op)) {
      const int64_t length = std::ssize(row);
      const auto count = static_cast<double>(length);
      const auto element = [&](int64_t k) { return x[row[k]]; };
      const double mean =
          is_centred_norm(op) ? narrow(sum(length, element, LostFrom::first) / count) : 0;
      const auto square = [&](int64_t k) { return (element(k) - mean) * (element(k) - mean); };
      const double squares = sum(length, square, LostFrom::second);
      const double divisor = narrow(gamma ? std::sqrt(narrow(squares / count) + epsilon)
                                          : std::max(std::sqrt(squares), epsilon));
      for (const int64_t i : row) {
        const int64_t channel = i % shape(0).back();
        double y = rounded_if(rounds_normalized, narrow(narrow(x[i] - mean) / divisor));
        if (gamma) y = rounded_if(rounds_weighted, narrow(y * gamma[channel]));
        y_[i] = beta ? narrow(y + beta[channel]) : y;
      }
    }
  }

  // A position is a place in the window.
  void lrn() {
    const int64_t channels = shape(0)[1];
    const int64_t size = params_.integer("size");
    const double alpha = params_.real("alpha") / static_cast<double>(size);
    const double bias = params_.real("bias"), beta = params_.real("beta");
    for (int64_t row = 0; row < shape(0)[0]; ++row) {
      const double* x = data(0) + row * channels;
      for (int64_t channel = 0; channel < channels; ++channel) {
        if (x[channel] == 0) {
          y_.push_back(0);
          continue;
        }
        const double squares = sum(size, [&](int64_t k) {
          const int64_t other = channel - (size - 1) / 2 + k;
          return other < 0 || other >= channels ? 0 : x[other] * x[other];
        });
        y_.push_back(narrow(x[channel] / narrow(std::pow(narrow(bias + alpha * squares), beta))));
      }
    }
  }

  std::vector<double> scores(const double* query, const double* keys, int64_t count) const {
    const int64_t size = shape(0)[3];
    const double scale = params_.real("scale");
    const bool declared = rounds("scores");
    std::vector<double> of_keys(count);
    for (int64_t key = 0; key < count; ++key) {
      double score = 0;
      for (int64_t i = 0; i < size; ++i) {
        if (query[i] != 0) score = narrow(score + times(query[i], keys[key * size + i]));
      }
      of_keys[key] = rounded_if(declared, narrow(rounded_if(declared, score) * scale));
    }
    return of_keys;
  }

  void attend(bool is_masked) {
    const int64_t offset = is_masked ? params_.integer("offset") : 0;
    const int64_t window = is_masked ? params_.integer("window") : 0;
    const int64_t queries = shape(0)[2], size = shape(0)[3];
    const int64_t keys = shape(2)[2], width = shape(2)[3];
    const int64_t sharing_heads = shape(0)[1] / shape(1)[1];
    for (int64_t query = 0; query < shape(0)[0] * shape(0)[1] * queries; ++query) {
      const int64_t first_key = query / queries / sharing_heads * keys;
      const int64_t own = offset + query % queries;
      const int64_t seen = params_.flag("causal") ? std::min(own + 1, keys) : keys;
      std::vector<double> logits = scores(data(0) + query * size, data(1) + first_key * size, seen);
      add_mask(logits, /*input=*/3, query);
      if (window > 0)
        std::fill_n(logits.begin(), std::max<int64_t>(own + 1 - window, 0), -HUGE_VAL);
      if (values_.size() > 4) logits.push_back(data(4)[query / queries % shape(0)[1]]);
      // A key that is skipped is no part of the maximum either.
      const bool skips =
          loss_.from == LostFrom::both && 0 <= loss_.position && loss_.position < seen;
      if (skips && seen > 1) logits[loss_.position] = -HUGE_VAL;
      const std::vector<double> weights = exponentials(logits, std::ranges::max(logits));
      const double* weight = weights.data();
      const double total =
          sum(std::ssize(weights), [&](int64_t key) { return weight[key]; }, LostFrom::second);
      for (int64_t column = 0; column < width; ++column) {
        const double* v = data(2) + first_key * width + column;
        const auto term = [&](int64_t key) { return times(weight[key], v[key * width]); };
        y_.push_back(narrow(sum(seen, term, LostFrom::first) / total));
      }
    }
  }

  const Case& case_;
  const Params& params_;
  const Contract& contract_;
  Loss loss_;
  DType accumulator_ = DType::f32;
  DType operands_ = DType::f32;
  std::vector<std::vector<double>> values_;
  std::vector<double> y_;
  std::vector<double> residual_sum_;
};

}  // namespace assay
