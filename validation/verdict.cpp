#include "validation/verdict.h"

#include <algorithm>

#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

// Long values stay in the file that they came from, and a filter picks the case there.
std::string case_arguments(Case fitted, uint64_t seed) {
  const std::string canonical = canonical_line(fitted);
  if (!fitted.origin.empty() && canonical.find("=digest-") != std::string::npos) {
    const std::string filter = "^" + escaped(canonical, "\\^$.|?*+()[]{}") + "$";
    return fmt::format("{} --filter {} --seed {}", shell_quoted(fitted.origin),
                       shell_quoted(filter), seed);
  }
  if (needs_fill(fitted) && !fitted.seed) fitted.seed = seed;
  fitted.name.clear();
  fitted.count = 1;
  return "--case " + shell_quoted(complete_line(fitted));
}

}  // namespace

Result blank_result(const Case& fitted, const Backend& backend, const KernelInfo* kernel) {
  Result result;
  result.case_line = canonical_line(fitted);
  result.source = fitted.source;
  result.op = fitted.op->name;
  result.dtype = name_of(case_dtype(fitted));
  result.seed = fitted.seed;
  result.name = fitted.name;
  result.count = fitted.count > 1 ? fitted.count : 0;
  result.backend = backend.name;
  result.device = backend.device ? backend.device->name : "";
  result.cpu = backend.machine.core;
  result.emulated = backend.is_emulated();
  if (kernel != nullptr) {
    result.kernel = kernel->name;
    result.allowances = allowances(*kernel);
  }
  return result;
}

void apply(const Verdict& verdict, Result& result) {
  result.status = verdict.status;
  result.message = verdict.message;
  result.error_ratio = verdict.error_ratio;
  result.vacuous = verdict.vacuous;
  result.sampled = verdict.sampled;
  result.error_map = verdict.error_map;
}

std::string reproducer(const std::string& command, const Case& fitted, uint64_t seed,
                       const Backend& backend, const KernelInfo* kernel) {
  std::string line = command + " " + case_arguments(fitted, seed);
  for (const std::string& word : backend.selection) line += " " + shell_quoted(word);
  if (kernel == nullptr) return line;
  // --kernel takes comma-separated globs.
  std::string glob = escaped(kernel->name, "\\*?[");
  std::replace(glob.begin(), glob.end(), ',', '?');
  return line + (glob.starts_with('-') ? " --kernel=" : " --kernel ") + shell_quoted(glob);
}

std::vector<std::string> allowances(const KernelInfo& kernel) {
  std::vector<std::string> listed;
  if (kernel.slack != 1) listed.push_back(fmt::format("slack={}", kernel.slack));
  if (kernel.overread_bytes != 0) {
    listed.push_back(fmt::format("overread_bytes={}", kernel.overread_bytes));
  }
  if (kernel.alignment != 0) listed.push_back(fmt::format("alignment={}", kernel.alignment));
  if (kernel.traits & ASSAY_FINITE_ONLY) listed.emplace_back("finite_only");
  if (kernel.traits & ASSAY_NARROW_ACCUMULATOR) listed.emplace_back("narrow_accumulator");
  if (kernel.traits & ASSAY_NONDETERMINISTIC) listed.emplace_back("nondeterministic");
  if (kernel.traits & ASSAY_SYMMETRIC_WEIGHTS) listed.emplace_back("symmetric_weights");
  if (kernel.own_layout) listed.emplace_back("own_layout");
  return listed;
}

std::vector<size_t> candidate_kernels(const Backend& backend, const Case& test_case,
                                      std::span<const std::string> globs) {
  const uint32_t dtype_bit = 1U << static_cast<int>(case_dtype(test_case));
  std::vector<size_t> candidates;
  for (size_t i = 0; i < backend.kernels.size(); ++i) {
    const KernelInfo& kernel = backend.kernels[i];
    if (kernel.op == test_case.op->name && (kernel.dtypes == 0 || kernel.dtypes & dtype_bit) &&
        matches_any(globs, kernel.name)) {
      candidates.push_back(i);
    }
  }
  return candidates;
}

}  // namespace assay
