#include "validation/plan.h"

#include <algorithm>
#include <map>

#include "framework/backend/kernel_contracts.h"
#include "framework/support/text.h"
#include "validation/kernel_files.h"
#include "validation/offers.h"
#include "validation/size_class.h"

namespace assay {
namespace {

bool is_selected(const KernelInfo& kernel, const Op& op, std::span<const std::string> globs) {
  return kernel.op == op.name && matches_any(globs, kernel.name);
}

bool is_for(const Case& test_case, const Backend& backend, const KernelInfo& kernel) {
  return test_case.made_for.empty() ||
         std::ranges::count(test_case.made_for, backend.name + "/" + kernel.name) > 0;
}

class Planner {
 public:
  explicit Planner(const PlanRequest& request) : request_(request) {}

  PlannedCase plan(const Case& test_case) {
    PlannedCase planned{.test_case = &test_case};
    if (!test_case.expect.empty()) planned.goldens = request_.goldens;
    for (const Backend& selected : request_.backends) {
      const Backend& backend = backend_for(selected, test_case);
      TaskGroup group = group_on(backend, test_case);
      const bool must_answer =
          !test_case.generated && must_answer_without_kernel(backend, *test_case.op);
      if (group.tasks.empty() && !must_answer) continue;
      if (&backend != &selected) ++too_large_for[selected.machine.sanitizer];
      planned.groups.push_back(std::move(group));
    }
    return planned;
  }

  std::map<const Sanitizer*, size_t> too_large_for;

 private:
  const std::vector<size_t>& kernels_for(const Backend& backend, const Op& op) {
    const auto [known, is_new] = kernels_.try_emplace({&backend, &op});
    if (!is_new) return known->second;
    for (size_t i = 0; i < backend.kernels.size(); ++i) {
      if (is_selected(backend.kernels[i], op, request_.settings.kernel_globs)) {
        require_valid_contract(backend, i);
        known->second.push_back(i);
      }
    }
    return known->second;
  }

  bool must_answer_without_kernel(const Backend& backend, const Op& op) {
    const bool has_op = !kernels_for(backend, op).empty();
    if (request_.coverage == Coverage::its_ops) return has_op;
    if (request_.coverage == Coverage::all_but_disclaimed) return !has_op;
    return request_.coverage == Coverage::every_case;
  }

  Tuning tuning_for(const Backend& backend, const KernelInfo& kernel, const Case& test_case) const {
    const std::optional<NamedTuning>& given = request_.settings.tuning;
    if (!given) return request_.tunings.find(backend, kernel, test_case);
    return tuning_or_defaults(kernel, *given);
  }

  const Backend& backend_for(const Backend& selected, const Case& test_case) const {
    if (selected.machine.sanitizer == nullptr) return selected;
    const auto plain = std::ranges::find(request_.unsanitized, selected.name, &Backend::name);
    if (plain == request_.unsanitized.end()) return selected;
    const bool is_simulator = !selected.machine.sanitizer->device.empty();
    const SizeClass largest = is_simulator ? SizeClass::tiny : SizeClass::cheap;
    return size_class(test_case) <= largest ? selected : *plain;
  }

  TaskGroup group_on(const Backend& backend, const Case& test_case) {
    TaskGroup group{&test_case, &backend, &request_.settings};
    for (const size_t index : kernels_for(backend, *test_case.op)) {
      const KernelInfo& kernel = backend.kernels[index];
      if (!is_offered(test_case, kernel) || !is_for(test_case, backend, kernel)) continue;
      group.tasks.push_back({.test_case = &test_case,
                             .backend = &backend,
                             .kernel = index,
                             .tuning = tuning_for(backend, kernel, test_case),
                             .settings = &request_.settings});
    }
    return group;
  }

  const PlanRequest& request_;
  std::map<std::pair<const Backend*, const Op*>, std::vector<size_t>> kernels_;
};

}  // namespace

Plan make_plan(CaseList cases, const PlanRequest& request) {
  Plan plan(request.settings);
  plan.storage = std::move(cases.cases);
  plan.unmapped = std::move(cases.unmapped);
  plan.in_other_shards = std::move(cases.in_other_shards);
  Planner planner(request);
  for (const Case& test_case : plan.storage) {
    PlannedCase planned = planner.plan(test_case);
    if (!planned.is_empty()) plan.cases.push_back(std::move(planned));
  }
  plan.too_large_for = std::move(planner.too_large_for);
  compile_kernel_files(plan);
  return plan;
}

PlannedCase plan_case(const Case& test_case, const PlanRequest& request) {
  return Planner(request).plan(test_case);
}

bool has_kernel_for(const Backend& backend, const Op& op, std::span<const std::string> globs) {
  return std::ranges::any_of(
      backend.kernels, [&](const KernelInfo& kernel) { return is_selected(kernel, op, globs); });
}

}  // namespace assay
