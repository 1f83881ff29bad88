#include "report/accuracy_text.h"

#include <fmt/ranges.h>

#include <cmath>
#include <utility>

#include "report/escape.h"
#include "report/summary.h"

namespace assay {
namespace {

std::string true_value_text(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{:.9g}", value);
}

std::string inputs_text(uint64_t count) {
  return fmt::format("{} input{}", count_text(count), count == 1 ? "" : "s");
}

const char* unit_of(const Accuracy& accuracy) { return accuracy.in_steps ? "steps" : "ulp"; }

void print_row(std::string_view label, const std::string& text) {
  fmt::print("  {:<16}{}\n", label, one_line(text));
}

void print_worst(std::string_view label, const WorstError& worst) {
  const std::string error = error_text(worst.error.value);
  const bool has_place = worst.error.value > 0;
  print_row(label, has_place ? fmt::format("{:<9} at {}", error, outcome_text(worst)) : error);
}

void print_specials(std::span<const SpecialValue> specials) {
  constexpr size_t widest_row = 80;
  std::string_view label = "special values";
  std::string row;
  for (const SpecialValue& special : specials) {
    const std::string text = special_text(special);
    if (!row.empty() && row.size() + text.size() > widest_row) {
      print_row(std::exchange(label, ""), std::exchange(row, "") + ",");
    }
    row += (row.empty() ? "" : ", ") + text;
  }
  if (!row.empty()) print_row(label, row);
}

void print_measured(const Result& result) {
  const Accuracy& accuracy = *result.accuracy;
  const bool has_domain = result.contract.find("domain") != std::string::npos;
  fmt::print("{}   {}   {} {}{}\n", one_line(kernel_heading(result)), one_line(accuracy.function),
             accuracy.exhaustive ? "all" : "a sweep of", inputs_text(accuracy.inputs),
             has_domain ? " of its domain" : "");
  if (!accuracy.domain.empty()) print_row("right within", accuracy.domain);
  if (const WorstErrors* const worst = worst_where_right(accuracy)) {
    print_worst(fmt::format("worst {}", unit_of(accuracy)), worst->ulp);
    print_worst("worst abs", worst->abs);
    const bool is_worse_outside =
        accuracy.worst && accuracy.worst->ulp.error.value > worst->ulp.error.value;
    if (is_worse_outside)
      print_worst(fmt::format("{} outside", unit_of(accuracy)), accuracy.worst->ulp);
  }
  std::vector<std::string> apart;
  if (accuracy.flushed > 0)
    apart.push_back(inputs_text(accuracy.flushed) + " that flushed subnormals may explain");
  if (accuracy.overflowed > 0) {
    apart.push_back(inputs_text(accuracy.overflowed) + " with an accepted overflow");
  }
  if (!apart.empty()) print_row("set apart", fmt::to_string(fmt::join(apart, ", ")));
  print_specials(accuracy.specials);
  const std::string cost = cost_text(result);
  if (!cost.empty()) print_row("cost", cost + " an element");
  if (cost.empty() && !result.note.empty()) print_row("cost", result.note);
  print_row("as declared", standing_text(result));
  for (const std::string& fault : accuracy.faults) print_row("likely fault", fault);
}

}  // namespace

std::string input_text(double x) {
  if (std::isnan(x)) return "nan";
  const auto value = static_cast<float>(x);
  // The shortest digits of such a whole number would be padded with zeros.
  const bool is_long = 0x1p24 <= std::abs(value) && std::abs(value) < 1e16;
  return is_long ? fmt::format("{:.0f}", value) : fmt::format("{}", value);
}

std::string place_text(const WorstError& worst) {
  if (!worst.b) return "x = " + input_text(worst.x.value);
  return fmt::format("a = {}, b = {}", input_text(worst.x.value), input_text(worst.b->value));
}

std::string outcome_text(const WorstError& worst) {
  return fmt::format("{}: got {}, expected {}", place_text(worst), input_text(worst.got.value),
                     true_value_text(worst.expected.value));
}

std::string special_text(const SpecialValue& special) {
  std::string inputs = input_text(special.x.value);
  if (special.b) inputs = fmt::format("({}, {})", inputs, input_text(special.b->value));
  const std::string outcome = fmt::format("{} -> {}", inputs, input_text(special.got.value));
  if (special.verdict == "right") return outcome;
  return fmt::format("{} ({}: expected {})", outcome, special.verdict,
                     true_value_text(special.expected.value));
}

std::string error_text(double error) {
  const bool is_a_count = 100 <= error && error < 1e6;
  return is_a_count ? fmt::format("{:.0f}", error) : fmt::format("{:.3g}", error);
}

const WorstErrors* worst_where_right(const Accuracy& accuracy) {
  const auto& worst = accuracy.worst_in_domain ? accuracy.worst_in_domain : accuracy.worst;
  return worst ? &*worst : nullptr;
}

std::string accuracy_summary(const Accuracy& accuracy) {
  const WorstErrors* const worst = worst_where_right(accuracy);
  if (worst == nullptr) return "";
  return fmt::format("{} {}, {} absolute{}", error_text(worst->ulp.error.value), unit_of(accuracy),
                     error_text(worst->abs.error.value),
                     accuracy.domain.empty() ? "" : ", within " + accuracy.domain);
}

std::string cost_text(const Result& result) {
  const auto elements = static_cast<double>(result.accuracy->timed_elements);
  if (elements == 0) return "";
  if (has_true_time(result)) return duration_text(result.median_ns / elements);
  if (result.instructions == 0) return "";
  return fmt::format("{:.3g} instructions", static_cast<double>(result.instructions) / elements);
}

std::string standing_text(const Result& result) {
  const std::string promise =
      result.contract.empty() ? "the derived bound" : fmt::format("'{}'", result.contract);
  const uint64_t broken = result.accuracy->beyond_contract;
  if (broken == 0) return promise + " holds";
  return fmt::format("{} does not hold, on {}", promise, inputs_text(broken));
}

std::string contract_text(const Result& result) {
  if (!result.suggested_contract.empty()) return result.suggested_contract;
  return result.suggestion.empty() ? "none needed" : "";
}

void print_accuracy(std::span<const Result> results) {
  const Result* measured = nullptr;
  for (const Result& result : results) {
    if (result.status == Status::unsupported) {
      fmt::print("{}   not measured: {}\n\n", one_line(kernel_heading(result)),
                 one_line(result.message));
    }
    if (!is_measured_accuracy(result)) continue;
    print_measured(result);
    measured = &result;
  }
  if (measured == nullptr) return;
  const std::string contract = contract_text(*measured);
  if (!contract.empty()) fmt::print("contract: {}\n", one_line(contract));
  if (!measured->suggestion.empty()) fmt::print("{}\n", one_line(measured->suggestion));
  fmt::print("\n");
}

}  // namespace assay
