#include <filesystem>

#include "cli/options.h"
#include "datasets/gguf/reader.h"
#include "datasets/import_summary.h"
#include "datasets/onnx/readers.h"
#include "datasets/weight_files.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

struct ImportOptions {
  std::string model;
  std::string output;
  CaseSelection reading;
};

int import_model(ImportOptions& options, const Program& program) {
  std::error_code ignored;
  if (std::filesystem::equivalent(options.model, options.output, ignored)) {
    refuse("-o {} would overwrite the model", options.output);
  }
  const ReadOptions read = options.reading.read_options(program.registry.catalogue());
  CaseList list;
  if (gguf::is_model(options.model)) {
    // Lines that name places in the model may be saved anywhere.
    gguf::read_model(read.weights ? absolute_path(options.model) : options.model, read, list);
  } else {
    onnx::read_model(options.model, read, list);
  }
  check_model_options(read, list);

  std::string text;
  const bool prints_cases = options.output.empty() && !list.cases.empty();
  for (const std::string& line : import_summary(options.model, list)) {
    text += "# " + one_line(line) + "\n";
    if (!prints_cases) fmt::print(stderr, "{}\n", one_line(line));
  }
  if (list.cases.empty()) refuse("{}: no node maps to a case", options.model);
  if (read.weights && !prints_cases && !is_special(options.output)) {
    require_writable(options.output);
    save_weights(list.cases, options.output);
  }
  for (Case& layer : list.cases) {
    layer.name = one_line(layer.name);
    text += complete_line(layer) + "\n";
  }
  if (prints_cases) {
    fmt::print("{}", text);
  } else {
    replace_file(options.output, text);
  }
  return exit_ok;
}

}  // namespace

void define_import(CLI::App& command, Program& program) {
  ImportOptions& options = run_with(command, program, import_model);
  command.add_option("MODEL", options.model, "A GGUF or ONNX model")->required();
  command.add_option("-o,--output", options.output,
                     "The .cases file to write, in place of the standard output");
  add_reading_options(command, program, options.reading);
}

}  // namespace assay
