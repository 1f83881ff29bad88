#include "datasets/inputs.h"

#include <algorithm>
#include <filesystem>

#include "datasets/cases_file.h"
#include "datasets/gguf/reader.h"
#include "datasets/gguf/split_files.h"
#include "datasets/import_summary.h"
#include "datasets/onnx/readers.h"
#include "framework/support/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool has_extension(const fs::path& path, std::string_view extension) {
  return lower_case(path.extension().string()) == extension;
}

void read_folder(const fs::path& folder, const ReadOptions& options, CaseList& into) {
  std::vector<fs::path> entries(fs::directory_iterator(folder), fs::directory_iterator{});
  std::ranges::sort(entries);
  for (const fs::path& entry : entries) {
    if (entry.filename().string().starts_with('.')) continue;
    const bool is_gguf = has_extension(entry, ".gguf") && !gguf::follows_first_part(entry);
    if (fs::is_directory(entry) || has_extension(entry, ".cases") ||
        has_extension(entry, ".onnx") || is_gguf) {
      read_input(entry.string(), options, into);
    }
  }
}

void read_path(const std::string& path, const ReadOptions& options, CaseList& into) {
  try {
    if (fs::is_directory(path)) {
      return onnx::is_test_folder(path) ? onnx::read_test_folder(path, options, into)
                                        : read_folder(path, options, into);
    }
    if (has_extension(path, ".onnx")) return onnx::read_model(path, options, into);
    if (gguf::is_model(path)) return gguf::read_model(path, options, into);
    read_cases_file(path, options, into);
  } catch (const fs::filesystem_error& error) {
    refuse("cannot read {}: {}", error.path1().string(), error.code().message());
  }
}

}  // namespace

void read_input(const std::string& path, const ReadOptions& options, CaseList& into) {
  const int64_t earlier_nodes = into.model_nodes;
  const size_t earlier_cases = into.cases.size();
  const size_t earlier_unmapped = into.unmapped.size();
  const size_t earlier_sizes = into.open_sizes.size();
  read_path(path, options, into);
  const bool is_model = into.model_nodes > earlier_nodes && !fs::is_directory(path);
  if (!is_model) return;
  const ModelParts model{.path = path,
                         .nodes = into.model_nodes - earlier_nodes,
                         .layers = std::span(into.cases).subspan(earlier_cases),
                         .unmapped = std::span(into.unmapped).subspan(earlier_unmapped),
                         .open_sizes = std::span(into.open_sizes).subspan(earlier_sizes)};
  std::ranges::move(coverage_lines(model), std::back_inserter(into.coverage));
}

void check_model_options(const ReadOptions& options, const CaseList& list) {
  if (list.model_nodes == 0 && !(options.dims.empty() && options.retype.empty())) {
    refuse("--dim and --as apply to GGUF and ONNX models, and no input is one");
  }
  if (options.weights && !list.has_gguf_model) {
    refuse("--weights applies to GGUF models, and no input is one");
  }
  const std::vector<std::string> names(list.dimension_names.begin(), list.dimension_names.end());
  for (const auto& [name, size] : options.dims) {
    if (names.empty()) refuse("--dim {}: the model has no symbolic sizes", excerpt(name));
    if (!list.dimension_names.contains(name)) refuse_unknown("--dim name", name, names);
  }
}

}  // namespace assay
