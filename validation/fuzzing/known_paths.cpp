#include "validation/fuzzing/known_paths.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

namespace assay {
namespace {

using protocol::Comparison;

// Of the left operand to the right.
enum Order : int8_t { less = -1, equal = 0, greater = 1 };
constexpr Order orders[] = {equal, greater, less};

// Larger constants are hard to meet by chance.
constexpr double largest_common_value = 4;

uint64_t combined(uint64_t hash, uint64_t more) { return Random(hash).bits() ^ more; }

Order order_of(const Comparison& comparison) {
  if (comparison.left == comparison.right) return equal;
  return comparison.left < comparison.right ? less : greater;
}

uint64_t outcome_of(const Comparison& comparison, Order order) {
  const double constant = comparison.right_is_constant ? comparison.right : 0;
  return combined(combined(comparison.site, std::bit_cast<uint64_t>(constant)), order + 1);
}

bool is_steady_test(const Comparison& comparison) {
  return comparison.right_is_constant && !comparison.is_one_of_many;
}

// The comparisons with constants that do not change from one element to the next.
class Tests {
 public:
  explicit Tests(const protocol::Trace& trace) {
    std::ranges::copy_if(trace.comparisons, std::back_inserter(list), is_steady_test);
  }

  // Of each three in a row that hold the test at `place`, if that went by `order`.
  std::vector<uint64_t> outcomes_if(size_t place, Order order) const {
    constexpr size_t together = 3;
    std::vector<uint64_t> outcomes;
    for (size_t last = place; last < std::min(place + together, list.size()); ++last) {
      uint64_t outcome = 0;
      for (size_t i = last - std::min(last, together - 1); i <= last; ++i) {
        outcome = combined(outcome, outcome_of(list[i], i == place ? order : order_of(list[i])));
      }
      outcomes.push_back(outcome);
    }
    return outcomes;
  }

  std::vector<Comparison> list;
};

// The nearest value that is in that order to `other`.
double value_beside(double other, Order order, bool is_real) {
  const int sign = order;
  if (!is_real) return other + sign;
  const double step = other == 0 ? 0x1p-10 : 0x1p-10 * std::abs(other);
  return other + sign * step;
}

void append(std::vector<Hint>& hints, const std::vector<Hint>& more) {
  hints.insert(hints.end(), more.begin(), more.end());
}

}  // namespace

bool KnownPaths::add(const protocol::Trace& trace) {
  const size_t known = blocks_.size() + outcomes_.size();
  blocks_.insert(trace.blocks.begin(), trace.blocks.end());
  const Tests tests(trace);
  for (size_t place = 0; place < tests.list.size(); ++place) {
    outcomes_.insert(tests.outcomes_if(place, order_of(tests.list[place])).front());
  }
  for (const Comparison& comparison : trace.comparisons) {
    if (comparison.right_is_constant || comparison.is_one_of_many) continue;
    outcomes_.insert(outcome_of(comparison, order_of(comparison)));
  }
  return blocks_.size() + outcomes_.size() > known;
}

Leads KnownPaths::leads_from(const protocol::Trace& trace, const Case& fitted) {
  const HintMaker maker(fitted);
  Leads leads;
  follow_constants(trace, maker, leads);
  follow_variables(trace, maker, leads);
  follow_tested_values(trace, maker, leads);
  return leads;
}

bool KnownPaths::aim_at(const std::vector<uint64_t>& outcomes) {
  bool is_new = false;
  for (const uint64_t outcome : outcomes) {
    if (!outcomes_.contains(outcome) && aimed_at_.insert(outcome).second) is_new = true;
  }
  return is_new;
}

void KnownPaths::follow_constants(const protocol::Trace& trace, const HintMaker& maker,
                                  Leads& leads) {
  constexpr double largest_remainder = 16;
  const Tests tests(trace);
  for (size_t place = 0; place < tests.list.size(); ++place) {
    const Comparison& test = tests.list[place];
    const bool is_rare = std::abs(test.right) > largest_common_value;
    const bool is_met = is_rare && test.left >= test.right && test.left <= test.right + 1;
    if (is_met) leads.spared.push_back(std::llround(test.left));
    for (const Order order : orders) {
      if (order == order_of(test)) continue;
      const double wanted = value_beside(test.right, order, /*is_real=*/false);
      std::vector<Hint> hints = maker.for_integer(test.left, wanted);
      if (hints.empty() && test.right > largest_remainder) {
        hints = maker.for_unknown(test.left, wanted);
      }
      if (test.right == 0 && order == equal) append(hints, maker.for_remainder(test.left));
      append(leads.all, hints);
      if (hints.empty() || !aim_at(tests.outcomes_if(place, order))) continue;
      append(is_rare && order != less ? leads.promising : leads.untried, hints);
    }
  }
}

void KnownPaths::follow_variables(const protocol::Trace& trace, const HintMaker& maker,
                                  Leads& leads) {
  for (const Comparison& comparison : trace.comparisons) {
    if (comparison.right_is_constant) continue;
    const auto hints_for = [&](double operand, double other, Order order) {
      const double wanted = value_beside(other, order, comparison.is_real);
      if (comparison.is_real) return maker.for_real(operand, wanted);
      // A loop's counter stays below the size that it runs to.
      const bool is_counter = comparison.is_one_of_many && other <= operand;
      return is_counter ? std::vector<Hint>() : maker.for_integer(operand, wanted);
    };
    for (const Order order : orders) {
      if (order == order_of(comparison)) continue;
      std::vector<Hint> hints = hints_for(comparison.left, comparison.right, order);
      append(hints, hints_for(comparison.right, comparison.left, static_cast<Order>(-order)));
      if (!comparison.is_one_of_many || order == equal) append(leads.all, hints);
      if (!hints.empty() && aim_at({outcome_of(comparison, order)})) append(leads.untried, hints);
    }
  }
}

// The constant that a loop's counter is tested against is such a value too.
void KnownPaths::follow_tested_values(const protocol::Trace& trace, const HintMaker& maker,
                                      Leads& leads) {
  std::map<uint64_t, std::vector<int64_t>> by_site;
  for (const auto& [site, value] : trace.tested_values) {
    by_site[site].push_back(value);
    if (static_cast<double>(value) > largest_common_value) leads.spared.push_back(value);
  }
  for (const Comparison& comparison : trace.comparisons) {
    if (!comparison.right_is_constant || !comparison.is_one_of_many) continue;
    by_site[comparison.site] = {std::llround(value_beside(comparison.right, greater, false))};
  }
  for (const auto& [site, values] : by_site) {
    const std::vector<Hint> hints = maker.for_values(values);
    append(leads.all, hints);
    if (aim_at({site})) append(leads.promising, hints);
  }
}

}  // namespace assay
