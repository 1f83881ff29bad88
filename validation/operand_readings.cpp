#include "validation/operand_readings.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "framework/support/parallel.h"
#include "framework/tensor/float_rounding.h"
#include "framework/tensor/stretch.h"
#include "validation/vacuity.h"

namespace assay {
namespace {

enum class Cut : uint8_t {
  to_even,
  away,  // from zero at a tie, as NVIDIA's conversion to tf32 is
  truncated,
  masked,  // the low bits are cleared, even those that make a NaN of an infinity
};

bool is_tie(double value, const FloatFormat& format) {
  const double steps = value / (2 * half_ulp(format, value));
  return std::abs(steps - std::trunc(steps)) == 0.5;
}

double cut_value(double value, const FloatFormat& format, Cut cut) {
  if (!std::isfinite(value)) return value;
  const double step = 2 * half_ulp(format, value);
  if (cut == Cut::truncated || cut == Cut::masked) {
    return std::clamp(step * std::trunc(value / step), -format.max, format.max);
  }
  const double rounded =
      step * (cut == Cut::away ? std::round(value / step) : std::rint(value / step));
  return std::abs(rounded) > format.max ? std::copysign(HUGE_VAL, value) : rounded;
}

// Calls `visit(first index, real values, thread)` on all cores, since weights may be large.
template <typename Visit>
void for_each_stretch(const Tensor& operand, Visit visit) {
  constexpr int64_t share = 1 << 16;
  const int64_t shares = (operand.size() + share - 1) / share;
  parallel_for(shares, most_threads(), [&](int64_t number, size_t thread) {
    const int64_t first = number * share;
    std::vector<double> values(std::min(share, operand.size() - first));
    read_reals(operand, first, values);
    visit(first, values, thread);
  });
}

// The values that some cuts differ on.
struct Rarities {
  bool tie = false;
  bool nan = false;
  bool subnormal = false;
  bool inexact = false;
};

Rarities with_those_of(Rarities found, std::span<const double> values, const FloatFormat& format) {
  for (const double value : values) {
    found.nan = found.nan || std::isnan(value);
    if (!std::isfinite(value)) continue;
    found.tie = found.tie || is_tie(value, format);
    found.subnormal = found.subnormal || (value != 0 && std::abs(value) < format.min_normal);
    found.inexact = found.inexact || cut_value(value, format, Cut::truncated) != value;
  }
  return found;
}

Rarities rarities_of(const Tensor& operand, const FloatFormat& format) {
  std::vector<Rarities> of_threads(most_threads());
  for_each_stretch(operand, [&](int64_t, std::span<const double> values, size_t thread) {
    of_threads[thread] = with_those_of(of_threads[thread], values, format);
  });
  return {.tie = std::ranges::any_of(of_threads, &Rarities::tie),
          .nan = std::ranges::any_of(of_threads, &Rarities::nan),
          .subnormal = std::ranges::any_of(of_threads, &Rarities::subnormal),
          .inexact = std::ranges::any_of(of_threads, &Rarities::inexact)};
}

// In f32, which holds every format that operands are cut to.
Tensor cut_tensor(const Tensor& operand, const FloatFormat& format, Cut cut, bool flushes) {
  Tensor result({DType::f32, operand.shape()});
  const int dropped_bits = float_format(DType::f32).precision - format.precision;
  for_each_stretch(operand, [&](int64_t index, std::span<const double> values, size_t) {
    for (const double uncut : values) {
      const double value = cut_value(uncut, format, cut);
      result.set_stored(index, flushes && std::abs(value) < format.min_normal ? 0 : value);
      if (cut == Cut::masked && std::isnan(value)) {
        result.set_integer(index, operand.integer(index) >> dropped_bits << dropped_bits);
      }
      ++index;
    }
  });
  return result;
}

void add_forms(const Tensor& operand, const FloatFormat& format, std::vector<Tensor>& forms) {
  const Rarities found = rarities_of(operand, format);
  std::vector<Cut> cuts;
  if (found.inexact || found.subnormal) cuts = {Cut::to_even, Cut::truncated};
  if (found.tie) cuts.push_back(Cut::away);
  if (found.nan && operand.dtype() == DType::f32) cuts.push_back(Cut::masked);
  for (const Cut cut : cuts) {
    forms.push_back(cut_tensor(operand, format, cut, /*flushes=*/false));
    if (found.subnormal) forms.push_back(cut_tensor(operand, format, cut, /*flushes=*/true));
  }
}

std::vector<int64_t> spread_over(const Tensor& output) {
  const int64_t count = std::min<int64_t>(output.size(), 12);
  std::vector<int64_t> indices;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t part = output.size() / count;
    indices.push_back(i * part + Random(i).integer(0, part - 1));
  }
  return indices;
}

}  // namespace

OperandReadings::OperandReadings(std::span<const Tensor> inputs,
                                 std::span<const FloatFormat> formats,
                                 std::span<const ActivationRule> rules)
    : other_inputs_(inputs.begin() + 2, inputs.end()), rules_(1) {
  rules_.insert(rules_.end(), rules.begin(), rules.end());
  for (const size_t operand : {0, 1}) {
    forms_[operand].push_back(inputs[operand]);
    for (const FloatFormat& format : formats) add_forms(inputs[operand], format, forms_[operand]);
  }
}

std::vector<Tensor> OperandReadings::inputs_of(Reading reading) const {
  std::vector<Tensor> inputs{forms_[0][reading.left], forms_[1][reading.right]};
  inputs.insert(inputs.end(), other_inputs_.begin(), other_inputs_.end());
  return inputs;
}

OperandReadings::Fit OperandReadings::best_fit(const Comparison& uncut, const Tensor& actual,
                                               std::span<const int64_t> indices) {
  const ElementRule rule(actual.dtype(), uncut.tolerance);
  std::vector<Tensor> inputs(2);
  inputs.insert(inputs.end(), other_inputs_.begin(), other_inputs_.end());
  const auto misfit_under = [&](size_t rule_number) {
    const Oracle oracle = uncut.answers.oracle_on(inputs, rules_[rule_number]);
    double misfit = 0;
    for (const int64_t index : indices) {
      const Bounded expected = oracle(0, index);
      if (!expected.ignored)
        misfit += std::log2(1 + rule.error_ratio(expected, element_at(actual, index)));
    }
    return misfit;
  };

  // Forms are lent to `inputs`, since they may be large.
  Fit best;
  for (size_t left = 0; left < forms_[0].size(); ++left) {
    std::swap(inputs[0], forms_[0][left]);
    for (size_t right = 0; right < forms_[1].size() && best.misfit > 0; ++right) {
      std::swap(inputs[1], forms_[1][right]);
      for (size_t number = 0; number < rules_.size(); ++number) {
        const double misfit = misfit_under(number);
        if (misfit < best.misfit) best = {{left, right, number}, misfit};
      }
      std::swap(inputs[1], forms_[1][right]);
    }
    std::swap(inputs[0], forms_[0][left]);
  }
  return best;
}

// Another reading is added only if it explains the worst element that is left.
Verdict OperandReadings::judge_from(Reading likeliest, const Comparison& uncut,
                                    std::span<const Tensor> actual) {
  constexpr size_t most_readings = 8;
  std::vector<Reading> readings;
  std::deque<std::vector<Tensor>> inputs;
  std::deque<Answers> answers;
  const auto add = [&](Reading reading) -> Answers& {
    readings.push_back(reading);
    return answers.emplace_back(
        uncut.answers.on_inputs(inputs.emplace_back(inputs_of(reading)), rules_[reading.rule]));
  };

  const Comparison first{uncut.test_case, uncut.inputs, uncut.tolerance, add(likeliest)};
  for (Comparison comparison = first;;) {
    Verdict verdict = compare(comparison, actual);
    if (verdict.status == Status::pass) {
      verdict.vacuous = is_vacuous(first, actual);
      return verdict;
    }
    const Fit fit = best_fit(uncut, actual[0], {&verdict.worst_element, 1});
    const bool explains_it = fit.misfit <= 1 && std::ranges::count(readings, fit.reading) == 0;
    if (!explains_it || readings.size() == most_readings) return verdict;
    comparison.alternatives.push_back(&add(fit.reading));
  }
}

// A few elements show which reading the kernel has. Rules may differ by less than those can tell.
Verdict OperandReadings::judge(const Comparison& uncut, std::span<const Tensor> actual) {
  const Reading likeliest = best_fit(uncut, actual[0], spread_over(actual[0])).reading;
  Verdict verdict = judge_from(likeliest, uncut, actual);
  for (size_t rule = 1; rule < rules_.size() && verdict.status != Status::pass; ++rule) {
    if (rule == likeliest.rule) continue;
    Verdict other = judge_from({likeliest.left, likeliest.right, rule}, uncut, actual);
    if (other.status == Status::pass) return other;
  }
  return verdict;
}

}  // namespace assay
