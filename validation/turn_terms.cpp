#include "validation/turn_terms.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "datasets/confinement.h"
#include "reference/products/winograd.h"
#include "validation/contract.h"

namespace assay {
namespace {

// The errors that a contract allows.
struct Errors {
  Errors(const Case& fitted, const Contract& contract)
      : arithmetic(arithmetic_under(contract, fitted)),
        output(float_format(fitted.signature.outputs[0].dtype)),
        ulps(contract.limit("ulp", case_dtype(fitted))),
        absolute(contract.limit("abs", case_dtype(fitted))),
        sum_unit(arithmetic.format.unit),
        largest(
            std::min({output.max, arithmetic.format.max, float_format(case_dtype(fitted)).max})) {
    const Shortcuts& shortcuts = arithmetic.shortcuts;
    if (std::ranges::count(shortcuts.rounding_points, true) > 0) {
      rounding_unit = float_format(shortcuts.rounded_dtype).unit;
    }
    if (shortcuts.rounds(RoundingPoint::partials)) sum_unit = std::max(sum_unit, rounding_unit);
    if (shortcuts.operands) largest = std::min(largest, shortcuts.operands->max);
  }

  Arithmetic arithmetic;
  FloatFormat output;
  double ulps;
  double absolute;
  double sum_unit;           // of each addition
  double largest;            // that overflows nowhere
  double rounding_unit = 0;  // of the declared roundings
};

ValueRange domain_of_input(const Case& fitted, const Contract& contract, size_t input) {
  const ValueRange* domain = contract.domain_of(*fitted.op, input);
  return domain ? storable_domain(*domain, fitted.signature.inputs[input]) : ValueRange{};
}

// What a contract's domains make of a turn's values.
struct TurnValues {
  TurnValues(const Case& fitted, const Contract& contract)
      : domain(domain_of_input(fitted, contract, 0)), absent(std::abs(stand_in_for(0, domain))) {
    const auto sizes_of_signs = [&](size_t input) {
      const ValueRange of_input = domain_of_input(fitted, contract, input);
      const double of_plus = std::abs(stand_in_for(1, of_input));
      const double of_minus = std::abs(stand_in_for(-1, of_input));
      return ValueRange{std::min(of_plus, of_minus), std::max(of_plus, of_minus)};
    };
    if (fitted.signature.inputs.size() > 1) weights = sizes_of_signs(1);
    if (fitted.signature.inputs.size() > 2) biases = sizes_of_signs(2);
  }

  ValueRange domain;  // of the terms
  double absent;      // the size of a term that should be 0
  ValueRange weights{1, 1};
  ValueRange biases{0, 0};
};

double power_of_two_below(double value) { return std::ldexp(1, std::ilogb(value)); }

// A term must outweigh the contract's `abs`, what may be flushed, and the terms that are not 0.
double wanted_size(const Sums& sums, const Errors& errors, const TurnValues& values) {
  // The squares of a few such terms fit, and stay clear of the subnormals in a mean.
  if (sums.gain == 0) return errors.largest > 0x1p32 ? 1024 : 16;
  constexpr double flushed_terms = 16;
  const double flushed =
      errors.output.min_normal + flushed_terms * errors.arithmetic.format.min_normal;
  const double unseen = 2 * (errors.absolute + errors.arithmetic.slack * flushed);
  const double least = std::max({std::max(unseen / sums.gain, 1.0) / values.weights.low,
                                 values.absent * static_cast<double>(sums.terms)});
  double size = 1;
  while (size < least && 8 * size < errors.largest) size *= 2;
  return size;
}

double size_within(double wanted, const ValueRange& domain) {
  const bool has_room_above = domain.high >= std::min(wanted, -domain.low);
  const double room = has_room_above ? domain.high : -domain.low;
  const double size = room > 0 ? power_of_two_below(std::min(wanted, room)) : wanted;
  return has_room_above ? size : -size;
}

bool stays_exact(const Sums& sums, const Errors& errors, const TurnValues& values, double size) {
  const auto is_whole = [](double value) { return value == std::rint(value); };
  const bool has_whole_terms =
      values.absent == 0 && is_whole(size) && is_whole(stand_in_for(2 * size, values.domain)) &&
      values.weights == ValueRange{1, 1} && is_whole(values.biases.low) && values.biases.high <= 1;
  return sums.roundings == 0 && errors.arithmetic.exact_sums &&
         errors.arithmetic.shortcuts.winograd_side == 0 && has_whole_terms;
}

// Every partial sum, with a bias, is then an integer that no rounding changes.
double exact_terms(const Errors& errors, double size) {
  const double unit = std::max({errors.sum_unit, errors.rounding_unit, errors.output.unit});
  const double fitting = (1 / unit - 1) / (2 * size);
  return errors.ulps > 0 ? std::min(fitting, 1 / (8 * errors.ulps * errors.output.unit)) : fitting;
}

// The relative error of an output is within fixed + n * per_term, for a sum of n terms.
struct RelativeError {
  double fixed;
  double per_term;
};

RelativeError relative_error(const Sums& sums, const Errors& errors, const TurnValues& values) {
  const Arithmetic& arithmetic = errors.arithmetic;
  const Shortcuts& shortcuts = arithmetic.shortcuts;
  double of_functions = 0;
  for (size_t i = 0; i < function_count; ++i) {
    of_functions += excess_error(static_cast<Function>(i), arithmetic) * arithmetic.format.unit;
  }
  constexpr double uses_of_a_function = 24;  // by an online softmax
  const double cut_unit = shortcuts.operands ? shortcuts.operands->unit : 0;
  double roundings = sums.roundings + (values.absent > 0 ? static_cast<double>(sums.terms) : 0);
  double magnification = 1;
  if (shortcuts.winograd_side > 0) {
    roundings += winograd_roundings;
    magnification = shortcuts.winograd_side == 2 ? 8 : 256;
  }
  const double of_roundings = roundings * errors.sum_unit + 2 * errors.rounding_unit + 6 * cut_unit;
  const double derived =
      magnification * of_roundings + uses_of_a_function * of_functions + 4 * errors.output.unit;
  const double of_ulps = 2 * errors.ulps * errors.output.unit;
  const double per_term = arithmetic.slack * magnification * errors.sum_unit;
  if (sums.gain > 0) return {.fixed = arithmetic.slack * derived + of_ulps, .per_term = per_term};
  // Where the terms' size is divided out there may be two sums, and an output may be 1/n or log n.
  return {.fixed = arithmetic.slack * derived + 2 * of_ulps,
          .per_term = 2 * per_term + errors.absolute};
}

// Losing one of n terms moves an output by 1/2n of itself or more. The bound is kept to half that.
double inexact_terms(const Sums& sums, const Errors& errors, const TurnValues& values,
                     double size) {
  const auto [fixed, per_term] = relative_error(sums, errors, values);
  // n * (fixed + n * per_term) = 1/4
  const double showing = 0.5 / (fixed + std::sqrt(fixed * fixed + per_term));
  const auto terms = static_cast<double>(sums.terms);
  const double of_absent = terms * values.absent / (2 * size);
  if (sums.gain == 0) {
    // Terms of one sign have a mean, whose square each 0 adds to a variance.
    const bool has_one_sign = values.domain.low > -size || values.domain.high < size;
    return std::min(showing - of_absent, has_one_sign ? std::sqrt(terms) / 4 + 1 : terms);
  }
  const double least_product = size * values.weights.low;
  const double of_bias = values.biases.high / (2 * least_product);
  return showing * values.weights.low / values.weights.high - of_absent - of_bias;
}

// A kernel may scale each term and flush it. Less than 1 if even a lone term is too small to show.
double unflushed_terms(const Sums& sums, const Errors& errors, double least_product) {
  if (sums.gain == 0) return HUGE_VAL;
  const double seen = least_product * sums.gain - errors.absolute - errors.output.min_normal;
  if (sums.gain >= 1) return seen > 0 ? HUGE_VAL : 0;
  return seen / (2 * errors.arithmetic.slack * errors.arithmetic.format.min_normal);
}

}  // namespace

double stand_in_for(double value, const ValueRange& domain) {
  const bool lacks_its_sign = value > 0 ? domain.high <= 0 : domain.low >= 0;
  return std::clamp(lacks_its_sign && value != 0 ? -value : value, domain.low, domain.high);
}

TurnTerms choose_turn_terms(const Case& fitted, const Contract& contract, const Sums& sums) {
  const Errors errors(fitted, contract);
  const TurnValues values(fitted, contract);
  const bool has_only_zeros = values.domain == ValueRange{0, 0} || values.weights.low == 0;
  if (has_only_zeros) return {.at_once = sums.terms};

  const double signed_size = size_within(wanted_size(sums, errors, values), values.domain);
  const double size = std::abs(signed_size);
  const double showing = stays_exact(sums, errors, values, signed_size)
                             ? exact_terms(errors, size)
                             : inexact_terms(sums, errors, values, size);
  const double in_range = errors.largest / (4 * size * values.weights.high);
  const double unflushed = unflushed_terms(sums, errors, size * values.weights.low);
  const double at_once = std::clamp(std::min({showing, in_range, unflushed}), 1.0, 0x1p40);
  return {.size = signed_size,
          .at_once = static_cast<int64_t>(at_once),
          .can_show = unflushed >= 1 && (values.absent == 0 || showing >= 1)};
}

}  // namespace assay
