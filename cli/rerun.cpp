#include "cli/rerun.h"

#include <algorithm>
#include <map>

#include "datasets/fills.h"
#include "framework/support/text.h"
#include "report/summary.h"

namespace assay {
namespace {

std::string kernel_and_case(const Result& result) {
  return kernel_label(result) + " " + result.case_line;
}

// A line with a digest is looked up in the file that it came from.
Case recover(const Result& failure, const Selection& given, const Program& program) {
  Selection selection;
  selection.max_memory = given.max_memory;
  if (failure.case_line.find("=digest-") == std::string::npos || failure.source.empty()) {
    selection.lines = {failure.case_line};
  } else {
    const size_t colon = failure.source.find_last_not_of("0123456789");
    const bool has_line = colon != std::string::npos && failure.source[colon] == ':';
    selection.inputs = {has_line ? failure.source.substr(0, colon) : failure.source};
  }
  for (Case& candidate : select_cases(selection, program, Fills::every, "").cases) {
    fit_outputs(candidate);
    if (selection.inputs.empty() || canonical_line(candidate) == failure.case_line)
      return candidate;
  }
  refuse("{} no longer holds the case {}", failure.source, excerpt(failure.case_line));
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

void Rerun::adopt_cores(Selection& selection) const {
  if (!selection.backends.cpus.empty()) return;
  std::set<std::string> cores;
  for (const Result& failure : failures_) {
    if (failure.emulated && !failure.cpu.empty()) cores.insert(failure.cpu);
  }
  selection.backends.cpus.assign(cores.begin(), cores.end());
}

std::vector<Task> Rerun::tasks(const Selection& selection, const Program& program,
                               const std::vector<Backend>& backends) const {
  std::vector<Task> tasks;
  std::map<std::pair<std::string, uint64_t>, size_t> places;
  for (const Result& failure : failures_) {
    const auto backend = std::find_if(backends.begin(), backends.end(), [&](const Backend& each) {
      return each.name == failure.backend &&
             (!each.is_emulated() || each.machine.core == failure.cpu);
    });
    if (backend == backends.end()) {
      if (!selection.backends.names.empty()) continue;
      refuse("{} has failures on the backend {}; give its --plugin or --backend again", path_,
             excerpt(failure.backend));
    }
    const auto [place, is_new] =
        places.try_emplace({failure.case_line, *failure.seed}, tasks.size());
    if (is_new) {
      Case& recovered =
          tasks.emplace_back(Task{recover(failure, selection, program), {}}).test_case;
      recovered.seed = failure.seed;
      recovered.source = failure.source;
    }
    std::vector<size_t>& wanted = tasks[place->second].backends;
    const size_t index = backend - backends.begin();
    if (std::find(wanted.begin(), wanted.end(), index) == wanted.end()) wanted.push_back(index);
  }
  return tasks;
}

bool Rerun::concerns(const Result& result) const {
  Result unsupported_before = result;
  unsupported_before.kernel.clear();
  return result.status != Status::pass || kernels_and_cases_.contains(kernel_and_case(result)) ||
         kernels_and_cases_.contains(kernel_and_case(unsupported_before));
}

}  // namespace assay
