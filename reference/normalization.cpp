// The ops that subtract a mean, divide by a deviation, then scale and shift.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/interval.h"
#include "reference/operands.h"
#include "reference/roots.h"
#include "reference/sums.h"

namespace assay {
namespace {

struct Moments {
  Bounded mean;
  Bounded variance;
};

// What deviations are measured from.
enum class Centre : uint8_t { mean, zero };

// A row's mean and variance, in two passes or by Welford's updates.
Moments moments_of(const Tensor& x, const Rows& rows, int64_t row, Centre centre,
                   const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  const auto count = static_cast<double>(rows.length);
  Sum sum(arithmetic);
  for (int64_t i = 0; i < rows.length; ++i) sum.add(x.real(rows.index(row, i)));
  const auto additions = static_cast<double>(sum.rounding_count());
  // The total, or each update, is divided.
  const double averaging_error = 2 * divide_error + excess_error(Function::divide, arithmetic);
  const double relative = (additions * add_error + averaging_error) * format.unit;
  // A turn's terms are large, so only the result may be flushed.
  const double flushed = (arithmetic.sparse ? 1 : count) * format.min_normal;
  Moments moments;
  if (centre == Centre::mean) {
    moments.mean = {.value = sum.result().value / count,
                    .bound = relative * sum.magnitude() / count + flushed,
                    .may_overflow = sum.result().may_overflow};
  }
  double squares = 0;
  for (int64_t i = 0; i < rows.length; ++i) {
    const double deviation = x.real(rows.index(row, i)) - moments.mean.value;
    squares += deviation * deviation;
  }
  // An error e in the mean adds e^2 to a two-pass variance, and up to 2 e sigma to Welford's. That
  // is first order in mean/sigma; E[x^2] - E[x]^2 is second order, and does not fit.
  const double variance = squares / count;
  const double shift = moments.mean.bound;
  const double of_mean = shift * (shift + 2 * std::sqrt(variance));
  // A turn's zeros each add the square of a small mean, which may be lost or rounded up.
  const double of_zeros = additions < count ? 3 * moments.mean.value * moments.mean.value : 0;
  const double bound = relative * variance + of_mean + of_zeros;
  moments.variance = {
      .value = variance,
      .bound = bound + flushed,
      .may_overflow = std::isfinite(squares) && 2 * (variance + bound) * count > format.max};
  return moments;
}

// Adds the roundings that a kernel declares before gamma and before beta.
Bounded with_declared_roundings(Bounded y, double gamma, double beta,
                                const Arithmetic& arithmetic) {
  const Bounded weighted{y.value - beta, y.bound};
  if (gamma != 0) {
    const Bounded unweighted = scaled(weighted, 1 / std::abs(gamma));
    const Bounded error = rounding_error(RoundingPoint::normalized, unweighted, arithmetic);
    y = with_error(y, scaled(error, std::abs(gamma)));
  }
  return with_error(y,
                    rounding_error(RoundingPoint::weighted, {weighted.value, y.bound}, arithmetic));
}

// (x - mean) / sqrt(variance + epsilon) * gamma + beta.
Bounded normalized(double x, const Moments& moments, double epsilon, double gamma, double beta,
                   const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  const auto& [mean, variance] = moments;
  const double scale = gamma / std::sqrt(variance.value + epsilon);
  const double value = (x - mean.value) * scale + beta;
  // A sum that overflows, or a divisor that may be 0, leaves any result possible.
  const double least = std::max(lowest(variance), std::min(variance.value, 0.0)) + epsilon;
  const bool may_vanish = least >= 0 && least < format.min_normal;
  if (mean.may_overflow || variance.may_overflow || may_vanish) {
    return {.value = value, .ignored = true};
  }
  if (std::isnan(value)) return {value};
  if (std::isinf(value) || std::isinf(variance.value)) {
    return {.value = value, .may_overflow = !std::isfinite(scale) || std::isinf(variance.value)};
  }
  const double largest_scale = std::abs(gamma) / std::sqrt(least);
  // The scale may be folded: x * scale + (beta - mean * scale). So its roundings (epsilon, the
  // root, the division and the products) count against x and the mean, not their difference.
  const double roundings = 2 * ulp::sqrt + 2 * ulp::divide + 5;
  const double size = std::abs(x) + std::abs(mean.value);
  const double magnitude = size * largest_scale + std::abs(beta);
  const double of_variance = std::abs(x - mean.value) * (largest_scale - std::abs(scale));
  const double of_mean_and_scale = (mean.bound + roundings * format.unit * size) * largest_scale;
  const double of_beta = 2 * format.unit * std::abs(beta);
  const double flushed = format.min_normal * (2 + size + largest_scale + 1 / std::sqrt(least));
  Bounded y{.value = value,
            .bound = of_variance + of_mean_and_scale + of_beta + flushed,
            .may_overflow = 2 * std::max({magnitude, size, largest_scale}) > format.max};
  if (!arithmetic.shortcuts.any) return y;
  // An approximate scale is the same for x and the mean, folded or not.
  y.bound += root_excess(arithmetic) * format.unit * std::abs(x - mean.value) * largest_scale;
  return with_declared_roundings(y, gamma, beta, arithmetic);
}

// Rows are normalized one by one. gamma and beta repeat with the period of their size.
Oracle normalize_rows(const Call& call, const Rows& rows, Centre centre) {
  return [=, epsilon = call.params.real("epsilon"), kept = KeptRows<Moments>()](
             size_t, int64_t index) mutable {
    const Tensor& x = call.inputs[0];
    const Moments& moments = kept.at(rows, index, [&](int64_t row) {
      return moments_of(x, rows, row, centre, call.arithmetic);
    });
    const int64_t weight = index % call.inputs[1].size();
    const double beta = call.inputs.size() > 2 ? call.inputs[2].real(weight) : 0;
    return normalized(x.real(index), moments, epsilon, call.inputs[1].real(weight), beta,
                      call.arithmetic);
  };
}

Rows trailing_axes_of(const TensorType& x, const TensorType& gamma) {
  const int64_t length = std::max<int64_t>(gamma.size(), 1);
  return {{x.size() / length, length}, 1};
}

Oracle normalize_trailing_axes(const Call& call, Centre centre) {
  return normalize_rows(call, trailing_axes_of(call.inputs[0].type(), call.inputs[1].type()),
                        centre);
}

Sums trailing_sums(const Signature& signature) {
  return square_sums(trailing_axes_of(signature.inputs[0], signature.inputs[1]));
}

Rows instances_of(const Shape& shape) {
  const int64_t positions = element_count(std::span(shape).subspan(1, shape.size() - 2));
  return {{shape.front(), positions, shape.back()}, 1};
}

Oracle instance_norm(const Call& call) {
  return normalize_rows(call, instances_of(call.inputs[0].shape()), Centre::mean);
}

BlockOracle instance_norm_blocks(const Call& call) {
  return in_whole_rows(instances_of(call.inputs[0].shape()), [=] { return instance_norm(call); });
}

Oracle batch_norm(const Call& call) {
  return [call, epsilon = call.params.real("epsilon")](size_t, int64_t index) {
    const auto of_channel = [&](size_t input) {
      return call.inputs[input].real(index % call.inputs[input].size());
    };
    return normalized(call.inputs[0].real(index), {{of_channel(3)}, {of_channel(4)}}, epsilon,
                      of_channel(1), of_channel(2), call.arithmetic);
  };
}

// Every input after x has the shape of x's axes from `first_axis` on.
void resolve_weights(Signature& signature, int first_axis) {
  const char* const names[] = {"x", "gamma", "beta", "mean", "variance"};
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", float_dtypes);
  for (size_t i = 1; i < signature.inputs.size(); ++i) {
    require_dtype(signature.inputs[i], names[i], {x.dtype, DType::f32});
    require_shape(signature.inputs[i], names[i], {x.shape.begin() + first_axis, x.shape.end()});
  }
  require_finite(signature.params, "epsilon");
  if (signature.params.real("epsilon") < 0) refuse("epsilon must not be negative");
  signature.outputs.push_back(fitted(x, x.shape));
}

void resolve_trailing_axes(Signature& signature) {
  resolve_weights(signature, resolve_axis(signature));
}

std::function<void(Signature&)> resolve_channels(int least_rank) {
  return [least_rank](Signature& signature) {
    require_min_rank(signature.inputs[0], "x", least_rank);
    resolve_weights(signature, signature.inputs[0].rank() - 1);
  };
}

// Patterns stress x. A gamma or beta that followed them would hide what they do to it.
Input weight(std::string name) {
  return {.name = std::move(name),
          .adjust = [](Tensor& tensor, const Signature&, Fill, Random& random) {
            refill(tensor, -2, 2, random);
          }};
}

Input optional_weight(std::string name) {
  Input input = weight(std::move(name));
  input.optional = true;
  return input;
}

ContractWords norm_words(std::vector<RoundingPoint> rounding_points, bool accumulator) {
  return {.functions = {root_functions.begin(), root_functions.end()},
          .rounding_points = std::move(rounding_points),
          .accumulator = accumulator};
}

void thin_instances(Tensor& x, const Signature&, Fill fill, Random& random) {
  const int64_t positions = x.size() / std::max<int64_t>(x.shape().front() * x.shape().back(), 1);
  thin_specials(x, fill, static_cast<double>(positions), random);
}

void make_variance(Tensor& variance, const Signature&, Fill fill, Random& random) {
  // A tiny variance leaves epsilon to decide the result, and is 0 in one channel.
  if (fill != Fill::tiny) return refill(variance, 0.0625, 4, random);
  refill(variance, 0, 0x1p-13, random);
  if (variance.size() > 1) variance.set_real(random.integer(0, variance.size() - 1), 0);
}

}  // namespace

void add_normalization_ops(Catalogue& catalogue) {
  const std::string scaling =
      "16u·(|x| + |mean|)·|s| + 2u·|beta| for s = gamma / sqrt(variance + epsilon), which may be "
      "folded: x·s + (beta − mean·s).";
  const std::string unbounded =
      " A row whose sum of squares could overflow, or whose divisor could be 0, is not compared.";
  const std::string centred_bound =
      "With σ the row's deviation, the mean is within e = (K + 12)·u·mean(|x|), and the variance "
      "within (K + 12)·u·σ² + 2eσ + e². That allows two passes, or Welford's updates; mean(x²) − "
      "mean(x)² errs by u·mean², and fails under the fill offset. Then " +
      scaling + unbounded;
  const std::vector both_points{RoundingPoint::normalized, RoundingPoint::weighted};
  const Param axis = integer_param("axis", "-1", "the first normalized axis");
  const Param epsilon = real_param("epsilon", "1e-5", "added to the variance");
  const std::vector<Fill> fills = {Fill::uniform,  Fill::offset,   Fill::tiny,
                                   Fill::wide,     Fill::special,  Fill::trend,
                                   Fill::outliers, Fill::dominant, Fill::sparse};
  catalogue.add({
      .name = "layer_norm",
      .summary = "(x - mean) / sqrt(variance + epsilon) * gamma + beta, over the axes from `axis`.",
      .inputs = {{"x"}, weight("gamma"), optional_weight("beta")},
      .params = {axis, epsilon},
      .example = "layer_norm f32:7x33 f32:33 f32:33",
      .fills = fills,
      .resolve = resolve_trailing_axes,
      .oracle = [](const Call& call) { return normalize_trailing_axes(call, Centre::mean); },
      .cost = cost_per_input(8),
      .family = "normalization",
      .bound = centred_bound,
      .benchmarks = {"layer_norm {dtype}:512x768 {dtype}:768 {dtype}:768"},
      .draw = draw_layer_norm,
      .contract_words = norm_words(both_points, /*accumulator=*/true),
      .sums = trailing_sums,
  });
  catalogue.add({
      .name = "rms_norm",
      .summary = "x / sqrt(mean(x^2) + epsilon) * gamma, over the axes from `axis`.",
      .inputs = {{"x"}, weight("gamma")},
      .params = {axis, epsilon},
      .example = "rms_norm f32:7x33 f32:33",
      .fills = fills,
      .resolve = resolve_trailing_axes,
      .oracle = [](const Call& call) { return normalize_trailing_axes(call, Centre::zero); },
      .cost = cost_per_input(4),
      .family = "normalization",
      .bound = "The mean square, a sum of one sign, is within (K + 12)·u, relatively. Then 16u·|y| "
               "for the root, the division and the products." +
               unbounded,
      .benchmarks = {"rms_norm {dtype}:512x768 {dtype}:768"},
      .draw = draw_rms_norm,
      .contract_words = norm_words({RoundingPoint::normalized}, /*accumulator=*/true),
      .sums = trailing_sums,
  });
  catalogue.add({
      .name = "instance_norm",
      .summary = "Normalizes each channel of each image of x[N, ..., C], then scales and shifts.",
      .inputs = {{.name = "x", .adjust = thin_instances}, weight("gamma"), weight("beta")},
      .params = {epsilon},
      .example = "instance_norm f32:2x5x7x3 f32:3 f32:3",
      .fills = fills,
      .resolve = resolve_channels(3),
      .oracle = instance_norm,
      .cost = cost_per_input(8),
      .family = "normalization",
      .bound = centred_bound,
      .benchmarks = {"instance_norm {dtype}:1x56x56x128 {dtype}:128 {dtype}:128"},
      .block_oracle = instance_norm_blocks,
      .draw = draw_instance_norm,
      .contract_words = norm_words(both_points, /*accumulator=*/true),
      .sums =
          [](const Signature& signature) {
            return square_sums(instances_of(signature.inputs[0].shape));
          },
  });
  catalogue.add({
      .name = "batch_norm",
      .summary = "Normalizes x[..., C] with each channel's given mean and variance.",
      .inputs = {{"x"},
                 weight("gamma"),
                 weight("beta"),
                 {"mean"},
                 {.name = "variance", .adjust = make_variance}},
      .params = {epsilon},
      .example = "batch_norm f32:2x5x7x3 f32:3 f32:3 f32:3 f32:3",
      .fills = fills,
      .resolve = resolve_channels(1),
      .oracle = batch_norm,
      .cost = cost_per_input(2),
      .family = "normalization",
      .bound = scaling + " A channel whose divisor could be 0 is not compared.",
      .benchmarks =
          {"batch_norm {dtype}:1x56x56x128 {dtype}:128 {dtype}:128 {dtype}:128 {dtype}:128"},
      .draw = draw_batch_norm,
      .contract_words = norm_words(both_points, /*accumulator=*/false),
  });
}

}  // namespace assay
