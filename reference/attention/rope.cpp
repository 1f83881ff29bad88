// The rotary embedding whose angles the kernel computes. Their errors are counted in f32's u,
// whatever the kernel's accumulator: a narrower float holds no angle of a late token.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"
#include "reference/attention/rotation.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"

namespace assay {
namespace {

constexpr size_t positions_input = 1;
constexpr size_t factors_input = 2;

double quotient_error(const Arithmetic& in_f32) {
  return divide_error + excess_error(Function::divide, in_f32);
}

// Of base^(-pair / pairs). That is a power, an exponential of a logarithm, or the reciprocal of
// either; or else the ratio of two neighbouring frequencies, multiplied up.
double frequency_error(int64_t pair, double logarithm, const Arithmetic& in_f32) {
  if (pair == 0) return 0;  // which is 1 in every way
  constexpr double base_error = 1;
  const double power_error =
      2 * ulp::pow + excess_error(Function::pow, in_f32) + excess_error(Function::exp, in_f32);
  const double exponent_error =
      log_error + excess_error(Function::log, in_f32) + multiply_error + quotient_error(in_f32);
  // The ratio is one number for all tokens, for which a kernel can afford the C library.
  constexpr double usual_ratio_ulps = 2;
  const double ratio_error = 2 * std::max(usual_ratio_ulps, in_f32.shortcuts.ulps(Function::pow));
  const double of_steps = static_cast<double>(pair) * (ratio_error + multiply_error);
  return base_error + power_error + exponent_error * logarithm + quotient_error(in_f32) + of_steps;
}

// What a pair's angle grows by with each position, and the error that comes with each.
std::vector<Bounded> angles_per_position(const Call& call) {
  const Arithmetic in_f32{.shortcuts = call.arithmetic.shortcuts};
  const int64_t pairs = call.params.integer("dims") / 2;
  const double scale = call.params.real("position_scale");
  const bool has_factors = call.inputs.size() > factors_input;
  // A kernel may turn the angle into revolutions, or take those off it, with a rounded 2 pi.
  constexpr double reduction_error = 2;
  constexpr double position_error = 1;
  // A scale may be applied as a division by its reciprocal.
  const double scale_error = scale == 1 ? 0 : 1 + quotient_error(in_f32);
  const double factor_error = has_factors ? quotient_error(in_f32) : 0;
  const double shared_error =
      position_error + multiply_error + scale_error + factor_error + reduction_error;

  std::vector<Bounded> angles;
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const double share = static_cast<double>(pair) / static_cast<double>(pairs);
    const double logarithm = share * std::log(call.params.real("base"));
    const double factor = has_factors ? call.inputs[factors_input].real(pair) : 1;
    const double error = frequency_error(pair, logarithm, in_f32) + shared_error;
    Bounded& angle =
        angles.emplace_back(rounded(scale * std::exp(-logarithm) / factor, error, in_f32));
    angle.bound += in_f32.format.min_normal * std::max(1.0, std::abs(scale / factor));  // flushed
  }
  return angles;
}

// A sine or a cosine, whose derivative has the size `slope`, times the gain.
Bounded wave(double value, double slope, double angle_error, double own_error, double gain,
             const Arithmetic& arithmetic) {
  const double of_angle = std::min(angle_error * (slope + angle_error / 2), 1 + std::abs(value));
  const double gain_error = gain == 1 ? 0 : 1 + multiply_error;
  const double of_roundings =
      (own_error + gain_error) * arithmetic.format.unit * (std::abs(value) + of_angle);
  return scaled({value, of_angle + of_roundings}, gain);
}

Oracle rope(const Call& call) {
  const Arithmetic& arithmetic = call.arithmetic;
  const double sin_error = 2 * ulp::sin + excess_error(Function::sin, arithmetic);
  // As in the op cos, a kernel may take it from its sine.
  const double cos_error = sin_error + excess_error(Function::cos, arithmetic);
  const auto rotation_of = [=, per_position = angles_per_position(call),
                            gain = call.params.real("gain")](Token token, int64_t pair) {
    const Tensor& positions = call.inputs[positions_input];
    const double position = positions.real(token.index_in(positions.shape()));
    const double angle = position * per_position[pair].value;
    const double error = std::abs(position) * per_position[pair].bound;
    const double cos = std::cos(angle);
    const double sin = std::sin(angle);
    Rotation rotation{.cos = wave(cos, std::abs(sin), error, cos_error, gain, arithmetic),
                      .sin = wave(sin, std::abs(cos), error, sin_error, gain, arithmetic),
                      .gain = gain};
    rotation.cos.may_overflow = std::abs(angle) + error > float_format(DType::f32).max;
    return rotation;
  };
  return rotate_pairs(call, call.params.integer("dims") / 2, rotation_of);
}

void require_from(const Params& params, std::string_view name, double least) {
  require_finite(params, name);
  if (params.real(name) < least) {
    refuse("{} must be at least {}, not {}", name, least, params.real(name));
  }
}

void resolve_rope(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Params& params = signature.params;
  require_heads(x);
  require_positions(signature.inputs[positions_input], x);
  if (params.integers("dims").empty()) params.set_integers("dims", {x.shape[3]});
  require_range(params, "dims", 0, x.shape[3]);
  const int64_t dims = params.integer("dims");
  if (dims % 2 != 0) refuse("dims, which is x's last size by default, must be even, not {}", dims);
  if (signature.inputs.size() > factors_input) {
    require_dtype(signature.inputs[factors_input], "factors", {DType::f32});
    require_shape(signature.inputs[factors_input], "factors", {dims / 2});
  }
  require_from(params, "base", 1);
  require_from(params, "position_scale", 1e-9);
  require_from(params, "gain", 1e-9);
  signature.outputs = {x};
}

// The bound grows with the position, so most fills keep to the early ones.
int64_t context_length(Fill fill) {
  if (fill == Fill::uniform || fill == Fill::trend) return 4096;
  if (fill == Fill::wide) return 1 << 17;
  if (fill == Fill::extremes) return 1 << 20;
  return 32;
}

void draw_positions(Tensor& positions, const Signature&, Fill fill, Random& random) {
  fill_positions(positions, context_length(fill), fill, random);
  if (fill != Fill::extremes) return;
  // A cache that drops its first tokens turns the other keys back.
  for (int64_t index = 0; index < positions.size(); ++index) {
    if (random.one_in(3)) positions.set_integer(index, -random.integer(1, 4096));
  }
}

void draw_factors(Tensor& factors, const Signature&, Fill, Random& random) {
  refill(factors, 0.5, 8, random);
}

Cost rope_cost(const Signature& signature) {
  const Shape& x = signature.inputs[0].shape;
  const auto turned = static_cast<double>(x[0] * x[1] * x[2] * signature.params.integer("dims"));
  return {.flops = 3 * turned, .bytes = tensor_bytes(signature)};
}

}  // namespace

void add_rope_op(Catalogue& catalogue) {
  using enum Fill;
  catalogue.add({
      .name = "rope",
      .summary = "Turns pair i of each head of x[B, H, T, D] by the angle position * "
                 "position_scale * base^(-2i / dims) / factors[i]: (a, b) becomes gain * (a cos - "
                 "b sin, a sin + b cos). positions is [B, T] or [1, T].",
      .inputs = {{"x"},
                 {.name = "positions", .adjust = draw_positions},
                 {.name = "factors", .optional = true, .adjust = draw_factors}},
      .params = {pairing_param(), real_param("base", "10000", "of the frequencies"),
                 integer_param("dims", "",
                               "how many of a head's elements turn; D by default. The rest are "
                               "copied"),
                 real_param("position_scale", "1", "multiplies every position"),
                 real_param("gain", "1", "multiplies the cosines and sines, as in YaRN")},
      // The generator tries the sizes here for factors, so one of them is the number of pairs.
      .example = "rope f32:2x3x8x16 s32:2x8",
      .fills = {uniform, exact, trend, wide, extremes, special, outliers, sparse},
      .resolve = resolve_rope,
      .oracle = rope,
      .cost = rope_cost,
      .family = "rope",
      .bound =
          "The angle of pair i is within (43 + 15·ln(1/f) + 5i)·u of itself, for f = "
          "base^(−2i/dims), and that of pair 0 within 4u. That allows f from pow, from exp "
          "and log, or from i products with a ratio that is good to 2 ulp. A position_scale "
          "adds 7u, and factors 6u. Angles are f32 under any accumulator. The cosine and the "
          "sine take that error and 8u of their own, and y adds u for each product and the sum.",
      .benchmarks = {"rope {dtype}:1x32x128x128 s32:1x128",
                     "rope {dtype}:128x32x1x128 s32:128x1 pairing=adjacent"},
      .draw = draw_rope,
      .contract_words = {.functions = {Function::sin, Function::cos, Function::pow, Function::exp,
                                       Function::log, Function::divide},
                         .rounding_points = {RoundingPoint::weights, RoundingPoint::products}},
  });
}

}  // namespace assay
