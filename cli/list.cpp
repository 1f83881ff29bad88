#include <memory>

#include "cli/commands.h"
#include "cli/selection.h"
#include "datasets/fills.h"
#include "framework/support/text.h"
#include "report/escape.h"
#include "report/op_reference.h"
#include "report/table.h"
#include "validation/verdict.h"

namespace assay {
namespace {

struct Settings {
  std::string what;
  Selection selection;
  bool markdown = false;
  bool first_fill = false;
};

using Rows = std::vector<std::vector<std::string>>;

std::vector<const Op*> selected_ops(const Selection& selection, const Program& program) {
  require_matches("op", selection.ops, program.catalogue.names());
  std::vector<const Op*> ops;
  for (const Op& op : program.catalogue.ops()) {
    bool has_dtype = selection.dtypes.empty();
    for (const std::string& name : selection.dtypes)
      has_dtype |= op.dtypes.contains(parse_dtype(name));
    if (has_dtype && matches_any(selection.ops, op.name)) ops.push_back(&op);
  }
  if (ops.empty()) refuse("no op matches the selection");
  return ops;
}

void print_missing(const Backends& backends) {
  for (const std::string& sentence : backends.missing) {
    fmt::print(stderr, "{}\n", one_line(sentence));
  }
}

void list_ops(const Settings& settings, const Program& program) {
  const std::vector<const Op*> ops = selected_ops(settings.selection, program);
  if (settings.markdown) return fmt::print("{}", op_reference_page(ops));
  const Backends backends = select_backends(settings.selection, program);
  for (const Op* op : ops) fmt::print("{}\n", op_description(*op, backends.found));
  print_missing(backends);
}

std::string traits_text(const KernelInfo& kernel) {
  std::vector<std::string> traits = allowances(kernel);
  if (kernel.traits & ASSAY_STRIDED) traits.emplace_back("strided");
  if (kernel.traits & ASSAY_IN_PLACE) traits.emplace_back("in_place");
  for (const TunableInfo& tunable : kernel.tunables) traits.push_back("tunable:" + tunable.name);
  return join(traits, " ");
}

void list_kernels(const Selection& selection, const Program& program) {
  require_matches("op", selection.ops, program.catalogue.names());
  uint32_t wanted = selection.dtypes.empty() ? ~0U : 0;
  for (const std::string& name : selection.dtypes)
    wanted |= 1U << static_cast<int>(parse_dtype(name));
  const Backends backends = select_backends(selection, program);
  Rows rows{{"backend", "kernel", "op", "dtypes", "traits"}};
  for (const Backend& backend : backends.found) {
    for (const KernelInfo& kernel : backend.kernels) {
      if (matches_any(selection.ops, kernel.op) && matches_any(selection.kernels, kernel.name) &&
          (kernel.dtypes == 0 || kernel.dtypes & wanted)) {
        rows.push_back({backend.name, kernel.name, kernel.op, dtypes_text(kernel.dtypes),
                        traits_text(kernel)});
      }
    }
  }
  print_missing(backends);
  if (rows.size() == 1) refuse("no kernel matches the selection");
  print_table(rows);
}

void list_devices(const Selection& selection) {
  Rows rows{{"device", "kind", "driver"}};
  for (const DeviceInfo& device : find_devices(selection.backends)) {
    rows.push_back({device.name, device.kind, device.driver});
  }
  print_table(rows);
}

void list_suites(const Program& program) {
  Rows rows{{"suite", "lines", "holds"}};
  for (const NamedSuite& named : program.suites) {
    Suite suite;
    named.build(suite);
    rows.push_back({named.name, std::to_string(suite.lines().size()), named.summary});
  }
  print_table(rows);
}

// As a .cases file.
void list_cases(const Settings& settings, const Program& program) {
  const Fills fills = settings.first_fill ? Fills::first : Fills::every;
  for (Case& test_case : select_cases(settings.selection, program, fills, "precommit").cases) {
    fit_outputs(test_case);
    fmt::print("{}\n", complete_line(test_case));
  }
}

int list(const Settings& settings, const Program& program) {
  if (settings.what != "cases" && settings.selection.names_cases()) {
    refuse("only `assay list cases` takes cases");
  }
  if (settings.what == "ops") list_ops(settings, program);
  if (settings.what == "kernels") list_kernels(settings.selection, program);
  if (settings.what == "devices") list_devices(settings.selection);
  if (settings.what == "suites") list_suites(program);
  if (settings.what == "cases") list_cases(settings, program);
  return exit_ok;
}

}  // namespace

Command list_command() {
  const auto settings = std::make_shared<Settings>();
  std::vector<Option> options{{.name = "WHAT",
                               .value = &settings->what,
                               .help = "What to list",
                               .required = true,
                               .choices = {"ops", "kernels", "devices", "suites", "cases"}}};
  for (Option& option : settings->selection.options()) options.push_back(std::move(option));
  options.push_back({"--markdown", &settings->markdown, "Ops as the page docs/ops.md"});
  options.push_back(
      {"--first-fill", &settings->first_fill, "Cases under one pattern, as bench runs them"});
  return {"list", "Show ops, kernels, devices, suites or cases", std::move(options),
          [settings](const Program& program) { return list(*settings, program); }};
}

}  // namespace assay
