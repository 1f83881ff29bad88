#include "benchmark/accuracy/kernel_contract.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "benchmark/accuracy/error_words.h"
#include "framework/contract/vocabulary.h"
#include "validation/contract.h"

namespace assay {
namespace {

// A domain holds for every dtype. A narrow one leaves a gap between its last right input and its
// first wrong one, in which a wider one may place the limit.
class CommonLimit {
 public:
  // Both are turned so that outwards is up.
  void add(double last_right, double first_wrong) {
    last_right_.push_back(last_right);
    if (!std::isnan(first_wrong))
      first_wrong_ = std::min(first_wrong_.value_or(HUGE_VAL), first_wrong);
  }

  // Nothing if no number is wrong.
  std::optional<double> limit() const {
    if (!first_wrong_) return std::nullopt;
    double limit = -HUGE_VAL;
    for (const double value : last_right_) {
      if (value < *first_wrong_) limit = std::max(limit, value);
    }
    return limit;
  }

 private:
  std::vector<double> last_right_;
  std::optional<double> first_wrong_;
};

// Nothing if the kernel is right on all that it declares of this input.
std::optional<ValueRange> common_domain(std::span<const Profile> profiles, size_t input,
                                        const ValueRange& declared) {
  CommonLimit low;
  CommonLimit high;
  bool is_needed = false;
  for (const Profile& profile : profiles) {
    if (profile.inputs.empty()) continue;
    const auto& [all, right] = profile.inputs[input];
    const InputOrder order(profile.subject.bulk.signature.inputs[input]);
    const ValueRange domain = domain_of(order, right);
    if (right.first > all.first) low.add(-domain.low, -order.value(right.first - 1));
    if (right.last < all.last) high.add(domain.high, order.value(right.last + 1));
    is_needed = is_needed || right.size() < all.size();
  }
  if (!is_needed) return std::nullopt;
  return ValueRange{-low.limit().value_or(-declared.low), high.limit().value_or(declared.high)};
}

// What lies outside the kernel's domain needs no cover, though this dtype may be right there.
std::span<const Cell> cells_to_cover(const Profile& profile, const Contract& contract) {
  std::span<const Cell> cells = profile.right_cells;
  if (profile.inputs.size() != 1) return cells;
  const RankRange ranks = declared_ranks(profile.subject.bulk, 0, contract);
  while (!cells.empty() && !ranks.overlaps(cells.front().ranks)) cells = cells.subspan(1);
  while (!cells.empty() && !ranks.overlaps(cells.back().ranks))
    cells = cells.first(cells.size() - 1);
  return cells;
}

std::map<DType, ErrorSize> words_by_dtype(std::span<const Profile> profiles,
                                          const Contract& contract) {
  std::map<DType, ErrorSize> by_dtype;
  for (const Profile& profile : profiles) {
    const ErrorSize least = least_error_words(cells_to_cover(profile, contract), profile.scale);
    ErrorSize words = with_headroom(least, profile.accuracy.exhaustive);
    // Under other scales the true value may lie anywhere between two steps.
    if (profile.accuracy.in_steps) words.ulp = std::ceil(least.ulp);
    ErrorSize& kept = by_dtype[case_dtype(profile.subject.bulk)];
    kept = {std::max(kept.ulp, words.ulp), std::max(kept.abs, words.abs)};
  }
  return by_dtype;
}

}  // namespace

Contract contract_for(std::span<const Profile> profiles) {
  const Op& op = *profiles.front().subject.bulk.op;
  const KernelInfo& kernel = profiles.front().subject.task.kernel_info();
  Contract contract = contract_of(kernel);
  for (size_t input = 0; input < op.inputs.size(); ++input) {
    const ValueRange* const declared = contract.domain_of(op, input);
    const auto domain =
        common_domain(profiles, input, declared != nullptr ? *declared : ValueRange());
    if (domain) contract.domains[domain_key(op, input)] = *domain;
  }

  const std::map<DType, ErrorSize> by_dtype = words_by_dtype(profiles, contract);
  const bool has_several_dtypes =
      by_dtype.size() > 1 || DTypeSet::from_mask(kernel.dtypes).size() > 1;
  const bool are_all_measured = by_dtype.size() >= DTypeSet::from_mask(kernel.dtypes).size();
  for (const auto& [dtype, words] : by_dtype) {
    for (const auto& [word, limit] : {std::pair{"ulp", words.ulp}, std::pair{"abs", words.abs}}) {
      if (are_all_measured) contract.limits.erase(word);
      contract.limits.erase(key_for_dtype(word, dtype));
      if (limit > 0)
        contract.limits[has_several_dtypes ? key_for_dtype(word, dtype) : word] = limit;
    }
  }
  return contract;
}

}  // namespace assay
