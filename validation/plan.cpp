#include "validation/plan.h"

#include <algorithm>
#include <map>

#include "framework/support/text.h"
#include "validation/contract.h"
#include "validation/kernel_files.h"
#include "validation/size_class.h"

namespace assay {
namespace {

bool is_selected(const KernelInfo& kernel, const Op& op, std::span<const std::string> globs) {
  return kernel.op == op.name && matches_any(globs, kernel.name);
}

class Planner {
 public:
  Planner(const PlanRequest& request, Plan& plan) : request_(request), plan_(plan) {}

  void add(const Case& test_case) {
    PlannedCase planned{.test_case = &test_case,
                        .checks_goldens = request_.checks_goldens && !test_case.expect.empty()};
    for (const Backend& selected : request_.backends) {
      const bool has_op = !kernels_for(selected, *test_case.op).empty();
      if (!has_op && request_.coverage != Coverage::every_case) continue;
      const Backend& backend = backend_for(selected, test_case);
      TaskGroup group = group_on(backend, test_case);
      if (group.tasks.empty() && request_.coverage == Coverage::its_dtypes) continue;
      if (&backend != &selected) ++plan_.too_large_for[selected.machine.sanitizer];
      planned.groups.push_back(std::move(group));
    }
    if (!planned.is_empty()) plan_.cases.push_back(std::move(planned));
  }

 private:
  const std::vector<size_t>& kernels_for(const Backend& backend, const Op& op) {
    const auto [known, is_new] = kernels_.try_emplace({&backend, &op});
    if (!is_new) return known->second;
    for (size_t i = 0; i < backend.kernels.size(); ++i) {
      if (is_selected(backend.kernels[i], op, request_.settings.kernel_globs)) {
        known->second.push_back(i);
      }
    }
    return known->second;
  }

  const Backend& backend_for(const Backend& selected, const Case& test_case) const {
    if (selected.machine.sanitizer == nullptr) return selected;
    const auto plain = std::ranges::find(request_.unsanitized, selected.name, &Backend::name);
    if (plain == request_.unsanitized.end()) return selected;
    return size_class(test_case) == SizeClass::tiny ? selected : *plain;
  }

  TaskGroup group_on(const Backend& backend, const Case& test_case) {
    TaskGroup group{&test_case, &backend, &request_.settings};
    const DType dtype = case_dtype(test_case);
    for (const size_t index : kernels_for(backend, *test_case.op)) {
      const KernelInfo& kernel = backend.kernels[index];
      if (!possible_dtypes(kernel).contains(dtype)) continue;
      group.tasks.push_back({.test_case = &test_case,
                             .backend = &backend,
                             .kernel = index,
                             .tuning = request_.tunings.find(backend, kernel, test_case),
                             .settings = &request_.settings});
    }
    return group;
  }

  const PlanRequest& request_;
  Plan& plan_;
  std::map<std::pair<const Backend*, const Op*>, std::vector<size_t>> kernels_;
};

}  // namespace

Plan make_plan(CaseList cases, const PlanRequest& request) {
  Plan plan(request.settings);
  plan.storage = std::move(cases.cases);
  plan.unmapped = std::move(cases.unmapped);
  Planner planner(request, plan);
  for (const Case& test_case : plan.storage) planner.add(test_case);
  compile_kernel_files(plan);
  return plan;
}

bool has_kernel_for(const Backend& backend, const Op& op, std::span<const std::string> globs) {
  return std::ranges::any_of(
      backend.kernels, [&](const KernelInfo& kernel) { return is_selected(kernel, op, globs); });
}

}  // namespace assay
