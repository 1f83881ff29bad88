#include "validation/suggestion/domain_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "framework/contract/vocabulary.h"
#include "framework/support/text.h"
#include "validation/expectation.h"
#include "validation/suggestion/candidates.h"
#include "validation/withholding.h"

namespace assay {
namespace {

// Every number of two digits in the normal range of f32, with 0 and the infinities, rising.
const std::vector<double>& round_limits() {
  static const std::vector<double> limits = [] {
    const FloatFormat f32 = float_format(DType::f32);
    std::vector<double> all{-HUGE_VAL, 0, HUGE_VAL};
    for (int exponent = -39; exponent <= 37; ++exponent) {
      for (int digits = 10; digits < 100; ++digits) {
        const double size = parse_real(fmt::format("{}e{}", digits, exponent));
        if (f32.min_normal <= size && size <= f32.max) all.insert(all.end(), {size, -size});
      }
    }
    std::ranges::sort(all);
    return all;
  }();
  return limits;
}

FailedTask long_sweep_like(const FailedTask& failure) {
  auto sweep = std::make_shared<Case>(*failure.fitted);
  for (auto* types : {&sweep->signature.inputs, &sweep->signature.outputs}) {
    for (TensorType& type : *types) {
      // The rank stays, since a kernel may ask for it.
      type.shape.assign(std::max(type.rank(), 1), 1);
      type.shape.back() = 8192;
    }
  }
  std::ranges::fill(sweep->values, Values{});
  sweep->expect.clear();
  sweep->fill = Fill::sweep;
  Task task = failure.task;
  task.test_case = sweep.get();
  return {std::move(sweep), std::move(task)};
}

}  // namespace

DomainSearch::DomainSearch(ContractTrials& trials) : trials_(trials) {
  const FailedTask& failure = trials.failures().front();
  const Op& op = *failure.fitted->op;
  ValueRange usual{-16, 16};
  if (is_elementwise(op)) {
    usual = {op.fills.front() == Fill::positive ? 0.25 : -1, 1};
    trials.add_witness(sweep_.emplace(long_sweep_like(failure)));
  }
  const size_t limited_inputs = op.family == "binary" ? 2 : 1;
  for (size_t input = 0; input < limited_inputs; ++input) {
    narrowest_.domains[domain_key(op, input)] = usual;
  }
}

// Where all true results overflow, vanish or are NaN, a kernel is easily right by accident.
bool DomainSearch::is_right_in(const Contract& band) {
  if (!sweep_ || trials_.on(*sweep_, band) != ContractTrials::Outcome::passes) return false;
  const Case& sweep = *sweep_->fitted;
  Expectation expectation(sweep, band, sweep_->task.settings->seed);
  const std::vector<Tensor> zeros{Tensor(sweep.signature.outputs[0])};
  const Tensor truth = expectation.true_outputs(zeros).front();
  const double least = is_float(truth.dtype()) ? float_format(truth.dtype()).min_normal : 0;
  int64_t telling = 0;
  for (int64_t i = 0; i < truth.size(); ++i) {
    telling += std::isfinite(truth.real(i)) && std::abs(truth.real(i)) > least;
  }
  return 2 * telling > truth.size();
}

// Moves one end, which `direction` names as -1 or 1. Gives false for a hole.
bool DomainSearch::widen(Contract& words, const std::string& key, int direction) {
  const std::vector<double>& limits = round_limits();
  const int64_t last = direction < 0 ? 0 : std::ssize(limits) - 1;
  double& end = direction < 0 ? words.domains[key].low : words.domains[key].high;
  int64_t right = std::ranges::lower_bound(limits, end) - limits.begin();
  const auto is_right_to = [&](int64_t index) {
    end = limits[index];
    return trials_.no_witness_fails(words);
  };
  if (is_right_to(last)) return true;
  for (int64_t wrong = last; std::abs(wrong - right) > 1;) {
    const int64_t middle = (right + wrong) / 2;
    (is_right_to(middle) ? right : wrong) = middle;
  }
  end = limits[right];

  constexpr int64_t band_start = 4;
  constexpr int64_t band_end = 20;
  if (std::abs(last - right) <= band_end) return true;
  const auto [low, high] =
      std::minmax(limits[right + direction * band_start], limits[right + direction * band_end]);
  Contract band = words;
  band.domains[key] = {low, high};
  return !is_right_in(band);
}

std::optional<Contract> DomainSearch::widened(Contract words) {
  // From the last input, so that the first is limited where either would do.
  for (const auto& [key, domain] : std::views::reverse(narrowest_.domains)) {
    Contract unlimited = words;
    unlimited.domains.erase(key);
    if (trials_.no_witness_fails(unlimited)) {
      words = unlimited;
    } else if (!widen(words, key, 1) || !widen(words, key, -1)) {
      return std::nullopt;
    }
  }
  return words;
}

bool DomainSearch::is_roomy(const Contract& words) const {
  if (!sweep_) return true;
  constexpr double room = 8;
  return std::ranges::all_of(words.domains, [&](const auto& entry) {
    if (!narrowest_.domains.contains(entry.first)) return true;
    const ValueRange& usual = narrowest_.domains.at(entry.first);
    const double low = usual.low < 0 ? usual.low * room : usual.low / room;
    return entry.second.contains(low) && entry.second.contains(usual.high * room);
  });
}

}  // namespace assay
