#include <fmt/ranges.h>

#include "cli/options.h"
#include "datasets/case_filter.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/op_reference.h"
#include "report/table.h"
#include "validation/contract.h"
#include "validation/tailoring/tailored_cases.h"

namespace assay {
namespace {

struct ListOptions {
  std::string what;
  Selection selection;
  bool markdown = false;
  bool first_fill = false;
};

using Rows = std::vector<std::vector<std::string>>;

std::vector<const Op*> selected_ops(const CaseSelection& selection, const Catalogue& catalogue) {
  require_matches("op", selection.ops, catalogue.names());
  const DTypeSet wanted = selection.wanted_dtypes();
  std::vector<const Op*> ops;
  for (const Op& op : catalogue.ops()) {
    const bool has_dtype = selection.dtypes.empty() || !(op.dtypes & wanted).empty();
    if (has_dtype && matches_any(selection.ops, op.name)) ops.push_back(&op);
  }
  if (ops.empty()) refuse("no op matches the selection");
  return ops;
}

void print_missing(const Backends& backends) {
  for (const std::string& sentence : backends.absent) {
    fmt::print(stderr, "{}\n", one_line(sentence));
  }
  for (const auto& [name, cause] : backends.failed) {
    fmt::print(stderr, "{} did not start: {}\n", name, one_line(cause));
  }
}

void list_ops(const ListOptions& options, const Catalogue& catalogue) {
  const std::vector<const Op*> ops = selected_ops(options.selection.cases, catalogue);
  if (options.markdown) return fmt::print("{}", op_reference_page(ops));
  const Backends backends = select_backends(options.selection, catalogue);
  for (const Op* op : ops) fmt::print("{}\n", op_description(*op, backends.found));
  print_missing(backends);
}

std::string traits_text(const KernelInfo& kernel) {
  std::vector<std::string> traits = allowances(kernel);
  if (kernel.traits & ASSAY_STRIDED) traits.emplace_back("strided");
  if (kernel.traits & ASSAY_IN_PLACE) traits.emplace_back("in_place");
  if (kernel.traits & ASSAY_WITHOUT_WEIGHT) traits.emplace_back("without_weight");
  for (const TunableInfo& tunable : kernel.tunables) traits.push_back("tunable:" + tunable.name);
  return fmt::to_string(fmt::join(traits, " "));
}

// As a case's dtype, or as that of an operand.
bool may_take_any(const KernelInfo& kernel, const Catalogue& catalogue, DTypeSet wanted) {
  DTypeSet possible = possible_dtypes(kernel);
  const Op* const op = catalogue.find(kernel.op);
  if (op != nullptr && !(possible & float_dtypes).empty()) {
    for (const Input& input : op->inputs) {
      possible = possible + (input.other_dtypes & (block_dtypes + packed_dtypes));
    }
  }
  return !(possible & wanted).empty();
}

void list_kernels(const Selection& selection, const Catalogue& catalogue) {
  require_matches("op", selection.cases.ops, catalogue.names());
  const DTypeSet wanted = selection.cases.wanted_dtypes();
  const Backends backends = select_backends(selection, catalogue);
  Rows rows{{"backend", "kernel", "op", "dtypes", "traits"}};
  for (const Backend& backend : backends.found) {
    for (const KernelInfo& kernel : backend.kernels) {
      const bool is_selected = matches_any(selection.cases.ops, kernel.op) &&
                               matches_any(selection.settings.kernel_globs, kernel.name);
      if (!is_selected || !may_take_any(kernel, catalogue, wanted)) continue;
      rows.push_back(
          {backend.name, kernel.name, kernel.op, dtypes_text(kernel.dtypes), traits_text(kernel)});
    }
  }
  print_missing(backends);
  if (rows.size() == 1) refuse("no kernel matches the selection");
  print_table(rows);
}

std::string features_text(const DeviceInfo& device) {
  std::vector<std::string> words = device.features;
  if (device.sve_bits != 0) words.push_back(fmt::format("sve_bits={}", device.sve_bits));
  if (device.sme_bits != 0) words.push_back(fmt::format("sme_bits={}", device.sme_bits));
  return fmt::to_string(fmt::join(words, " "));
}

void list_devices(const BackendOptions& options) {
  Rows rows{{"device", "kind", "features", "driver"}};
  for (const DeviceInfo& device : find_devices(options)) {
    rows.push_back({device.name, device.kind, features_text(device), device.driver});
  }
  print_table(rows);
}

void list_suites(const Registry& registry) {
  Rows rows{{"suite", "lines", "holds"}};
  for (const NamedSuite& named : registry.suites()) {
    Suite suite;
    named.build(suite);
    rows.push_back({named.name, std::to_string(suite.lines().size()), named.summary});
  }
  print_table(rows);
}

// As a .cases file.
void list_cases(const ListOptions& options, const Registry& registry) {
  const Fills fills = options.first_fill ? Fills::first : Fills::every;
  const Selection& selection = options.selection;
  const bool names_kernels = !selection.backends.names.empty() ||
                             !selection.backends.plugins.empty() ||
                             !selection.settings.kernel_globs.empty();
  const Backends backends =
      names_kernels ? select_backends(selection, registry.catalogue()) : Backends();
  const Tailoring tailoring = tailoring_for(selection, backends.found, registry.catalogue(),
                                            static_cast<int>(most_threads()));
  for (Case& test_case : select_cases(selection.cases, registry, fills, tailoring).cases) {
    fmt::print("{}\n", complete_line(fitted_if_small(std::move(test_case))));
  }
}

int list(ListOptions& options, const Program& program) {
  const Registry& registry = program.registry;
  if (options.what != "cases" && options.selection.cases.names_cases()) {
    refuse("only `assay list cases` takes cases");
  }
  if (options.what == "ops") list_ops(options, registry.catalogue());
  if (options.what == "kernels") list_kernels(options.selection, registry.catalogue());
  if (options.what == "devices") list_devices(options.selection.backends);
  if (options.what == "suites") list_suites(registry);
  if (options.what == "cases") list_cases(options, registry);
  return exit_ok;
}

}  // namespace

void define_list(CLI::App& command, Program& program) {
  ListOptions& options = run_with(command, program, list);
  command.add_option("WHAT", options.what, "What to list")
      ->transform(one_of({"ops", "kernels", "devices", "suites", "cases"}))
      ->required();
  add_selection_options(command, program, options.selection);
  command.add_flag("--markdown", options.markdown, "Ops as the page docs/ops.md");
  command.add_flag("--first-fill", options.first_fill,
                   "Cases under one pattern, as bench runs them");
}

}  // namespace assay
