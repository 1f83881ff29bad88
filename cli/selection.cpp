#include "cli/selection.h"

#include <algorithm>
#include <cmath>

#include "framework/support/text.h"

namespace assay {
namespace {

bool is_reference(const std::string& name) { return lower_case(name) == "reference"; }

void check_kernel_globs(const Selection& selection, const Backends& backends) {
  std::vector<std::string> names;
  for (const Backend& backend : backends.found) {
    for (const KernelInfo& kernel : backend.kernels) names.push_back(kernel.name);
  }
  require_matches("kernel", selection.kernels, names);
}

}  // namespace

std::vector<Option> Selection::options() {
  const auto list = [](std::string name, std::vector<std::string>& values, std::string help) {
    return Option{std::move(name), &values, std::move(help), /*comma_separated=*/true};
  };
  return {
      {"INPUT", &inputs, ".cases files, ONNX models, ONNX test folders, or folders of these"},
      list("--suite", suites, "Suites; see `assay list suites`"),
      {"--case", &lines, "A case line; may be repeated"},
      list("--op", ops, "Only these ops (globs)"),
      list("--dtype", dtypes, "Only these dtypes, of the case or of a weight"),
      {"--filter", &filter, "Only cases whose canonical line holds this regular expression"},
      {"--shard", &shard, "Only part I of N, as I/N, from 1"},
      {"--seed", &seed, "The seed of the inputs (1)"},
      {"--max-memory", &max_memory, "The limit on a case's tensors, such as 16G (8G)"},
      list("--dim", dims, "A symbolic size of an ONNX model, as NAME=N"),
      {.name = "--as",
       .value = &retype,
       .help = "Retype an ONNX model",
       .choices = {"f16", "bf16", "qasymm8"}},
      list("--backend", backends.names, "Backends: neon, opencl, reference, or a peer"),
      list("--kernel", kernels, "Only these kernels (globs)"),
      {"--plugin", &backends.plugins, "A plugin, or a bare .cl file; may be repeated"},
      {"--device", &backends.device, "Part of an OpenCL device's name"},
      list("--cpu", backends.cpus, "Emulated Arm cores, such as cortex-a53"),
      {"--launcher", &backends.launcher, "A command that runs the worker elsewhere"},
      {"--worker", &backends.worker, "The worker's path, for --launcher"},
      list("--library-path", backends.library_path, "Folders of the libraries that a plugin links"),
      {"--require-supported", &require_supported,
       "Fail a case that no kernel of a backend accepts"},
  };
}

uint64_t Selection::memory_limit() const {
  if (max_memory.empty()) return default_max_memory;
  const std::string text = lower_case(max_memory);
  const size_t end = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit = text.substr(std::min(text.find_first_not_of(' ', end), text.size()));
  // A bare number is in GiB, as the limit is, unless it can only be bytes.
  constexpr std::string_view prefixes = "bkmgt";
  const size_t power = unit.empty() ? 3 : prefixes.find(unit[0]);
  const std::string suffix = unit.empty() ? "" : unit.substr(1);
  if (end == 0 || power == std::string_view::npos ||
      !(suffix.empty() || suffix == "b" || suffix == "ib")) {
    refuse("--max-memory: '{}' is not a size such as 512M or 16G", excerpt(max_memory));
  }
  const double number = parse_real(text.substr(0, end));
  const bool bytes = unit.empty() && number >= 0x1p16;
  return static_cast<uint64_t>(
      std::min(0x1p56, std::ldexp(number, bytes ? 0 : 10 * static_cast<int>(power))));
}

Shard parse_shard(const std::string& text) {
  if (text.empty()) return {};
  const std::vector<std::string_view> parts = split(text, '/');
  const bool well_formed = parts.size() == 2 && !parts[0].empty() && !parts[1].empty() &&
                           text.size() < 12 && text.find_first_not_of("0123456789/") == text.npos;
  const int64_t index = well_formed ? parse_integer(parts[0]) : 0;
  const int64_t count = well_formed ? parse_integer(parts[1]) : 0;
  if (index < 1 || index > count)
    refuse("--shard: '{}' is not I/N with I from 1 to N", excerpt(text));
  return {static_cast<int>(index), static_cast<int>(count)};
}

bool selects_reference(const Selection& selection) {
  const BackendOptions& options = selection.backends;
  if (options.names.empty()) return options.plugins.empty() && selection.kernels.empty();
  return std::any_of(options.names.begin(), options.names.end(), is_reference);
}

Backends select_backends(const Selection& selection, const Program& program) {
  BackendOptions options = selection.backends;
  if (std::erase_if(options.names, is_reference) > 0 && options.names.empty() &&
      options.plugins.empty()) {
    return {};
  }
  Backends backends = find_backends(options, program.catalogue);
  check_kernel_globs(selection, backends);
  return backends;
}

bool concerns(const Selection& selection, const Backend& backend, const Op& op) {
  const bool asked_for =
      selection.require_supported || selection.names_cases() || !selection.ops.empty();
  if (asked_for && selection.kernels.empty()) return true;
  const auto selected = [&](const KernelInfo& kernel) {
    return kernel.op == op.name && matches_any(selection.kernels, kernel.name);
  };
  return std::any_of(backend.kernels.begin(), backend.kernels.end(), selected);
}

Result unmapped_result(const Unmapped& unmapped) {
  Result result;
  result.case_line = "# " + unmapped.source;
  result.source = unmapped.source;
  result.op = unmapped.op;
  result.backend = "reference";
  result.status = Status::unsupported;
  result.message = unmapped.reason;
  result.count = unmapped.count > 1 ? unmapped.count : 0;
  return result;
}

}  // namespace assay
