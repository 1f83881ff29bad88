#include "report/replacement.h"

#include <algorithm>
#include <tuple>

#include "framework/support/text.h"

namespace assay {
namespace {

// A benchmark checks less than a validation does, so neither may replace the other's result.
std::string kind_of(const RunContext& context) {
  for (const std::string_view word : split(context.command, ' ')) {
    if (word == "validate" || word == "bench" || word == "fuzz" || word == "accuracy") {
      return std::string(word);
    }
  }
  return {};
}

bool has_same_conditions(const Entry& later, const Entry& earlier) {
  const auto conditions = [](const Entry& entry) {
    const Result& result = *entry.result;
    const bool has_drawn_inputs = result.case_line.find(" fill=") != std::string::npos;
    const uint64_t seed = has_drawn_inputs ? result.seed.value_or(entry.part->context().seed) : 0;
    return std::tuple(seed, result.check_threads, result.sanitized);
  };
  // A check under a tuning includes one of the defaults.
  const bool has_tuning = later.result->tuning == earlier.result->tuning ||
                          (earlier.result->tuning.empty() && later.part->kind == "validate");
  return has_tuning && conditions(later) == conditions(earlier);
}

// A failure stands until a real check is made under the conditions that showed it.
bool replaces(const Entry& later, const Entry& earlier) {
  if (later.part <= earlier.part) return false;
  if (!is_failure(earlier.result->status)) return true;
  return !is_vacuous(*later.result) && has_same_conditions(later, earlier);
}

// As in identity(), a seed is no part of it.
std::string_view case_of(const Entry& entry) { return entry.key.substr(0, entry.key.find('\n')); }

}  // namespace

Part::Part(ResultsFile& source) : file(&source), kind(kind_of(source.run.context)) {
  keys.reserve(source.run.results.size());
  for (const Result& result : source.run.results) keys.push_back(key_of(result));
}

bool Part::is_rerun() const {
  return context().command.find(" --rerun-failed") != std::string::npos;
}

std::string Part::key_of(const Result& result) const { return identity(result) + kind; }

Replacement::Replacement(std::span<const Part> parts) {
  for (const Part& part : parts) {
    for (size_t i = 0; i < part.keys.size(); ++i) {
      entries_.push_back({&part, part.keys[i], &part.file->run.results[i]});
    }
  }
  if (parts.size() == 1) return;
  for (const Entry& entry : entries_) by_case_.emplace(case_of(entry), &entry);
}

bool Replacement::is_replaced(const Entry& entry) const {
  if (has_successor(entry)) return true;
  const Result& result = *entry.result;
  if (result.case_line == every_case_line) return has_run_since(entry);
  if (result.case_line == worker_exit_line) return all_ran_again(entry);
  return result.kernel.empty() && is_now_supported(entry);
}

bool Replacement::has_successor(const Entry& entry) const {
  const auto [first, last] = by_case_.equal_range(case_of(entry));
  return std::any_of(first, last, [&](const auto& each) {
    return each.second->key == entry.key && replaces(*each.second, entry);
  });
}

bool Replacement::is_now_supported(const Entry& refusal) const {
  const auto [first, last] = by_case_.equal_range(case_of(refusal));
  return std::any_of(first, last, [&](const auto& each) {
    const Entry& later = *each.second;
    if (later.part <= refusal.part || later.result->kernel.empty()) return false;
    Result of_any_kernel = *later.result;
    of_any_kernel.kernel.clear();
    return later.part->key_of(of_any_kernel) == refusal.key;
  });
}

bool Replacement::has_run_since(const Entry& idle) const {
  return std::ranges::any_of(entries_, [&](const Entry& later) {
    return later.part > idle.part && !is_caseless(*later.result) &&
           later.result->kernel == idle.result->kernel &&
           later.result->backend == idle.result->backend;
  });
}

// Any case that a worker ran may have made it crash at its exit.
bool Replacement::all_ran_again(const Entry& crash) const {
  bool has_suspects = false;
  for (const Entry& entry : entries_) {
    const Result& result = *entry.result;
    const bool ran_there = entry.part == crash.part && result.backend == crash.result->backend &&
                           result.cpu == crash.result->cpu;
    if (!ran_there || result.kernel.empty() || is_caseless(result)) continue;
    if (!has_successor(entry)) return false;
    has_suspects = true;
  }
  return has_suspects;
}

}  // namespace assay
