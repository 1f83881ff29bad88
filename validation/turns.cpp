#include "validation/turns.h"

#include <assay/rounding.h>

#include <algorithm>
#include <cmath>

#include "datasets/confinement.h"
#include "datasets/patterns.h"
#include "validation/contract.h"

namespace assay {
namespace {

int64_t parts_of(int64_t size, int64_t part) { return (size + part - 1) / part; }

bool gets_turns(const Case& fitted, const Contract& contract) {
  const DType dtype = case_dtype(fitted);
  const bool sums_floats = fitted.op->sums && float_dtypes.contains(dtype) &&
                           is_float(fitted.signature.outputs[0].dtype);
  if (!sums_floats || has_given_values(fitted) || fitted.signature.outputs[0].size() == 0) {
    return false;
  }
  const bool narrows = contract.narrow_accumulator && dtype != DType::f32;
  return narrows || !contract.limits.empty() || !contract.choices.empty();
}

// What decides how many terms a sum can have with one of them still showing.
struct Errors {
  Errors(const Case& fitted, const Contract& contract)
      : arithmetic(arithmetic_under(contract, fitted)),
        output(float_format(fitted.signature.outputs[0].dtype)),
        ulps(contract.limit("ulp", case_dtype(fitted))),
        absolute(contract.limit("abs", case_dtype(fitted))),
        sum_unit(arithmetic.format.unit) {
    const Shortcuts& shortcuts = arithmetic.shortcuts;
    if (std::ranges::count(shortcuts.rounding_points, true) > 0) {
      rounding_unit = float_format(shortcuts.rounded_dtype).unit;
    }
    if (shortcuts.rounds(RoundingPoint::partials)) sum_unit = std::max(sum_unit, rounding_unit);
  }

  Arithmetic arithmetic;
  FloatFormat output;
  double ulps;
  double absolute;
  double sum_unit;           // of each addition
  double rounding_unit = 0;  // of the declared roundings
};

// Terms that an op scales down, or squares, must stay clear of f16's subnormals. All must outweigh
// the contract's `abs`.
double term_size(const Sums& sums, const Errors& errors) {
  double size = sums.gain < 1 ? 16 : 1;
  const double largest = std::min(errors.output.max, errors.arithmetic.format.max) / 256;
  while (sums.gain > 0 && size * sums.gain < 4 * errors.absolute && size < largest) size *= 2;
  return size;
}

// Every partial sum, with a bias, is then an integer that no rounding changes.
double exact_terms(const Errors& errors, double size) {
  const double unit = std::max({errors.sum_unit, errors.rounding_unit, errors.output.unit});
  const double fitting = (1 / unit - 1) / (2 * size);
  return errors.ulps > 0 ? std::min(fitting, 1 / (8 * errors.ulps * errors.output.unit)) : fitting;
}

// Losing one of n terms moves an output by 1/2n of itself or more. The bound is kept to half that.
double inexact_terms(const Sums& sums, const Errors& errors) {
  const Shortcuts& shortcuts = errors.arithmetic.shortcuts;
  double of_functions = 0;
  for (size_t i = 0; i < function_count; ++i) {
    of_functions += excess_error(static_cast<Function>(i), errors.arithmetic);
  }
  constexpr double uses_of_a_function = 24;  // by an online softmax
  const double cut_unit = shortcuts.operands ? shortcuts.operands->unit : 0;
  double roundings = sums.roundings;
  double magnification = errors.arithmetic.slack;
  if (shortcuts.winograd_side > 0) {
    roundings += 26;
    magnification *= shortcuts.winograd_side == 2 ? 8 : 256;
  }
  const double fixed =
      magnification * (roundings * errors.sum_unit + 2 * errors.rounding_unit + 6 * cut_unit) +
      (4 + 2 * errors.ulps) * errors.output.unit +
      uses_of_a_function * of_functions * errors.arithmetic.format.unit;
  const double per_term = magnification * errors.sum_unit + (sums.gain == 0 ? errors.absolute : 0);
  // n * (fixed + n * per_term) = 1/4
  return 0.5 / (fixed + std::sqrt(fixed * fixed + per_term));
}

bool stays_exact(const Sums& sums, const Errors& errors, const Contract& contract, double size) {
  const auto holds_the_terms = [&](const auto& entry) {
    return entry.second.contains(0) && entry.second.contains(2 * size);
  };
  return sums.roundings == 0 && errors.arithmetic.exact_sums &&
         errors.arithmetic.shortcuts.winograd_side == 0 &&
         std::ranges::all_of(contract.domains, holds_the_terms);
}

// An estimate, so that every machine gives a case the same turns.
double seconds_of_a_turn(const Case& fitted, Pace pace) {
  const Cost cost = case_cost(fitted);
  double per_operation = cost.suits_matrix_units ? 0.3e-9 : 8e-9;
  if (pace != Pace::native) per_operation += 10e-9;
  return 1e-4 + 5e-9 * cost.bytes + per_operation * cost.flops;
}

}  // namespace

Turns::Turns(const Case& fitted, const Contract& contract, uint64_t seed, Pace pace)
    : case_(fitted), contract_(contract) {
  const Fill fill = fitted.fill.value_or(fitted.op->fills.front());
  seed_ = Random(fitted.seed.value_or(seed)).bits() + static_cast<uint64_t>(fill);
  if (!gets_turns(fitted, contract)) return;
  sums_ = fitted.op->sums(fitted.signature);
  if (sums_.terms == 0 || sums_.rows == 0) return;

  const Errors errors(fitted, contract);
  size_ = term_size(sums_, errors);
  const double showing = stays_exact(sums_, errors, contract, size_) ? exact_terms(errors, size_)
                                                                     : inexact_terms(sums_, errors);
  const double in_range = std::min(errors.output.max, errors.arithmetic.format.max) / (4 * size_);
  terms_at_once_ = static_cast<int64_t>(std::clamp(std::min(showing, in_range), 1.0, 0x1p40));
  stretches_ = parts_of(sums_.terms, terms_at_once_);

  // Turns do not depend on the fill, so only the cases of two fills spend much time on them.
  is_thorough_ =
      pace != Pace::sanitized && (fill == fitted.op->fills.front() || fill == Fill::exact);
  const auto within = [&](double seconds) {
    return static_cast<int64_t>(seconds / seconds_of_a_turn(fitted, pace));
  };
  const int64_t for_every_position = parts_of(stretches_, sums_.rows);
  const int64_t needed = std::min(for_every_position, within(is_thorough_ ? 30 : 0.003));
  const int64_t for_every_row = std::min(stretches_, within(is_thorough_ ? 0.02 : 0));
  count_ = pace == Pace::sanitized ? 1 : std::max({needed, for_every_row, int64_t{1}});

  Random random(seed_);
  for (const TensorType& type : fitted.signature.inputs) {
    fill_tensor(signs_.emplace_back(type), Fill::signs, {}, random);
  }
}

double Turns::coverage() const {
  return std::min(1.0, static_cast<double>(count_ * sums_.rows) / static_cast<double>(stretches_));
}

std::vector<Tensor> Turns::inputs(int64_t number) const {
  // Rows take different stretches. If they are too few for all, they spread from the last to the
  // first, since terms are most often lost at an end.
  const int64_t slots = count_ * sums_.rows;
  std::vector<int64_t> first_positions(std::min(sums_.rows, stretches_));
  for (int64_t row = 0; row < std::ssize(first_positions); ++row) {
    int64_t slot = row * count_ + number;
    if (slots < stretches_) slot = slot * (stretches_ - 1) / std::max<int64_t>(slots - 1, 1);
    first_positions[row] = (stretches_ - 1 - slot % stretches_) * terms_at_once_;
  }
  const auto has = [&](int64_t row, int64_t position) {
    const int64_t rows = std::ssize(first_positions);
    const int64_t first = first_positions[row < rows ? row : row % rows];
    return first <= position && position < first + terms_at_once_;
  };

  std::vector<Tensor> inputs = signs_;
  sums_.fill(inputs, {.number = number, .size = size_, .has = has, .seed = seed_});
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (const ValueRange* domain = contract_.domain_of(*case_.op, input)) {
      clamp_into(inputs[input], *domain);
    }
  }
  return inputs;
}

}  // namespace assay
