// The ops that divide by a power of a sum of squares.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/interval.h"
#include "reference/norms/roots.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// The sum of the squares of x at `count` indices a `step` apart.
Bounded sum_of_squares(const Call& call, int64_t first, int64_t count, int64_t step) {
  Sum sum(call.arithmetic);
  for (int64_t i = 0; i < count; ++i) {
    const double x = call.inputs[0].real(first + i * step);
    sum.add(x * x);
  }
  return sum.result();
}

// x / divisor(squares), for a rising function whose evaluation takes so many roundings.
template <typename Divisor>
Bounded quotient(const Call& call, double x, const Bounded& squares, double roundings,
                 Divisor divisor) {
  const FloatFormat& format = call.arithmetic.format;
  const double value = x / divisor(squares.value);
  if (std::isnan(squares.value)) return {value};
  // A reciprocal by Newton's method turns an infinity into NaN.
  if (std::isinf(squares.value)) return {.value = value, .may_overflow = true};
  const double least = divisor(std::max(lowest(squares), 0.0));
  const double greatest = divisor(highest(squares));
  const bool may_leave_range = least < format.min_normal || greatest * format.min_normal > 1;
  if (squares.may_overflow || may_leave_range) {
    return {.value = value, .ignored = true};
  }
  const double largest = std::abs(x) / least;
  const double spread = std::max(largest - std::abs(value), std::abs(value - x / greatest));
  const double quotient_error = roundings + 2 * ulp::divide + multiply_error;
  return {value, spread + quotient_error * format.unit * largest};
}

void resolve_like_input(Signature& signature, std::initializer_list<const char*> non_negative) {
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", real_dtypes);
  require_min_rank(x, "x", 1);
  for (const char* name : non_negative) {
    require_finite(signature.params, name);
    if (signature.params.real(name) < 0) refuse("{} must not be negative", name);
  }
  signature.outputs.push_back(fitted(x, x.shape));
}

Rows rows_of(const Call& call) {
  return {call.inputs[0].shape(), static_cast<int>(call.params.integer("axis"))};
}

Oracle l2_normalize(const Call& call) {
  const Rows rows = rows_of(call);
  return [=, epsilon = call.params.real("epsilon"), kept = KeptRows<Bounded>()](
             size_t, int64_t index) mutable {
    const Bounded& squares = kept.at(rows, index, [&](int64_t row) {
      return sum_of_squares(call, rows.index(row, 0), rows.length, rows.inner);
    });
    // The root, epsilon, and dequantizing x.
    const double divisor_error = 2 * ulp::sqrt + 3 + root_excess(call.arithmetic);
    return quotient(call, call.inputs[0].real(index), squares, divisor_error,
                    [&](double sum) { return std::max(std::sqrt(sum), epsilon); });
  };
}

BlockOracle l2_normalize_blocks(const Call& call) {
  return in_whole_rows(rows_of(call), [=] { return l2_normalize(call); });
}

Oracle lrn(const Call& call) {
  const int64_t channels = call.inputs[0].shape().back();
  const int64_t size = call.params.integer("size");
  const double alpha = call.params.real("alpha") / static_cast<double>(size);
  const double beta = call.params.real("beta");
  const double bias = call.params.real("bias");
  const double of_log = excess_error(Function::log, call.arithmetic);
  double of_functions = 0;
  for (const Function function : {Function::pow, Function::exp, Function::divide}) {
    of_functions += excess_error(function, call.arithmetic);
  }
  return [=](size_t, int64_t index) {
    const int64_t channel = index % channels;
    const int64_t before = std::min((size - 1) / 2, channel);
    const int64_t after = std::min(size / 2, channels - 1 - channel);
    const Bounded squares = sum_of_squares(call, index - before, before + 1 + after, 1);
    // The power multiplies the base's relative error by beta. As exp(beta * log(base)) it also
    // turns the logarithm's absolute error into a relative one.
    const double base = bias + alpha * squares.value;
    const double of_base = 2 * ulp::divide + 5;
    const double of_logarithm = (log_error + of_log + multiply_error) * std::abs(std::log(base));
    const double power_error = 2 * ulp::pow + of_functions + beta * (of_base + of_logarithm);
    Bounded y = quotient(call, call.inputs[0].real(index), squares, power_error,
                         [&](double sum) { return std::pow(bias + alpha * sum, beta); });
    const FloatFormat& format = call.arithmetic.format;
    const bool base_overflows = std::isfinite(base) && base > format.max;
    if (base < format.min_normal || base_overflows) y.ignored = true;
    return y;
  };
}

Sums l2_sums(const Signature& signature) {
  return square_sums(
      {signature.inputs[0].shape, static_cast<int>(signature.params.integer("axis"))});
}

Sums lrn_sums(const Signature& signature) {
  const TensorType& x = signature.inputs[0];
  const Params& params = signature.params;
  const Rows pixels(x.shape, x.rank() - 1);
  const int64_t size = params.integer("size");
  const int64_t window = std::min(size, pixels.length);
  // Squares matter only if they outweigh the bias.
  const double wanted = 2 * std::sqrt(params.real("bias") * size / params.real("alpha"));
  // An output of 0 would not show what is lost beside it. So up to 8 channels of a window, the
  // middle one among them, are small rather than 0.
  const int64_t spacing = (window + 7) / 8;
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    const double largest = 8 * std::abs(turn.size);  // the arithmetic holds a few such squares
    const double value = std::ceil(std::fmax(std::fmin(wanted, largest), 1));
    fill_with(inputs[0], 0);
    for (int64_t pixel = 0; pixel < pixels.count(); ++pixel) {
      for (int64_t channel = 0; channel < pixels.length; ++channel) {
        const int64_t index = pixels.index(pixel, channel);
        if (turn.has(pixel, channel % size)) {
          inputs[0].set_real(index, value);
        } else if ((channel - (pixels.length - 1) / 2) % spacing == 0) {
          inputs[0].set_real(index, value / 8);
        }
      }
    }
  };
  constexpr double of_the_power = 128;
  return {
      .terms = window, .rows = pixels.count(), .roundings = of_the_power, .gain = 0, .fill = fill};
}

}  // namespace

void add_norm_division_ops(Catalogue& catalogue) {
  const std::string unbounded =
      " An element whose sum of squares could overflow, or whose divisor could be 0, is not "
      "compared.";
  catalogue.add({
      .name = "l2_normalize",
      .summary = "x / max(sqrt(sum(x^2)), epsilon) along an axis.",
      .inputs = {{"x"}},
      .params = {integer_param("axis", "-1", "the axis that gets unit length"),
                 real_param("epsilon", "1e-12", "the least divisor")},
      .example = "l2_normalize f32:7x33",
      .fills = {Fill::uniform, Fill::offset, Fill::tiny, Fill::special, Fill::trend, Fill::outliers,
                Fill::dominant, Fill::sparse},
      .resolve =
          [](Signature& signature) {
            resolve_axis(signature);
            resolve_like_input(signature, {"epsilon"});
          },
      .oracle = l2_normalize,
      .cost = cost_per_input(3),
      .family = "normalization",
      .bound = "(K/2 + 15)·u·|y|, for the sum, the root and the division." + unbounded,
      .benchmarks = {"l2_normalize {dtype}:512x768"},
      .block_oracle = l2_normalize_blocks,
      .draw = draw_l2_normalize,
      .contract_words = {.functions = {root_functions.begin(), root_functions.end()},
                         .accumulator = true},
      .sums = l2_sums,
  });
  catalogue.add({
      .name = "lrn",
      .summary = "x / (bias + alpha / size * sum(x^2))^beta, over nearby channels of x[..., C].",
      .inputs = {{"x"}},
      .params = {integer_param("size", required, "channels summed; an even size has more after"),
                 real_param("alpha", "1e-4", "scales the mean square"),
                 real_param("beta", "0.75", "the exponent"),
                 real_param("bias", "1", "added to the scaled mean square")},
      .example = "lrn f32:1x5x7x9 size=5 alpha=2",
      .fills = {Fill::uniform, Fill::wide, Fill::special, Fill::trend, Fill::outliers,
                Fill::dominant, Fill::sparse},
      .resolve =
          [](Signature& signature) {
            require_range(signature.params, "size", 1, int64_t{1} << 24);
            resolve_like_input(signature, {"alpha", "beta", "bias"});
          },
      .oracle = lrn,
      .cost =
          [](const Signature& signature) {
            const int64_t terms =
                std::min(signature.params.integer("size"), signature.inputs[0].shape.back());
            Cost cost = cost_per_input(2 * static_cast<double>(terms) + 4)(signature);
            // Neighbouring windows can share their squares and partial sums.
            cost.avoidable_flops = cost.flops - cost_per_input(6)(signature).flops;
            return cost;
          },
      .family = "normalization",
      .bound = "(38 + beta·(K + 10 + 9·|ln base|))·u·|y|, where base is what beta raises. That "
               "allows pow, or exp(beta·log(base))." +
               unbounded,
      .benchmarks = {"lrn {dtype}:1x28x28x192 size=5"},
      .draw = draw_lrn,
      .contract_words = {.functions = {Function::pow, Function::exp, Function::log,
                                       Function::divide},
                         .accumulator = true},
      .sums = lrn_sums,
  });
}

}  // namespace assay
