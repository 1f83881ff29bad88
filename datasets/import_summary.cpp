#include "datasets/import_summary.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::string_view lacking_start = "Working nodes that this file lacks: ";

std::string node_share(int64_t nodes, const ModelParts& model) {
  return fmt::format("{:.1f}%",
                     100.0 * static_cast<double>(nodes) / static_cast<double>(model.nodes));
}

int64_t node_count(std::span<const Unmapped> kinds) {
  int64_t nodes = 0;
  for (const Unmapped& kind : kinds) nodes += kind.count;
  return nodes;
}

// The commonest first.
std::vector<Unmapped> kinds_of(const ModelParts& model, bool that_work) {
  std::vector<Unmapped> kinds;
  for (const Unmapped& kind : model.unmapped) {
    if (kind.works == that_work) kinds.push_back(kind);
  }
  std::ranges::stable_sort(kinds, std::greater(), &Unmapped::count);
  return kinds;
}

double mapped_work(const ModelParts& model) {
  double work = 0;
  for (const Case& layer : model.layers) work += static_cast<double>(layer.count) * work_of(layer);
  return work;
}

// Empty if that of any node is not known.
std::optional<double> whole_work(const ModelParts& model) {
  double work = mapped_work(model);
  for (const Unmapped& kind : kinds_of(model, /*that_work=*/true)) {
    if (!kind.work) return std::nullopt;
    work += *kind.work;
  }
  return work;
}

// Rounded down, so that only a whole model has 100%.
std::string mapped_work_share(const ModelParts& model) {
  if (kinds_of(model, /*that_work=*/true).empty()) return "100%";
  const std::optional<double> whole = whole_work(model);
  if (!whole) return "an unknown share";
  const double tenths = *whole > 0 ? std::floor(1000 * mapped_work(model) / *whole) : 0;
  return fmt::format("{:.1f}%", std::min(tenths, 999.0) / 10);
}

std::string work_remark(const Unmapped& kind, std::optional<double> whole) {
  if (!kind.works) return "";
  if (!kind.work) return " (its work is not known)";
  if (!whole || *whole <= 0) return "";
  const double percent = 100 * *kind.work / *whole;
  if (percent < 0.1) return " (under 0.1% of the work)";
  return fmt::format(" ({:.1f}% of the work)", percent);
}

void add_section(std::string_view title, const std::vector<Unmapped>& kinds,
                 const ModelParts& model, std::vector<std::string>& lines) {
  const int64_t nodes = node_count(kinds);
  if (nodes == 0) return;
  lines.push_back(fmt::format("{}: {} of the nodes ({})", title, nodes, node_share(nodes, model)));
  const std::optional<double> whole = whole_work(model);
  for (const Unmapped& kind : kinds) {
    lines.push_back(fmt::format("{:>7} {:>6}  {}: {}{}", kind.count, node_share(kind.count, model),
                                kind.op, kind.reason, work_remark(kind, whole)));
  }
}

}  // namespace

double work_of(const Case& layer) {
  double written = 0;
  for (const TensorType& output : layer.signature.outputs) {
    written += static_cast<double>(output.size());
  }
  return std::max(case_cost(layer).flops, written);
}

std::vector<std::string> coverage_lines(const ModelParts& model) {
  const int64_t mapped = model.nodes - node_count(model.unmapped);
  std::vector<std::string> lines{
      fmt::format("{}: {} of {} nodes ({}) map to {} distinct layers, which do {} of the work",
                  std::filesystem::path(model.path).filename().string(), mapped, model.nodes,
                  node_share(mapped, model), model.layers.size(), mapped_work_share(model))};
  if (!model.open_sizes.empty()) {
    lines.emplace_back("Some sizes depend on the data. To map the nodes that follow them, give:");
  }
  for (const OpenSize& size : model.open_sizes) {
    lines.push_back(fmt::format("  --dim {}  {}", shell_quoted(size.name + "=N"), size.meaning));
  }
  return lines;
}

std::vector<std::string> import_summary(const std::string& model_path, const CaseList& list) {
  const ModelParts model{model_path, list.model_nodes, list.cases, list.unmapped, list.open_sizes};
  const std::vector<Unmapped> working = kinds_of(model, /*that_work=*/true);
  std::vector<std::string> lines = coverage_lines(model);
  add_section("Not mapped", working, model, lines);
  add_section("No work at run time", kinds_of(model, /*that_work=*/false), model, lines);
  if (!working.empty()) lines.push_back(fmt::format("{}{}", lacking_start, node_count(working)));
  return lines;
}

std::optional<int64_t> nodes_lacking(std::string_view line) {
  constexpr std::string_view comment = "# ";
  if (!line.starts_with(comment)) return std::nullopt;
  line.remove_prefix(comment.size());
  if (!line.starts_with(lacking_start)) return std::nullopt;
  int64_t nodes = 0;
  std::from_chars(line.data() + lacking_start.size(), line.data() + line.size(), nodes);
  if (nodes < 1) return std::nullopt;
  return nodes;
}

}  // namespace assay
