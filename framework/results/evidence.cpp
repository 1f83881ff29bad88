#include "framework/results/evidence.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "framework/results/result_text.h"
#include "framework/support/text.h"

namespace assay {
namespace {

auto all_but_cases(const Missing& work) {
  return std::tie(work.backend, work.kernel, work.cpu, work.device, work.check_threads,
                  work.sanitized, work.cause);
}

uint64_t key_of(const std::string& digest, uint64_t seed) { return stable_hash(digest, seed); }

}  // namespace

std::string line_digest(std::string_view case_line) {
  constexpr int dropped_bits = 4;  // so that a string holds it without an allocation
  return fmt::format("{:015x}", stable_hash(case_line) >> dropped_bits);
}

ResultIndex::ResultIndex(const Results& run) {
  by_case_.reserve(run.results.size());
  for (const Result& result : run.results) {
    const std::string digest =
        result.unfitted.empty() ? line_digest(result.case_line) : result.unfitted;
    by_case_.emplace(key_of(digest, result.seed.value_or(run.context.seed)), &result);
  }
}

bool ResultIndex::answers(const Missing& work, const MissingCase& wanted, uint64_t seed) const {
  const auto [first, last] =
      by_case_.equal_range(key_of(line_digest(wanted.case_line), wanted.seed.value_or(seed)));
  return std::any_of(first, last, [&](const auto& entry) {
    const Result& result = *entry.second;
    // A result without a kernel says that none of the backend's takes the case.
    const bool of_kernel =
        work.kernel.empty() || result.kernel.empty() || result.kernel == work.kernel;
    const bool on_core = work.cpu.empty() || result.cpu == work.cpu;
    const bool on_device = work.device.empty() || result.device == work.device;
    const bool under_conditions =
        result.check_threads == work.check_threads && (result.sanitized || !work.sanitized);
    return result.backend == work.backend && of_kernel && on_core && on_device && under_conditions;
  });
}

void ResultIndex::drop_answered(std::vector<Missing>& missing, uint64_t seed) const {
  for (Missing& work : missing) {
    std::erase_if(work.cases,
                  [&](const MissingCase& wanted) { return answers(work, wanted, seed); });
  }
  std::erase_if(missing, [](const Missing& work) { return work.cases.empty(); });
}

void add_missing(std::vector<Missing>& missing, Missing more) {
  const auto alike = std::ranges::find(missing, all_but_cases(more), all_but_cases);
  if (alike == missing.end()) {
    missing.push_back(std::move(more));
  } else {
    std::ranges::move(more.cases, std::back_inserter(alike->cases));
  }
}

std::vector<std::string> uncompared_kernels(const Results& run) {
  using Name = std::pair<std::string_view, std::string_view>;
  std::map<Name, const Result*> doubted;
  for (const Result& result : run.results) {
    if (is_vacuous(result)) doubted.try_emplace({result.backend, result.kernel}, &result);
  }
  for (const Result& result : run.results) {
    const bool was_compared = result.status != Status::unsupported && !is_vacuous(result);
    if (was_compared) doubted.erase({result.backend, result.kernel});
  }
  std::vector<std::string> labels;
  for (const auto& [name, result] : doubted) {
    std::string label = kernel_label(*result);
    const bool is_vouched_for = std::ranges::count(run.context.compared_elsewhere, label) > 0;
    if (!is_vouched_for) labels.push_back(std::move(label));
  }
  return labels;
}

bool nothing_ran(const Results& run) {
  const auto is_unsupported = [](const Result& result) {
    return result.status == Status::unsupported;
  };
  return run.context.compared_elsewhere.empty() && std::ranges::all_of(run.results, is_unsupported);
}

}  // namespace assay
