#include "report/pairing.h"

#include <map>
#include <string>
#include <tuple>

namespace assay {
namespace {

// The results of one identity. The defaults have an empty tuning, and so come first.
using ByTuning = std::map<decltype(Result::tuning), const Result*>;
using Index = std::map<std::string, ByTuning>;

// Of several results with one identity and tuning, as under several seeds, the weightiest is kept.
auto weight(const Result& result) {
  return std::tuple{is_unexpected(result), is_failure(result.status),     gave_no_answer(result),
                    result.wrong_elements, result.status == Status::pass, is_measured(result),
                    !result.vacuous,       result.error_ratio.value_or(0)};
}

Index index_of(const Results& run) {
  Index index;
  for (const Result& result : run.results) {
    const Result*& kept = index[identity(result)][result.tuning];
    if (kept == nullptr || weight(result) > weight(*kept)) kept = &result;
  }
  return index;
}

std::string identity_on_any_device(const ByTuning& results) {
  Result result = *results.begin()->second;
  result.device.clear();
  result.cpu.clear();
  return identity(result);
}

// The old result with the same tuning, else that of the defaults, else any.
const Result* counterpart(const Result& result, const ByTuning& old) {
  if (old.empty()) return nullptr;
  const auto same_tuning = old.find(result.tuning);
  return same_tuning != old.end() ? same_tuning->second : old.begin()->second;
}

// One result that stands for all of an identity: a pass, if there is one, since that can be lost.
const Result* representative(const ByTuning& results) {
  for (const auto& [tuning, result] : results) {
    if (result->status == Status::pass) return result;
  }
  return results.begin()->second;
}

}  // namespace

std::vector<ResultPair> pair_results(const Results& before, const Results& after) {
  const Index old_index = index_of(before);
  const Index new_index = index_of(after);
  std::multimap<std::string, ByTuning> left_over;
  for (const auto& [key, results] : old_index) {
    if (!new_index.contains(key)) left_over.emplace(identity_on_any_device(results), results);
  }

  std::vector<ResultPair> pairs;
  for (const auto& [key, results] : new_index) {
    ByTuning old;
    if (const auto same_device = old_index.find(key); same_device != old_index.end()) {
      old = same_device->second;
    } else if (const auto elsewhere = left_over.extract(identity_on_any_device(results))) {
      old = elsewhere.mapped();
    }
    for (const auto& [tuning, result] : results)
      pairs.push_back({counterpart(*result, old), result});
  }
  for (const auto& [key, results] : left_over) pairs.push_back({representative(results), nullptr});
  return pairs;
}

}  // namespace assay
