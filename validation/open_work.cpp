#include "validation/open_work.h"

#include <algorithm>
#include <tuple>

#include "framework/results/evidence.h"
#include "framework/results/reproducer_notes.h"
#include "framework/results/result_text.h"
#include "validation/reproducer.h"

namespace assay {
namespace {

OpenWork work_of(const Result& result, uint64_t seed) {
  OpenWork work{.case_line = result.case_line,
                .source = result.source,
                .seed = result.seed.value_or(seed),
                .backend = result.backend,
                .kernel = result.kernel,
                .cpu = result.cpu,
                .device = result.sanitized ? "" : result.device,
                .check_threads = result.check_threads,
                .sanitized = result.sanitized,
                .require_supported = result.kernel.empty() && is_failure(result.status),
                .generated = result.generated};
  if (!result.kernel.empty()) work.tuning = result.tuning;
  SpeltReplay replay{.history = result.history};
  // There may be thousands of untried ones, and the tried ones stand for them.
  if (!is_untried(result)) replay.attempts = attempts_of(result.repro);
  if (!replay.is_plain()) work.replays.emplace(result.kernel, std::move(replay));
  return work;
}

auto identity_of(const OpenWork& work) {
  return std::tuple(work.case_line, work.source, work.seed, work.backend, work.kernel, work.cpu,
                    work.device, work.check_threads, work.sanitized, work.require_supported,
                    work.tuning);
}

// For a failure of no one case.
bool may_be_about(const Result& failure, const Result& result) {
  return !is_caseless(result) && result.backend == failure.backend &&
         (failure.op.empty() || result.op == failure.op);
}

}  // namespace

std::vector<OpenWork> open_work_of(const Results& run) {
  const uint64_t seed = run.context.seed;
  std::vector<OpenWork> open;
  std::map<decltype(identity_of({})), size_t> places;  // in `open`
  const auto add = [&](OpenWork work) {
    const auto [place, is_new] = places.try_emplace(identity_of(work), open.size());
    if (is_new) {
      open.push_back(std::move(work));
    } else {
      open[place->second].replays.merge(work.replays);
    }
  };

  std::vector<const Result*> caseless_failures;
  for (const Result& result : run.results) {
    if (is_unexpected(result) && is_caseless(result)) caseless_failures.push_back(&result);
  }
  const std::vector<std::string> uncompared = uncompared_kernels(run);
  for (const Result& result : run.results) {
    const auto is_about_it = [&](const Result* failure) { return may_be_about(*failure, result); };
    const bool is_uncompared =
        is_vacuous(result) && std::ranges::count(uncompared, kernel_label(result)) > 0;
    if (std::ranges::any_of(caseless_failures, is_about_it)) {
      OpenWork of_all_kernels = work_of(result, seed);
      of_all_kernels.kernel.clear();
      of_all_kernels.tuning.reset();
      add(std::move(of_all_kernels));
    } else if (is_uncompared || (is_unexpected(result) && !is_caseless(result))) {
      add(work_of(result, seed));
    }
  }

  for (const Missing& work : run.context.missing) {
    for (const MissingCase& each : work.cases) {
      add({.case_line = each.case_line,
           .source = each.source,
           .seed = each.seed.value_or(seed),
           .backend = work.backend,
           .kernel = work.kernel,
           .cpu = work.cpu,
           .device = work.sanitized ? "" : work.device,
           .check_threads = work.check_threads,
           .sanitized = work.sanitized});
    }
  }
  return open;
}

}  // namespace assay
