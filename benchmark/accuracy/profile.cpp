#include "benchmark/accuracy/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "framework/contract/vocabulary.h"
#include "framework/support/text.h"
#include "report/accuracy_text.h"

namespace assay {
namespace {

// Inputs with the same number share a point of the curve. Points are densest where functions bend.
double point_number(double x, const InputOrder& order) {
  if (!is_float(order.dtype())) {
    const int64_t ranks_in_point = order.all().size() / 256;
    const int64_t number = order.rank(x) / ranks_in_point;
    return static_cast<double>(number);
  }
  if (x == 0) return 0;
  const double exponent = std::log2(std::abs(x));
  const double points_in_binade = -8 <= exponent && exponent < 10 ? 8 : 0.5;
  constexpr double past_least_exponent = 200;
  const double start = std::floor(exponent * points_in_binade) / points_in_binade;
  return std::copysign(start + past_least_exponent, x);
}

// More would only lengthen the file.
Real with_three_digits(double value) { return {parse_real(fmt::format("{:.3g}", value))}; }

// The double that is spelt as the nearest f32 is.
double as_short_f32(double value) { return parse_real(input_text(value)); }

bool has_finite_inputs(const Witness& witness) {
  return witness.error >= 0 && std::isfinite(witness.x) && std::isfinite(witness.b.value_or(0));
}

ErrorCurve curve_of(std::span<const Cell> cells, const InputOrder& order) {
  struct Point {
    Witness ulp;
    double abs = 0;
  };
  std::map<double, Point> points;
  for (const Cell& cell : cells) {
    if (!has_finite_inputs(cell.worst_ulp)) continue;
    Point& point = points[point_number(cell.worst_ulp.x, order)];
    if (cell.worst_ulp.error > point.ulp.error) point.ulp = cell.worst_ulp;
    point.abs = std::max(point.abs, cell.worst_abs.error);
  }
  ErrorCurve curve;
  for (const auto& [number, point] : points) {
    curve.x.push_back({as_short_f32(point.ulp.x)});
    curve.ulp.push_back(with_three_digits(point.ulp.error));
    curve.abs.push_back(with_three_digits(point.abs));
  }
  return curve;
}

void keep_worse(const Witness& witness, std::optional<WorstError>& worst) {
  if (!has_finite_inputs(witness)) return;
  const bool is_worse =
      !worst || witness.error > worst->error.value ||
      (witness.error == worst->error.value && std::abs(witness.x) <= std::abs(worst->x.value));
  if (!is_worse) return;
  worst = {{witness.error}, {witness.x}, {witness.got}, {witness.expected}};
  if (witness.b) worst->b = {*witness.b};
}

// "" if the kernel is right on all that it declares.
std::string domain_words(const Profile& profile) {
  const Case& fitted = profile.subject.bulk;
  Contract narrower;
  for (size_t input = 0; input < profile.inputs.size(); ++input) {
    const auto& [declared, right] = profile.inputs[input];
    if (right.size() == declared.size()) continue;
    narrower.domains[domain_key(*fitted.op, input)] =
        domain_of(InputOrder(fitted.signature.inputs[input]), right);
  }
  return contract_line(narrower);
}

}  // namespace

void summarize(std::span<const Cell> cells, Profile& profile) {
  const Case& fitted = profile.subject.bulk;
  Accuracy& accuracy = profile.accuracy;
  accuracy.function = function_text(fitted);
  accuracy.in_steps = is_quantized(fitted.signature.outputs[0].dtype);
  accuracy.worst = worst_errors(cells);
  accuracy.domain = domain_words(profile);
  if (!accuracy.domain.empty()) accuracy.worst_in_domain = worst_errors(profile.right_cells);
  // A second input outside its domain would spoil every point.
  const bool plots_all = profile.inputs.size() != 2;
  accuracy.curve = curve_of(plots_all ? cells : std::span<const Cell>(profile.right_cells),
                            InputOrder(fitted.signature.inputs[0]));
  for (const Cell& cell : cells) {
    accuracy.inputs += cell.inputs;
    accuracy.beyond_bound += cell.beyond_bound;
    accuracy.beyond_contract += cell.beyond_contract;
    accuracy.flushed += cell.flushed;
    accuracy.overflowed += cell.overflowed;
    profile.error_ratio = std::max(profile.error_ratio, cell.error_ratio);
  }
}

std::optional<WorstErrors> worst_errors(std::span<const Cell> cells) {
  std::optional<WorstError> ulp;
  std::optional<WorstError> abs;
  for (const Cell& cell : cells) {
    keep_worse(cell.worst_ulp, ulp);
    keep_worse(cell.worst_abs, abs);
  }
  if (!ulp || !abs) return std::nullopt;
  return WorstErrors{*ulp, *abs};
}

ValueRange domain_of(const InputOrder& order, RankRange ranks) {
  const auto limit = [&](Rank rank, double in_place_of_nan) {
    const double value = order.value(rank);
    if (std::isnan(value)) return in_place_of_nan;
    // A quantized value need not be an f32. Adding 0 makes +0 of both zeros.
    return is_float(order.dtype()) ? as_short_f32(value) + 0.0 : value;
  };
  return {limit(ranks.first, -HUGE_VAL), limit(ranks.last, HUGE_VAL)};
}

}  // namespace assay
