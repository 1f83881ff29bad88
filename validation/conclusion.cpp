#include "validation/conclusion.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "datasets/fills.h"
#include "framework/backend/worker_source.h"
#include "framework/results/evidence.h"
#include "framework/results/result_text.h"
#include "framework/support/interrupts.h"
#include "validation/case_checker.h"
#include "validation/selection.h"
#include "validation/task_result.h"
#include "validation/workers.h"

namespace assay {
namespace {

// A kernel, on whatever core.
std::string label_of(const Task& task) {
  return kernel_label({.backend = task.backend->name, .kernel = task.kernel_info().name});
}

struct IdleKernel {
  const TaskGroup* group;
  const Task* task;
  bool had_company = false;  // of another kernel, whose result would hide that this one declined
};

std::map<std::string, IdleKernel> find_idle_kernels(std::span<const PlannedCase> cases,
                                                    const Results& run) {
  using Name = std::pair<std::string_view, std::string_view>;
  std::set<Name> busy;
  std::set<Name> ops_run;
  for (const Result& result : run.results) {
    if (result.kernel.empty() && result.omission == Omission::declined) continue;
    busy.emplace(result.backend, result.kernel);
    ops_run.emplace(result.backend, result.op);
  }
  std::set<std::string_view> unfinished;
  for (const Missing& work : run.context.missing) unfinished.insert(work.backend);

  std::map<std::string, IdleKernel> idle;
  for (const PlannedCase& planned : cases) {
    for (const TaskGroup& group : planned.groups) {
      const std::string& backend = group.backend->name;
      if (unfinished.contains(backend)) continue;
      for (const Task& task : group.tasks) {
        const KernelInfo& kernel = task.kernel_info();
        if (busy.contains({backend, kernel.name})) continue;
        idle.try_emplace(label_of(task), &group, &task, ops_run.contains({backend, kernel.op}));
      }
    }
  }
  return idle;
}

// The cheapest first.
std::vector<const Case*> by_cost(const std::vector<std::span<const Case>>& lists) {
  std::vector<std::pair<double, const Case*>> costs;
  for (const Case& test_case : lists | std::views::join) {
    const Cost cost = case_cost(test_case);
    costs.emplace_back(cost.flops + cost.bytes, &test_case);
  }
  std::ranges::sort(costs);
  std::vector<const Case*> sorted;
  for (const auto& [cost, test_case] : costs) sorted.push_back(test_case);
  return sorted;
}

bool is_compared_on(const Task& task, Workers& workers) {
  const Case fitted = fitted_copy(*task.test_case);
  const Verdict verdict =
      CaseChecker(fitted, task.settings->seed).check(workers.of(*task.backend), task);
  return verdict.status != Status::unsupported && !verdict.vacuous && !verdict.backend_lost;
}

// Those of the doubted kernels that are compared on a case from elsewhere. With `wants_any`, at
// least one kernel, if there is such.
std::vector<std::string> compared_elsewhere(std::set<std::string> doubted, bool wants_any,
                                            const ConclusionRequest& request) {
  std::vector<std::string> compared;
  const auto needs_any = [&] { return wants_any && compared.empty(); };
  if (doubted.empty() && !needs_any()) return compared;
  Workers workers;
  for (const Case* test_case : by_cost(request.elsewhere)) {
    if (interrupted() || (doubted.empty() && !needs_any())) break;
    const PlannedCase planned = plan_case(*test_case, *request.plan);
    if (needs_any() && planned.goldens == Goldens::reported) compared.emplace_back(reference_name);
    for (const TaskGroup& group : planned.groups) {
      for (const Task& task : group.tasks) {
        std::string label = label_of(task);
        if (!(needs_any() || doubted.contains(label)) || !is_compared_on(task, workers)) continue;
        doubted.erase(label);
        compared.push_back(std::move(label));
      }
    }
  }
  return compared;
}

// Not a kernel that failed: a failure that has turned vacuous is not mended.
std::vector<std::string> compared_earlier(const std::set<std::string>& doubted,
                                          const Results& earlier) {
  std::set<std::string> compared;
  for (const Result& result : earlier.results) {
    const bool passed = result.status == Status::pass && !result.vacuous;
    if (passed && doubted.contains(kernel_label(result))) compared.insert(kernel_label(result));
  }
  for (const Result& result : earlier.results) {
    if (is_unexpected(result)) compared.erase(kernel_label(result));
  }
  return {compared.begin(), compared.end()};
}

Result idle_result(const IdleKernel& idle, const RunContext& context, bool fails) {
  Result result = caseless_result(*idle.group, every_case_line);
  result.op = idle.task->kernel_info().op;
  result.kernel = idle.task->kernel_info().name;
  result.status = Status::unsupported;
  result.message = result.kernel + " declines every case";
  if (!fails) return result;
  result.status = Status::fail;
  result.message = "unsupported: " + result.message;
  result.repro = context.command;
  return result;
}

void add_exit_faults(std::span<const PlannedCase> cases, const RunContext& context,
                     std::vector<Result>& results) {
  std::set<const Backend*> asked;
  for (const PlannedCase& planned : cases) {
    for (const TaskGroup& group : planned.groups) {
      if (!asked.insert(group.backend).second) continue;
      std::string fault = group.backend->workers->exit_fault();
      if (fault.empty()) continue;
      Result& result = results.emplace_back(caseless_result(group, worker_exit_line));
      result.status = Status::crash;
      result.message = std::move(fault);
      result.repro = context.command;  // any of its cases may have done the damage
    }
  }
}

}  // namespace

Conclusion conclude(std::span<const PlannedCase> cases, const Results& run,
                    const ConclusionRequest& request) {
  Conclusion conclusion;
  if (interrupted()) return conclusion;
  add_exit_faults(cases, run.context, conclusion.results);

  std::map<std::string, IdleKernel> idle;
  if (request.looks_for_idle_kernels) idle = find_idle_kernels(cases, run);
  // Ours include kernels for hardware that a machine need not have.
  const auto is_the_users = [](const IdleKernel& kernel) {
    return !kernel.group->backend->comes_with_assay;
  };

  const std::vector<std::string> uncompared = uncompared_kernels(run);
  std::set<std::string> doubted(uncompared.begin(), uncompared.end());
  for (const auto& [label, kernel] : idle) {
    if (is_the_users(kernel)) doubted.insert(label);
  }
  conclusion.compared_elsewhere = compared_elsewhere(doubted, nothing_ran(run), request);
  if (request.earlier != nullptr) {
    conclusion.compared_elsewhere = compared_earlier(doubted, *request.earlier);
  }
  for (const std::string& label : conclusion.compared_elsewhere) idle.erase(label);

  for (const auto& [label, kernel] : idle) {
    conclusion.idle_kernels.push_back(label);
    if (!is_the_users(kernel) || !kernel.had_company) continue;
    conclusion.results.push_back(idle_result(kernel, run.context, request.idle_kernels_fail));
  }
  // The summary names only the first few.
  std::ranges::stable_partition(conclusion.idle_kernels, [&](const std::string& label) {
    return is_the_users(idle.at(label));
  });
  return conclusion;
}

}  // namespace assay
