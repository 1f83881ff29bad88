#include "benchmark/accuracy/error_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"

namespace assay {
namespace {

// Through text, so that it is the double that the two digits spell.
double rounded_up(double value) {
  if (value == 0) return 0;
  const int exponent = static_cast<int>(std::floor(std::log10(value))) - 1;
  return parse_real(fmt::format("{}e{}", std::ceil(value / std::pow(10.0, exponent)), exponent));
}

// `ulp` for the large values, and `abs` for the small ones on which it would take far more.
ErrorSize both_words(std::span<const ErrorSize> needs, const ErrorScale& scale) {
  double of_large_values = 0;
  for (const ErrorSize& need : needs) {
    const bool is_large = need.abs >= need.ulp * scale.ulp_size;
    if (is_large) of_large_values = std::max(of_large_values, need.ulp);
  }
  ErrorSize words;
  for (const ErrorSize& need : needs) {
    if (need.ulp <= 1.5 * of_large_values) {
      words.ulp = std::max(words.ulp, need.ulp);
    } else {
      words.abs = std::max(words.abs, need.abs);
    }
  }
  return words;
}

}  // namespace

ErrorSize least_error_words(std::span<const Cell> cells, const ErrorScale& scale) {
  std::vector<ErrorSize> needs;
  ErrorSize alone;
  ErrorSize of_all;
  double level = 0;
  for (const Cell& cell : cells) {
    if (cell.is_in_hole) continue;
    of_all = larger(of_all, cell.errors());
    if (cell.beyond_bound == 0) continue;
    // An input that was not run may err as much as one that the derived bound only just covers.
    const ErrorSize need = larger(cell.need, cell.errors());
    needs.push_back(need);
    alone = larger(alone, need);
    level = std::max(level, scale.level(need));
  }
  // How many times the kernel's level one word may allow.
  constexpr double most_looseness = 8;
  const double few_ulps = std::max(4.0, 0x1p-17 / scale.ulp_size);
  const double relative = alone.ulp * scale.ulp_size;
  const bool ulp_suffices = relative <= std::min(most_looseness * level, gross_level);
  // A word reads as a promise about every input, so it is one where that costs little.
  const auto word = [](double needed, double worst) {
    return worst <= most_looseness * needed ? std::max(needed, worst) : needed;
  };
  if (ulp_suffices || alone.ulp <= few_ulps) return {.ulp = word(alone.ulp, of_all.ulp)};
  if (alone.abs <= most_looseness * level) return {.abs = word(alone.abs, of_all.abs)};
  return both_words(needs, scale);
}

ErrorSize with_headroom(const ErrorSize& words, bool is_exhaustive) {
  const double factor = is_exhaustive ? 1.001 : 1.05;
  // A few ulps are mostly rounding, whose worst case is rare.
  const double rounding = is_exhaustive || words.ulp == 0 ? 0 : 0.5;
  return {rounded_up(words.ulp * factor + rounding), rounded_up(words.abs * factor)};
}

}  // namespace assay
