#include "validation/selection.h"

#include <algorithm>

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
  const bool asked_for = settings.require_supported || cases.names_cases() || !cases.ops.empty();
  return asked_for && settings.kernel_globs.empty() ? Coverage::every_case : Coverage::its_ops;
}

Backends select_backends(const Selection& selection, const Catalogue& catalogue) {
  BackendOptions options = selection.backends;
  const bool named_reference = std::erase_if(options.names, is_reference) > 0;
  if (named_reference && options.names.empty() && options.plugins.empty()) return {};

  Backends backends = find_backends(options, catalogue);
  std::vector<std::string> names;
  for (const Backend& backend : backends.found) {
    for (const KernelInfo& kernel : backend.kernels) names.push_back(kernel.name);
  }
  require_matches("kernel", selection.settings.kernel_globs, names);
  return backends;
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
  const bool reads_every_op =
      selection.includes_reference() || selection.coverage() == Coverage::every_case;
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
