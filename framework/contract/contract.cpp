#include "framework/contract/contract.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/contract/vocabulary.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string word_text(const std::string& key, const ValueRange& domain) {
  return fmt::format("{}={},{}", key, domain.low, domain.high);
}

std::string word_text(const std::string& key, double limit) {
  return fmt::format("{}={}", key, limit);
}

std::string word_text(const std::string& key, const std::set<std::string>& values) {
  return fmt::format("{}={}", key, fmt::join(values, ","));
}

// `ulp=8` is also `ulp.f16=8`.
double limit_or_general(const Contract& contract, const std::string& key) {
  const std::string stem = key.substr(0, key.find('.'));
  return std::max(contract.limit(key), contract.limit(stem));
}

// Whether the value, or a coarser one, is allowed already.
bool covers(const Contract& contract, const std::string& key, const std::string& value) {
  if (contract.chooses(key, value)) return true;
  if (key == "accumulator") return contract.narrow_accumulator;
  if (key == "operands") return value == "tf32" && contract.choices.contains(key);
  return value == "winograd2" && contract.chooses(key, "winograd4");
}

}  // namespace

double Contract::limit(const std::string& key) const {
  const auto found = limits.find(key);
  return found == limits.end() ? 0 : found->second;
}

double Contract::limit(const std::string& key, DType dtype) const {
  if (limits.empty()) return 0;
  return std::max(limit(key), limit(key_for_dtype(key, dtype)));
}

bool Contract::chooses(const std::string& key, std::string_view value) const {
  const auto found = choices.find(key);
  return found != choices.end() && found->second.contains(std::string(value));
}

const ValueRange* Contract::domain_of(const Op& op, size_t input) const {
  if (domains.empty()) return nullptr;
  const auto found = domains.find(domain_key(op, input));
  return found == domains.end() ? nullptr : &found->second;
}

std::vector<std::string> words_of(const Contract& contract) {
  std::vector<std::string> words;
  const auto add_all = [&](const auto& by_key) {
    for (const auto& [key, value] : by_key) words.push_back(word_text(key, value));
  };
  add_all(contract.domains);
  add_all(contract.choices);
  add_all(contract.limits);
  return words;
}

std::string contract_line(const Contract& contract) {
  return fmt::to_string(fmt::join(words_of(contract), " "));
}

Contract with_words(Contract contract, const Contract& added) {
  for (const auto& [key, domain] : added.domains) {
    ValueRange& own = contract.domains[key];
    const ValueRange common{std::max(own.low, domain.low), std::min(own.high, domain.high)};
    if (common.is_empty()) {
      refuse("{} and {} leave no value", word_text(key, own), word_text(key, domain));
    }
    own = common;
  }
  for (const auto& [key, limit] : added.limits) {
    contract.limits[key] = std::max(contract.limit(key), limit);
  }
  for (const auto& [key, values] : added.choices) {
    contract.choices[key].insert(values.begin(), values.end());
  }
  return contract;
}

std::vector<std::string> loosened_words(const Contract& before, const Contract& after) {
  std::vector<std::string> loosened;
  const auto add = [&](const auto& earlier, const std::string& key, const auto& value) {
    const auto old = earlier.find(key);
    const std::string from = old == earlier.end() ? "" : word_text(key, old->second) + " -> ";
    loosened.push_back(from + word_text(key, value));
  };
  for (const auto& [key, domain] : after.domains) {
    const auto old = before.domains.find(key);
    const bool keeps_all = old != before.domains.end() && domain.low <= old->second.low &&
                           domain.high >= old->second.high;
    if (!keeps_all) add(before.domains, key, domain);
  }
  for (const auto& [key, values] : after.choices) {
    const auto was_allowed = [&, &key = key](const std::string& value) {
      return covers(before, key, value);
    };
    if (!std::ranges::all_of(values, was_allowed)) add(before.choices, key, values);
  }
  for (const auto& [key, limit] : after.limits) {
    if (limit > limit_or_general(before, key)) add(before.limits, key, limit);
  }
  return loosened;
}

}  // namespace assay
