#include "report/worsening.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "framework/contract/contract_parser.h"
#include "framework/results/migration.h"
#include "framework/support/text.h"
#include "report/pairing.h"

namespace assay {
namespace {

// A count of wrong elements is worse if it is above factor * old + margin.
struct GrowthLimit {
  double factor;
  double margin;
};
constexpr GrowthLimit on_the_same_run{.factor = 2, .margin = 2};
// Other inputs or another schedule can bring out much more of the same fault.
constexpr GrowthLimit on_another_run{.factor = 10, .margin = 20};
constexpr double most_error_growth = 100;

bool run_alike(const Result& before, const Result& after) {
  const bool is_deterministic = std::ranges::count(after.allowances, "nondeterministic") == 0;
  return is_deterministic && before.tuning == after.tuning && before.sampled == after.sampled &&
         before.check_threads == after.check_threads && before.sanitized == after.sanitized;
}

// If so, the new check may only have found faults that the old one did not look at.
bool checked_more(const Result& before, const Result& after) {
  return before.sampled > 0 && (after.sampled == 0 || after.sampled > before.sampled);
}

std::string_view allowance_name(std::string_view allowance) {
  return allowance.substr(0, allowance.find('='));
}

// 0 for one that is only present or absent.
double allowance_size(const std::string& allowance) {
  const size_t equals = allowance.find('=');
  return equals == std::string::npos ? 0 : std::strtod(&allowance[equals + 1], nullptr);
}

bool has_slack(const Result& result) {
  return std::ranges::find(result.allowances, "slack", allowance_name) != result.allowances.end();
}

}  // namespace

std::string worsening(const Result& before, const Result& after, bool same_seed) {
  if (before.status != Status::fail) return {};
  if (gave_no_answer(after)) return fmt::format("fail -> {}", name_of(after.status));
  const int64_t wrong_before = wrong_elements_of(before);
  const int64_t wrong_after = wrong_elements_of(after);
  // A failure such as a stray write ends the check before any element is compared.
  const bool was_compared = before.error_ratio || wrong_before > 0;
  if (after.status != Status::fail || !was_compared || checked_more(before, after)) return {};

  const bool is_same_run = same_seed && run_alike(before, after);
  const GrowthLimit limit = is_same_run ? on_the_same_run : on_another_run;
  const double most_wrong = limit.factor * static_cast<double>(wrong_before) + limit.margin;
  if (static_cast<double>(wrong_after) > most_wrong) {
    return fmt::format("{} -> {} wrong elements", wrong_before, wrong_after);
  }
  // On other inputs a wrong element meets another bound, which may be of any size.
  if (!is_same_run || !before.error_ratio || !after.error_ratio) return {};
  if (*after.error_ratio <= most_error_growth * std::max(*before.error_ratio, 1.0)) return {};
  return fmt::format("{:.3g} -> {:.3g} times the bound", *before.error_ratio, *after.error_ratio);
}

std::string loosening(const Result& before, const Result& after) {
  if (before.contract == after.contract) return {};
  Contract old = parse_stored_contract(before.contract);
  old.narrow_accumulator = std::ranges::count(before.allowances, "narrow_accumulator") > 0;
  // A convolution's slack allowed any transform.
  if (has_slack(before) && !has_slack(after)) old.choices["algorithm"].insert("winograd4");
  return fmt::to_string(
      fmt::join(loosened_words(old, parse_stored_contract(after.contract)), ", "));
}

std::vector<std::string> gained_allowances(const Result& before, const Result& after) {
  const std::vector<std::string_view> contract_words = split(after.contract, ' ');
  std::vector<std::string> gained;
  for (const std::string& allowance : after.allowances) {
    if (std::ranges::count(contract_words, allowance) > 0) continue;
    const auto old =
        std::ranges::find(before.allowances, allowance_name(allowance), allowance_name);
    if (old == before.allowances.end()) {
      gained.push_back(allowance);
    } else if (allowance_size(allowance) > allowance_size(*old)) {
      gained.push_back(fmt::format("{} -> {}", *old, allowance));
    }
  }
  return gained;
}

}  // namespace assay
