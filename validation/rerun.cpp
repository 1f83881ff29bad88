#include "validation/rerun.h"

#include <algorithm>
#include <map>

#include "datasets/fills.h"
#include "framework/results/result_text.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Where one case failed.
struct FailedOn {
  bool goldens = false;
  std::set<const Backend*> backends;
};

std::string kernel_and_case(const Result& result) {
  return kernel_label(result) + " " + result.case_line;
}

// "my.cases" of "my.cases:3".
std::string file_of(const std::string& source) {
  const size_t colon = source.find_last_not_of("0123456789");
  const bool has_line = colon != std::string::npos && source[colon] == ':';
  return has_line ? source.substr(0, colon) : source;
}

// A line with a digest is looked up in the file that it came from.
Case find_case(const Result& failure, uint64_t max_memory, const Registry& registry) {
  if (!has_digest(failure.case_line) || failure.source.empty()) {
    const CaseSelection line{.lines = {failure.case_line}, .max_memory = max_memory};
    return fitted_copy(select_cases(line, registry, Fills::every).cases.front());
  }
  const CaseSelection file{.inputs = {file_of(failure.source)}, .max_memory = max_memory};
  for (Case& candidate : select_cases(file, registry, Fills::every).cases) {
    fit_outputs(candidate);
    if (canonical_line(candidate) == failure.case_line) return candidate;
  }
  refuse("{} no longer holds the case {}", failure.source, excerpt(failure.case_line));
}

const Backend* backend_of(const Result& failure, std::span<const Backend> backends) {
  for (const Backend& backend : backends) {
    const bool same_core = !backend.is_emulated() || backend.machine.core == failure.cpu;
    if (backend.name == failure.backend && same_core) return &backend;
  }
  return nullptr;
}

}  // namespace

Rerun::Rerun(const std::string& path) : path_(path) {
  Results earlier = read_results(path);
  for (Result& result : earlier.results) {
    if (!is_unexpected(result)) continue;
    result.seed = result.seed.value_or(earlier.context.seed);
    kernels_and_cases_.insert(kernel_and_case(result));
    failures_.push_back(std::move(result));
  }
}

std::vector<std::string> Rerun::cores() const {
  std::set<std::string> cores;
  for (const Result& failure : failures_) {
    if (failure.emulated && !failure.cpu.empty()) cores.insert(failure.cpu);
  }
  return {cores.begin(), cores.end()};
}

Plan Rerun::plan(const Selection& selection, const Registry& registry, PlanRequest request) const {
  CaseList list;
  std::vector<FailedOn> failed_on;  // of each of those cases
  std::map<std::pair<std::string, uint64_t>, size_t> places;
  for (const Result& failure : failures_) {
    const bool of_goldens = failure.backend == reference_name;
    const Backend* const backend = backend_of(failure, request.backends);
    if (!of_goldens && backend == nullptr) {
      if (!selection.backends.names.empty()) continue;
      refuse("{} has failures on the backend {}; give its --plugin or --backend again", path_,
             excerpt(failure.backend));
    }
    const auto [place, is_new] =
        places.try_emplace({failure.case_line, *failure.seed}, list.cases.size());
    if (is_new) {
      Case& found =
          list.cases.emplace_back(find_case(failure, selection.cases.max_memory, registry));
      found.seed = failure.seed;
      found.source = failure.source;
      failed_on.emplace_back();
    }
    if (of_goldens) {
      failed_on[place->second].goldens = true;
    } else {
      failed_on[place->second].backends.insert(backend);
    }
  }

  request.coverage = Coverage::every_case;
  request.checks_goldens = true;
  Plan plan = make_plan(std::move(list), request);
  for (PlannedCase& planned : plan.cases) {
    const FailedOn& failed = failed_on[planned.test_case - plan.storage.data()];
    planned.checks_goldens = planned.checks_goldens && failed.goldens;
    std::erase_if(planned.groups,
                  [&](const TaskGroup& group) { return !failed.backends.contains(group.backend); });
  }
  return plan;
}

bool Rerun::is_news(const Result& result) const {
  if (result.status != Status::pass) return true;
  Result unsupported_before = result;
  unsupported_before.kernel.clear();
  return kernels_and_cases_.contains(kernel_and_case(result)) ||
         kernels_and_cases_.contains(kernel_and_case(unsupported_before));
}

}  // namespace assay
