// The ops that subtract a mean, divide by a deviation, then scale and shift.
#include <assay/schema.h>

#include <algorithm>

#include "framework/op/indexing.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/norms/moments.h"
#include "reference/norms/norm_operands.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

Oracle normalize_rows(const Call& call, const Rows& rows, Centre centre) {
  return [=, epsilon = call.params.real("epsilon"), kept = KeptRows<Moments>()](
             size_t, int64_t index) mutable {
    const Tensor& x = call.inputs[0];
    const Moments& moments = kept.at(rows, index, [&](int64_t row) {
      const auto element = [&](int64_t i) { return x.real(rows.index(row, i)); };
      return moments_of(rows.length, element, centre, call.arithmetic);
    });
    const auto [gamma, beta] = weights_at(call.inputs.subspan(1), index);
    return normalized({x.real(index)}, moments, epsilon, gamma, beta, call.arithmetic);
  };
}

Oracle normalize_trailing_axes(const Call& call, Centre centre) {
  return normalize_rows(call, trailing_axes_of(call.inputs[0].type(), call.params), centre);
}

Sums trailing_sums(const Signature& signature) {
  return square_sums(trailing_axes_of(signature.inputs[0], signature.params));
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
    return normalized({call.inputs[0].real(index)}, {{of_channel(3)}, {of_channel(4)}}, epsilon,
                      of_channel(1), of_channel(2), call.arithmetic);
  };
}

void resolve_trailing_axes(Signature& signature) {
  resolve_norm(signature, /*gamma=*/1, resolve_axis(signature));
}

std::function<void(Signature&)> resolve_channels(int least_rank) {
  return [least_rank](Signature& signature) {
    require_min_rank(signature.inputs[0], "x", least_rank);
    resolve_norm(signature, /*gamma=*/1, signature.inputs[0].rank() - 1);
  };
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
  catalogue.add({
      .name = "layer_norm",
      .summary = "(x - mean) / sqrt(variance + epsilon) * gamma + beta, over the axes from `axis`.",
      .inputs = {{"x"}, usual_gamma(), optional_beta()},
      .params = {first_axis_param(), epsilon_param()},
      .example = "layer_norm f32:7x33 f32:33 f32:33",
      .fills = norm_fills(),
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
      .inputs = {{"x"}, usual_gamma()},
      .params = {first_axis_param(), epsilon_param()},
      .example = "rms_norm f32:7x33 f32:33",
      .fills = norm_fills(),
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
      .inputs = {{.name = "x", .adjust = thin_instances},
                 norm_weight("gamma"),
                 norm_weight("beta")},
      .params = {epsilon_param()},
      .example = "instance_norm f32:2x5x7x3 f32:3 f32:3",
      .fills = norm_fills(),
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
                 norm_weight("gamma"),
                 norm_weight("beta"),
                 {"mean"},
                 {.name = "variance", .adjust = make_variance}},
      .params = {epsilon_param()},
      .example = "batch_norm f32:2x5x7x3 f32:3 f32:3 f32:3 f32:3",
      .fills = norm_fills(),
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
