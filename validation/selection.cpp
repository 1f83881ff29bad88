#include "validation/selection.h"

#include <algorithm>

#include "framework/backend/kernel_contracts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

bool is_reference(const std::string& name) { return lower_case(name) == reference_name; }

}  // namespace

bool Selection::includes_reference() const {
  if (backends.names.empty()) return backends.plugins.empty() && settings.kernel_globs.empty();
  return std::ranges::any_of(backends.names, is_reference);
}

Coverage Selection::coverage() const {
  const bool asks_for_dtypes =
      settings.require_supported || cases.names_cases() || !cases.dtypes.empty();
  const bool asks_for_ops =
      settings.kernel_globs.empty() &&
      (settings.require_supported || cases.names_cases() || !cases.ops.empty());
  if (asks_for_ops) return asks_for_dtypes ? Coverage::every_case : Coverage::all_but_disclaimed;
  return asks_for_dtypes ? Coverage::its_ops : Coverage::its_dtypes;
}

bool Selection::asks_for_unusual_dtypes() const {
  const DTypeSet wanted = cases.wanted_dtypes();
  return cases.names_cases() || (!cases.dtypes.empty() && (wanted & core_dtypes) != wanted);
}

Backends select_backends(const Selection& selection, const Catalogue& catalogue) {
  BackendOptions options = selection.backends;
  const bool named_reference = std::erase_if(options.names, is_reference) > 0;
  if (named_reference && options.names.empty() && options.plugins.empty()) {
    require_contracts_apply({}, options.contracts);
    return {};
  }

  Backends backends = find_backends(options, catalogue);
  std::vector<std::string> names;
  for (const Backend& backend : backends.found) {
    for (const KernelInfo& kernel : backend.kernels) names.push_back(kernel.name);
  }
  // One that did not start may be the one that has the kernel.
  if (!backends.failed.empty()) return backends;
  require_matches("kernel", selection.settings.kernel_globs, names);
  require_contracts_apply(backends.found, options.contracts);
  return backends;
}

void require_effect(const Selection& selection, const Backends& backends) {
  if (!backends.failed.empty()) return;
  const BackendOptions& options = selection.backends;
  const TaskSettings& settings = selection.settings;
  const auto none_is = [&](const auto& holds) {
    return std::ranges::none_of(backends.found, [&](const Backend& backend) {
      return std::ranges::any_of(backend.kernels, [&](const KernelInfo& kernel) {
        return matches_any(settings.kernel_globs, kernel.name) && holds(backend, kernel);
      });
    });
  };
  const auto sanitized = [](const Backend& backend, const KernelInfo&) {
    return backend.machine.sanitizer != nullptr;
  };
  const auto emulated = [](const Backend& backend, const KernelInfo&) {
    return backend.machine.has_emulated_core();
  };
  const auto on_a_device = [&](const Backend& backend, const KernelInfo& kernel) {
    // A file of Python may choose its target by that option.
    return backend.device || (kernel.is_python && lower_case(options.device) == "cpu");
  };
  const auto tunable_so = [&](const Backend&, const KernelInfo& kernel) {
    return offered_tuning(kernel, *settings.tuning).has_value();
  };

  if (options.sanitize && none_is(sanitized)) {
    refuse("--sanitize applies to nothing: no selected kernel runs on a device");
  }
  if (!options.cpus.empty() && none_is(emulated)) {
    refuse("--cpu applies to nothing: no selected kernel is built for aarch64");
  }
  if (!options.device.empty() && none_is(on_a_device)) {
    refuse("--device applies to nothing: no selected kernel runs on a device");
  }
  if (settings.tuning && none_is(tunable_so)) {
    refuse("--tuning applies to nothing: no selected kernel offers {}",
           excerpt(tuning_text(*settings.tuning)));
  }
}

Backends select_unsanitized(Selection selection, const Catalogue& catalogue) {
  if (!selection.backends.sanitize || selection.cases.names_cases()) return {};
  selection.backends.sanitize = false;
  return select_backends(selection, catalogue);
}

CaseSelection cases_to_read(const Selection& selection, const Backends& backends,
                            const Catalogue& catalogue) {
  CaseSelection cases = selection.cases;
  const bool is_whole_suite = cases.ops.empty() && !cases.names_cases();
  const bool reads_every_op = selection.includes_reference() ||
                              selection.coverage() == Coverage::every_case ||
                              !backends.failed.empty();
  if (!is_whole_suite || reads_every_op) return cases;
  for (const Op& op : catalogue.ops()) {
    const auto has_op = [&](const Backend& backend) {
      return has_kernel_for(backend, op, selection.settings.kernel_globs);
    };
    if (std::ranges::any_of(backends.found, has_op)) cases.ops.push_back(op.name);
  }
  return cases;
}

}  // namespace assay
