#include "report/pairing.h"

#include <map>
#include <string>
#include <tuple>

namespace assay {
namespace {

using Index = std::map<std::string, const Result*>;

// Of several results with one identity, as under several seeds, the weightiest is kept.
auto weight(const Result& result) {
  return std::tuple{is_unexpected(result), is_failure(result.status),     gave_no_answer(result),
                    result.wrong_elements, result.status == Status::pass, is_measured(result),
                    !result.vacuous,       result.error_ratio.value_or(0)};
}

Index index_of(const Results& run) {
  Index index;
  for (const Result& result : run.results) {
    const Result*& kept = index[identity(result)];
    if (kept == nullptr || weight(result) > weight(*kept)) kept = &result;
  }
  return index;
}

std::string identity_on_any_device(Result result) {
  result.device.clear();
  result.cpu.clear();
  return identity(result);
}

}  // namespace

std::vector<ResultPair> pair_results(const Results& before, const Results& after) {
  const Index old_index = index_of(before);
  const Index new_index = index_of(after);
  std::multimap<std::string, const Result*> left_over;
  for (const auto& [key, result] : old_index) {
    if (!new_index.contains(key)) left_over.emplace(identity_on_any_device(*result), result);
  }

  std::vector<ResultPair> pairs;
  for (const auto& [key, result] : new_index) {
    const Result* old = nullptr;
    if (const auto same_device = old_index.find(key); same_device != old_index.end()) {
      old = same_device->second;
    } else if (const auto elsewhere = left_over.extract(identity_on_any_device(*result))) {
      old = elsewhere.mapped();
    }
    pairs.push_back({old, result});
  }
  for (const auto& [key, result] : left_over) pairs.push_back({result, nullptr});
  return pairs;
}

}  // namespace assay
