#include "benchmark/accuracy/error_meter.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "framework/tensor/float_rounding.h"
#include "framework/tensor/stretch.h"
#include "validation/contract.h"

namespace assay {
namespace {

Tolerance derived_tolerance(const Case& fitted, const Contract& contract) {
  return {.slack = contract.slack, .requantizes = fitted.op->requantizes};
}

Tolerance declared_tolerance(const Case& fitted, const Contract& contract) {
  Tolerance tolerance = derived_tolerance(fitted, contract);
  tolerance.ulps = contract.limit("ulp", case_dtype(fitted));
  tolerance.absolute = contract.limit("abs", case_dtype(fitted));
  return tolerance;
}

ValueRange real_range(const TensorType& type) {
  if (is_float(type.dtype)) return {-float_format(type.dtype).max, float_format(type.dtype).max};
  const IntegerRange stored = integer_range(type.dtype);
  const auto real = [&](int64_t value) {
    return type.scale_at(0) * static_cast<double>(value - type.zero_point_at(0));
  };
  return {real(stored.min), real(stored.max)};
}

// Calls `visit(first, answers)` for stretches that together hold the whole flat output.
template <typename Visit>
void for_each_stretch(const Op& op, const Call& call, Visit visit) {
  const BlockOracle blocks = op.block_oracle ? op.block_oracle(call) : BlockOracle();
  Block block;
  for (int64_t number = 0; number < blocks.count; ++number) {
    blocks.compute(number, block);
    for (int64_t row = 0; row < block.rows; ++row) {
      visit(block.first + row * block.stride,
            std::span<const Bounded>(block.elements).subspan(row * block.length, block.length));
    }
  }
  if (blocks.count > 0) return;
  const Oracle oracle = op.oracle(call);
  std::vector<Bounded> answers;
  for (int64_t i = 0; i < call.outputs[0].size(); ++i) answers.push_back(oracle(0, i));
  visit(0, answers);
}

std::string verdict_on(const Cell& cell, const ErrorScale& scale) {
  if (cell.flushed > 0) return "flushed";
  if (cell.overflowed > 0) return "overflow";
  if (cell.beyond_contract == 0) return "right";
  return scale.level(cell.need) < gross_level ? "inexact" : "wrong";
}

}  // namespace

struct ErrorMeter::Element {
  double x;
  double b;  // 0 for a unary op
  const OutputElement& got;
  const Bounded& expected;
};

ErrorMeter::ErrorMeter(const Case& fitted, const Contract& contract)
    : case_(fitted),
      arithmetic_(arithmetic_under(contract, fitted)),
      derived_(fitted.signature.outputs[0].dtype, derived_tolerance(fitted, contract)),
      declared_(fitted.signature.outputs[0].dtype, declared_tolerance(fitted, contract)),
      declares_errors_(declared_tolerance(fitted, contract).declares_errors()),
      output_(info_of(fitted.signature.outputs[0].dtype)),
      is_binary_(fitted.signature.inputs.size() == 2),
      in_steps_(!is_float(fitted.signature.outputs[0].dtype)),
      step_(fitted.signature.outputs[0].scale_at(0)),
      output_range_(real_range(fitted.signature.outputs[0])),
      least_normal_input_(info_of(case_dtype(fitted)).format.min_normal) {}

ErrorScale ErrorMeter::scale() const {
  if (!in_steps_) return {.ulp_size = 2 * output_.format.unit};
  return {.ulp_size = step_ / (output_range_.high - output_range_.low),
          .forgives_small_values = false};
}

Call ErrorMeter::call_on(std::span<const Tensor> inputs, const TensorType& output) const {
  return {inputs, case_.signature.params, {&output, 1}, arithmetic_};
}

Bounded ErrorMeter::answer_for(double x, double b) const {
  std::vector<Tensor> inputs(case_.signature.inputs.size(), Tensor({case_dtype(case_), {1}}));
  inputs[0].set_stored(0, x);
  if (is_binary_) inputs[1].set_stored(0, b);
  TensorType output = case_.signature.outputs[0];
  output.shape = {1};
  const Call call = call_on(inputs, output);
  return case_.op->oracle(call)(0, 0);
}

// Whether the output is right for a zero in place of each subnormal.
bool ErrorMeter::is_flushed_input(const Element& element) const {
  const auto is_subnormal = [&](double value) {
    return value != 0 && std::abs(value) < least_normal_input_;
  };
  if (!is_subnormal(element.x) && !is_subnormal(element.b)) return false;
  const auto flushed = [&](double value) {
    return is_subnormal(value) ? std::copysign(0.0, value) : value;
  };
  const Bounded of_zero = answer_for(flushed(element.x), flushed(element.b));
  return derived_.error_ratio(of_zero, element.got) <= 1 ||
         lies_between(element.expected, of_zero, element.got);
}

// For an output that the derived bound accepts.
bool ErrorMeter::is_flushed_output(const Element& element, double error) const {
  if (in_steps_) return false;
  const double size = std::abs(element.expected.value);
  const double got = std::abs(element.got.stored);
  const double ulp = ulp_at(size);
  if (got < output_.format.min_normal && got < size) {
    const bool has_underflowed = size < 2 * output_.format.min_normal;
    if (has_underflowed) return got == 0 || error > ulp;
  }
  // A flushed term of f32 arithmetic, which a factor such as x may have magnified.
  constexpr double largest_term = 256.0 * FLT_MIN;
  constexpr double most_rounding_ulps = 4;
  return error < largest_term && error > most_rounding_ulps * ulp;
}

double ErrorMeter::ulp_at(double value) const {
  return in_steps_ ? step_ : 2 * half_ulp(output_.format, value);
}

// A true value beyond the output's range counts as what it rounds or saturates to.
double ErrorMeter::error_of(const Element& element) const {
  const double value = element.expected.value;
  const double got = element.got.real();
  if (in_steps_) {
    if (std::isnan(value)) return 0;
    return std::abs(got - std::clamp(value, output_range_.low, output_range_.high));
  }
  if (std::isfinite(got) && std::isfinite(value)) return std::abs(got - value);
  if (std::isnan(got) || std::isnan(value)) {
    return std::isnan(got) && std::isnan(value) ? 0 : HUGE_VAL;
  }
  if (got == round_float(output_, value)) return 0;
  if (std::isinf(value) || std::signbit(got) != std::signbit(value)) return HUGE_VAL;
  // The least error that makes this value overflow.
  const double max = output_range_.high;
  const double to_overflow = max + half_ulp(output_.format, max) - std::abs(value);
  return to_overflow < gross_level * std::abs(value) ? to_overflow : HUGE_VAL;
}

// Of the error of an output that the derived bound does not accept. An approximation need only
// reach the subnormals, which may then be flushed.
double ErrorMeter::unexplained_part(const Element& element, double error) const {
  if (in_steps_) return std::isnan(element.expected.value) ? HUGE_VAL : error;
  const double least_normal = output_.format.min_normal;
  if (element.got.stored != 0 || error > 2 * least_normal) return error;
  return std::max(error - least_normal, 0.0) + ulp_at(0);
}

void ErrorMeter::note_truth(const Element& element, Cell& cell) const {
  const double value = element.expected.value;
  const double size = std::abs(value);
  const bool underflows = size != 0 && size < output_.format.min_normal;
  if (underflows || !(in_steps_ ? std::isfinite(value) : output_range_.contains(value))) return;
  cell.has_ordinary_truth = true;
  constexpr double near = 0x1p-16;
  cell.has_telling_truth =
      size > near && std::abs(size - 1) > near && std::abs(value - element.x) > near * size;
}

void ErrorMeter::add_element(const Element& element, double ratio, Cell& cell) const {
  if (element.expected.ignored) return;
  if (!cell.has_telling_truth) note_truth(element, cell);
  const double value = element.expected.value;
  double error = error_of(element);
  const double ulp = std::isfinite(value) ? ulp_at(value) : 1;

  if (error > ulp / 2 || ratio > 1) {
    const bool may_be_overflow = in_steps_ ? error > 2 * ulp : !std::isfinite(element.got.stored);
    if (ratio <= 1 && element.expected.may_overflow && may_be_overflow) {
      ++cell.overflowed;
      return;
    }
    const bool is_surprising = ratio > 1 || error > 16 * ulp;
    if ((ratio <= 1 && is_flushed_output(element, error)) ||
        (is_surprising && is_flushed_input(element))) {
      ++cell.flushed;
      return;
    }
  }
  if (ratio > 1) {
    error = unexplained_part(element, error);
    cell.need = {std::max(cell.need.ulp, error / ulp), std::max(cell.need.abs, error)};
    ++cell.beyond_bound;
    if (declares_errors_) ratio = declared_.error_ratio(element.expected, element.got);
    if (ratio > 1) ++cell.beyond_contract;
  }
  cell.error_ratio = std::max(cell.error_ratio, ratio);
  const auto witness = [&](double size) {
    const std::optional<double> b = is_binary_ ? std::optional(element.b) : std::nullopt;
    return Witness{size, element.x, element.got.real(), value, b};
  };
  if (error > cell.worst_ulp.error * ulp) cell.worst_ulp = witness(error / ulp);
  if (error > cell.worst_abs.error) cell.worst_abs = witness(error);
}

void ErrorMeter::add(const Evaluation& evaluation, std::span<const Rank> ranks,
                     std::span<Cell> cells) const {
  std::vector<double> x;
  std::vector<double> b;
  std::vector<OutputElement> got;
  std::vector<double> ratios;
  const auto add_stretch = [&](int64_t first, std::span<const Bounded> answers) {
    x.resize(answers.size());
    b.resize(answers.size());
    got.resize(answers.size());
    ratios.resize(answers.size());
    read_reals(evaluation.inputs[0], first, x);
    if (is_binary_) read_reals(evaluation.inputs[1], first, b);
    read_elements(evaluation.outputs, first, got);
    derived_.error_ratios(answers, got, ratios);
    auto cell = std::ranges::partition_point(
        cells, [&](const Cell& each) { return each.ranks.last < ranks[first]; });
    for (size_t i = 0; i < answers.size(); ++i) {
      while (cell->ranks.last < ranks[first + i]) ++cell;
      add_element({x[i], b[i], got[i], answers[i]}, ratios[i], *cell);
    }
  };
  for_each_stretch(*case_.op, call_on(evaluation.inputs, evaluation.outputs.type()), add_stretch);
}

std::vector<SpecialValue> ErrorMeter::special_values(const Evaluation& evaluation) const {
  std::vector<SpecialValue> specials;
  for (int64_t i = 0; i < evaluation.outputs.size(); ++i) {
    const double x = evaluation.inputs[0].real(i);
    const double b = is_binary_ ? evaluation.inputs[1].real(i) : 0;
    const OutputElement got = element_at(evaluation.outputs, i);
    const Bounded expected = answer_for(x, b);
    Cell cell;
    add_element({x, b, got, expected}, derived_.error_ratio(expected, got), cell);
    specials.push_back({{x}, {got.real()}, {expected.value}, verdict_on(cell, scale())});
    if (is_binary_) specials.back().b = {b};
  }
  return specials;
}

}  // namespace assay
