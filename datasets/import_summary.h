// How much of a model became cases, in nodes and in work.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/inputs.h"

namespace assay {

// The work of one run of a layer: its arithmetic operations, and at least one for each element that
// it writes, so that moving data counts too.
double work_of(const Case& layer);

// What one model added to a CaseList.
struct ModelParts {
  std::string path;
  int64_t nodes = 0;
  std::span<const Case> layers;
  std::span<const Unmapped> unmapped;
  std::span<const OpenSize> open_sizes;
};

// The shares of the nodes and of the work that are mapped, and any sizes that --dim has to give.
std::vector<std::string> coverage_lines(const ModelParts& model);
// Those lines, and why the rest of the model did not become cases.
std::vector<std::string> import_summary(const std::string& model_path, const CaseList& list);

// The number of nodes that an imported .cases file lacks, if this is its comment that says so.
std::optional<int64_t> nodes_lacking(std::string_view line);

}  // namespace assay
