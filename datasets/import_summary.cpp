#include "datasets/import_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

namespace assay {
namespace {

std::string share(int64_t nodes, const CaseList& list) {
  return fmt::format("{:.1f}%",
                     100.0 * static_cast<double>(nodes) / static_cast<double>(list.model_nodes));
}

// Appends a section on the kinds of node, and gives the number of nodes.
int64_t add_section(std::string_view title, std::vector<Unmapped> kinds, const CaseList& list,
                    std::vector<std::string>& lines) {
  std::ranges::stable_sort(kinds, std::greater(), &Unmapped::count);
  int64_t nodes = 0;
  for (const Unmapped& kind : kinds) nodes += kind.count;
  if (nodes == 0) return 0;
  lines.push_back(fmt::format("{}: {} of the nodes ({})", title, nodes, share(nodes, list)));
  for (const Unmapped& kind : kinds) {
    lines.push_back(fmt::format("{:>7} {:>6}  {}: {}", kind.count, share(kind.count, list), kind.op,
                                kind.reason));
  }
  return nodes;
}

}  // namespace

std::vector<std::string> import_summary(const std::string& model_path, const CaseList& list) {
  std::vector<Unmapped> working;
  std::vector<Unmapped> idle;
  for (const Unmapped& kind : list.unmapped) (kind.works ? working : idle).push_back(kind);

  std::vector<std::string> lines(1);
  int64_t mapped = list.model_nodes;
  mapped -= add_section("Not mapped", working, list, lines);
  mapped -= add_section("No work at run time", idle, list, lines);
  lines[0] = fmt::format("{}: {} of {} nodes ({}) map to {} distinct layers",
                         std::filesystem::path(model_path).filename().string(), mapped,
                         list.model_nodes, share(mapped, list), list.cases.size());
  return lines;
}

}  // namespace assay
