#include <algorithm>
#include <filesystem>
#include <memory>

#include "cli/commands.h"
#include "cli/selection.h"
#include "datasets/onnx/readers.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

struct ImportOptions {
  std::string model;
  std::string output;
  Selection selection;
};

std::string share(int64_t nodes, const CaseList& list) {
  return fmt::format("{:.1f}%",
                     100.0 * static_cast<double>(nodes) / static_cast<double>(list.model_nodes));
}

// The nodes that give no case and do work, or do none. Returns how many they are.
int64_t list_unmapped(const CaseList& list, bool works, std::vector<std::string>& lines) {
  std::vector<Unmapped> kinds = list.unmapped;
  std::erase_if(kinds, [&](const Unmapped& kind) { return kind.works != works; });
  std::stable_sort(kinds.begin(), kinds.end(), [](const Unmapped& left, const Unmapped& right) {
    return left.count > right.count;
  });
  int64_t nodes = 0;
  for (const Unmapped& kind : kinds) nodes += kind.count;
  if (nodes == 0) return 0;
  lines.push_back(fmt::format("{}: {} of the nodes ({})",
                              works ? "Not mapped" : "No work at run time", nodes,
                              share(nodes, list)));
  for (const Unmapped& kind : kinds) {
    lines.push_back(fmt::format("{:>7} {:>6}  {}: {}", kind.count, share(kind.count, list), kind.op,
                                kind.reason));
  }
  return nodes;
}

std::vector<std::string> summary(const ImportOptions& options, const CaseList& list) {
  std::vector<std::string> lines(1);
  const int64_t unmapped = list_unmapped(list, true, lines);
  const int64_t mapped = list.model_nodes - unmapped - list_unmapped(list, false, lines);
  lines[0] = fmt::format("{}: {} of {} nodes ({}) map to {} distinct layers",
                         std::filesystem::path(options.model).filename().string(), mapped,
                         list.model_nodes, share(mapped, list), list.cases.size());
  return lines;
}

int import_model(const ImportOptions& options, const Program& program) {
  std::error_code ignored;
  if (std::filesystem::equivalent(options.model, options.output, ignored)) {
    refuse("-o {} would overwrite the model", options.output);
  }
  const ReadOptions read = options.selection.read_options(program);
  CaseList list;
  onnx::read_model(options.model, read, list);
  check_model_options(read, list);

  std::string comments;
  std::string cases;
  for (const std::string& line : summary(options, list)) {
    comments += "# " + one_line(line) + "\n";
    if (!options.output.empty() || list.cases.empty()) fmt::print(stderr, "{}\n", one_line(line));
  }
  if (list.cases.empty()) refuse("{}: no node maps to a case", options.model);
  for (Case layer : list.cases) {
    layer.name = one_line(layer.name);
    cases += complete_line(layer) + "\n";
  }
  if (options.output.empty()) {
    fmt::print("{}{}", comments, cases);
  } else {
    replace_file(options.output, comments + cases);
  }
  return exit_ok;
}

}  // namespace

Command import_command() {
  const auto options = std::make_shared<ImportOptions>();
  Command command{
      .name = "import",
      .summary = "Write the distinct layers of an ONNX model as case lines, with their counts",
      .options =
          {{.name = "MODEL", .value = &options->model, .help = "An ONNX model", .required = true},
           {"-o,--output", &options->output, "The .cases file to write (standard output)"}},
      .run = [options](const Program& program) { return import_model(*options, program); }};
  for (const Option& option : options->selection.options()) {
    if (option.name == "--dim" || option.name == "--as" || option.name == "--max-memory") {
      command.options.push_back(option);
    }
  }
  return command;
}

}  // namespace assay
