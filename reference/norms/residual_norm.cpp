// The norms of x + residual, which also give that sum.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <cmath>
#include <utility>

#include "framework/tensor/float_rounding.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/norms/moments.h"
#include "reference/norms/norm_operands.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

constexpr size_t gamma_input = 2;
constexpr size_t sum_output = 1;

Bounded accumulated_sum(const Call& call, int64_t index) {
  const FloatFormat& format = call.arithmetic.format;
  const double sum = call.inputs[0].real(index) + call.inputs[1].real(index);
  if (!std::isfinite(sum)) return {sum};
  const double size = std::abs(sum);
  if (size < format.min_normal) return {sum, size};  // it may be flushed
  const bool is_exact = round_to_precision(format, size) == size;
  return {
      .value = sum, .bound = is_exact ? 0 : format.unit * size, .may_overflow = size > format.max};
}

Bounded sum_as_normalized(const Call& call, int64_t index) {
  const Bounded sum = accumulated_sum(call, index);
  return with_error(sum, rounding_error(RoundingPoint::residual, sum, call.arithmetic));
}

Oracle normalize_sums(const Call& call, Centre centre) {
  const Rows rows = trailing_axes_of(call.inputs[0].type(), call.params);
  // Where the sum has x's dtype, the declared rounding is the output's own.
  const bool sum_is_wider = call.outputs[sum_output].dtype != call.inputs[0].dtype();
  return [=, epsilon = call.params.real("epsilon"), kept = KeptRows<Moments>()](
             size_t output, int64_t index) mutable {
    if (output == sum_output) {
      return sum_is_wider ? sum_as_normalized(call, index) : accumulated_sum(call, index);
    }
    const Moments& moments = kept.at(rows, index, [&](int64_t row) {
      const auto element = [&](int64_t i) { return sum_as_normalized(call, rows.index(row, i)); };
      return moments_of_inexact(rows.length, element, centre, call.arithmetic);
    });
    const auto [gamma, beta] = weights_at(call.inputs.subspan(gamma_input), index);
    return normalized(sum_as_normalized(call, index), moments, epsilon, gamma, beta,
                      call.arithmetic);
  };
}

void resolve_residual_norm(Signature& signature) {
  resolve_norm(signature, gamma_input, resolve_axis(signature));
  const TensorType& x = signature.inputs[0];
  const TensorType& residual = signature.inputs[1];
  require_dtype(residual, "residual", {x.dtype, DType::f32});
  require_shape(residual, "residual", x.shape);
  signature.outputs.push_back(residual);
}

// The turns of a plain norm, with a residual of zeros.
Sums residual_norm_sums(const Signature& signature) {
  Sums sums = square_sums(trailing_axes_of(signature.inputs[0], signature.params));
  sums.fill = [fill_plain = sums.fill](std::span<Tensor> inputs, const Turn& turn) {
    fill_with(inputs[1], 0);
    std::swap(inputs[0], inputs[1]);
    fill_plain(inputs.subspan(1), turn);
    std::swap(inputs[0], inputs[1]);
  };
  return sums;
}

// x has the NaNs and infinities, so that about half of the rows stay without any.
void thin_residual(Tensor& residual, const Signature& signature, Fill fill, Random& random) {
  const int64_t length = trailing_axes_of(residual.type(), signature.params).length;
  thin_specials(residual, fill, static_cast<double>(length), random);
}

std::string bound_beyond(const std::string& plain_norm) {
  return "The sum is rounded once, by d. y has the bound of " + plain_norm +
         ", in which each element also moves by d, the mean by mean(d), and the deviation by the "
         "root mean square of d. The norm is of the sum before it is rounded to the output's "
         "dtype, unless the kernel declares `rounds=residual`.";
}

}  // namespace

void add_residual_norm_ops(Catalogue& catalogue) {
  using enum RoundingPoint;
  const Input residual_input{.name = "residual", .adjust = thin_residual};
  catalogue.add({
      .name = "add_layer_norm",
      .summary = "sum = x + residual, in the residual's dtype, and y = layer_norm of that.",
      .inputs = {{"x"}, residual_input, usual_gamma(), optional_beta()},
      .params = {first_axis_param(), epsilon_param()},
      .outputs = {{"y"}, {"sum"}},
      .example = "add_layer_norm f32:7x33 f32:7x33 f32:33 f32:33",
      .fills = norm_fills(),
      .resolve = resolve_residual_norm,
      .oracle = [](const Call& call) { return normalize_sums(call, Centre::mean); },
      .cost = cost_per_input(9),
      .family = "normalization",
      .bound = bound_beyond("layer_norm"),
      .benchmarks = {"add_layer_norm {dtype}:512x768 {dtype}:512x768 {dtype}:768 {dtype}:768"},
      .draw = draw_add_layer_norm,
      .contract_words = norm_words({residual, normalized, weighted}, /*accumulator=*/true),
      .sums = residual_norm_sums,
  });
  catalogue.add({
      .name = "add_rms_norm",
      .summary = "sum = x + residual, in the residual's dtype, and y = rms_norm of that.",
      .inputs = {{"x"}, residual_input, usual_gamma()},
      .params = {first_axis_param(), epsilon_param()},
      .outputs = {{"y"}, {"sum"}},
      .example = "add_rms_norm f32:7x33 f32:7x33 f32:33",
      .fills = norm_fills(),
      .resolve = resolve_residual_norm,
      .oracle = [](const Call& call) { return normalize_sums(call, Centre::zero); },
      .cost = cost_per_input(5),
      .family = "normalization",
      .bound = bound_beyond("rms_norm"),
      .benchmarks = {"add_rms_norm {dtype}:512x768 {dtype}:512x768 {dtype}:768"},
      .draw = draw_add_rms_norm,
      .contract_words = norm_words({residual, normalized}, /*accumulator=*/true),
      .sums = residual_norm_sums,
  });
}

}  // namespace assay
