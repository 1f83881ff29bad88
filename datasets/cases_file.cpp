#include "datasets/cases_file.h"

#include <algorithm>
#include <filesystem>

#include "datasets/import_summary.h"
#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Lines end in LF, CRLF or CR. A byte-order mark may begin any, as after joining two files.
std::vector<std::string_view> split_lines(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));
  }
  return lines;
}

bool holds_case(std::string_view line) {
  const size_t first = line.find_first_not_of(" \t");
  return first != std::string_view::npos && line[first] != '#';
}

std::string read_text(const std::string& path) {
  std::string text = read_file(path);
  if (text.find('\0') != std::string::npos) {
    refuse("{}: not UTF-8 text; it is binary, or was saved as UTF-16", path);
  }
  return text;
}

}  // namespace

std::vector<std::string> read_case_lines(const std::string& path) {
  const std::string text = read_text(path);
  std::vector<std::string> lines;
  for (const std::string_view line : split_lines(text)) {
    if (holds_case(line)) lines.emplace_back(line.substr(line.find_first_not_of(" \t")));
  }
  return lines;
}

void check_case_count(size_t count) {
  if (count > max_cases) refuse("the run is past the limit of a million cases");
}

void read_cases_file(const std::string& path, const ReadOptions& options, CaseList& into) {
  const std::string text = read_text(path);
  const std::vector<std::string_view> lines = split_lines(text);
  check_case_count(into.cases.size() + std::ranges::count_if(lines, holds_case));

  const LineContext context{.catalogue = options.catalogue,
                            .folder = std::filesystem::path(path).parent_path(),
                            .max_memory = options.max_memory};
  for (size_t i = 0; i < lines.size(); ++i) {
    if (const std::optional<int64_t> nodes = nodes_lacking(lines[i])) {
      into.unmapped.push_back({.source = fmt::format("{}:{}", path, i + 1),
                               .op = "nodes",
                               .reason = "they were not mapped when the model was imported",
                               .count = *nodes});
    }
    try {
      std::optional<Case> parsed = parse_case(lines[i], context);
      if (!parsed) continue;
      parsed->source = fmt::format("{}:{}", path, i + 1);
      parsed->origin = path;
      into.cases.push_back(std::move(*parsed));
    } catch (const InputError& error) {
      refuse("{}:{}: {}", path, i + 1, error.what());
    }
  }
}

}  // namespace assay
