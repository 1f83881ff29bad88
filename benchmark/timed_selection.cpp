#include "benchmark/timed_selection.h"

#include <algorithm>

#include "framework/support/text.h"
#include "validation/tailoring/tailored_cases.h"

namespace assay {
namespace {

std::string reason_not_to_count(const Backend& backend) {
  const auto uses_device = [](const KernelInfo& kernel) { return kernel.target.uses_device; };
  const auto kernel = std::ranges::find_if(backend.kernels, uses_device);
  if (kernel == backend.kernels.end()) return backend.name + "'s instructions cannot be counted";
  return fmt::format("{} has {} kernels, whose instructions cannot be counted", backend.name,
                     kernel->target.title);
}

}  // namespace

void check_instrument(const BackendOptions& options) {
  if (options.counting == Counting::all && !options.launcher.empty()) {
    refuse("--instrument instructions needs assay's own emulator, so it cannot go with --launcher");
  }
}

Backends select_timed_backends(const Selection& selection, const Catalogue& catalogue) {
  const BackendOptions& asked = selection.backends;
  check_instrument(asked);
  Backends backends = select_backends(selection, catalogue);
  if (asked.counting != Counting::all) return backends;
  const bool user_named_them = !asked.names.empty() || !asked.plugins.empty();
  std::erase_if(backends.found, [&](const Backend& backend) {
    if (backend.machine.counts_instructions) return false;
    const std::string reason = reason_not_to_count(backend);
    if (user_named_them) refuse("{}; use --instrument time", reason);
    backends.absent.push_back(reason);
    return true;
  });
  return backends;
}

CaseList select_timed_cases(const Selection& selection, const Registry& registry,
                            std::span<const Backend> backends) {
  const bool narrowed = selection.cases.is_narrowed() || !selection.settings.kernel_globs.empty() ||
                        !selection.backends.plugins.empty();
  const Tailoring tailoring = tailoring_for(selection, backends, registry.catalogue(), /*jobs=*/1);
  return select_cases(selection.cases, registry, Fills::first, tailoring,
                      narrowed ? "operators" : "quick");
}

}  // namespace assay
