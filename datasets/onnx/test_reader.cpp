#include <algorithm>
#include <filesystem>

#include "datasets/onnx/chain.h"
#include "datasets/onnx/files.h"
#include "datasets/onnx/readers.h"
#include "datasets/onnx/walk.h"

namespace assay::onnx {
namespace {

namespace fs = std::filesystem;

// What ONNX's own runner allows unless a test has a data.json.
constexpr Within usual_precision{1e-7, 1e-3};
constexpr double bf16_precision = 0x1p-6;

std::vector<fs::path> data_sets(const fs::path& folder) {
  std::vector<fs::path> sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("test_data_set_")) {
      sets.push_back(entry.path());
    }
  }
  std::ranges::sort(sets);
  return sets;
}

std::string tensor_path(const fs::path& data_set, std::string_view kind, size_t index) {
  return data_set / fmt::format("{}_{}.pb", kind, index);
}

Value load_declared(const std::string& path, const Declaration& declaration) {
  if (!declaration.is_tensor) decline("'{}' is a sequence, a map or an optional", declaration.name);
  Value value = load_tensor(path);
  value.constant = false;
  // NumPy has no bfloat16, so older tests store it as its bits.
  if (declaration.element == Element::bf16 && value.element == Element::u16) {
    const auto floats = tensor_of({DType::bf16, *value.shape}, value.elements->bytes());
    value = {Element::bf16, value.shape, floats};
  }
  if (value.element != declaration.element) {
    refuse("{}: holds {}, but the model's '{}' is {}", path, name_of(value.element),
           declaration.name, name_of(declaration.element));
  }
  return value;
}

// The one node that does any work. Views and constants may surround it.
size_t tested_visit(const std::vector<Visit>& visits) {
  const auto count = std::ranges::count_if(visits, &Visit::works);
  if (count == 0) decline("it only changes shapes or makes constants");
  if (count > 1) decline("it has several nodes, and a case has one op");
  const auto visit = std::ranges::find_if(visits, &Visit::works);
  if (visit->layers.empty()) throw NotMappable(visit->reason);
  return visit - visits.begin();
}

class TestFolder {
 public:
  TestFolder(const fs::path& folder, const ReadOptions& options)
      : folder_(folder),
        model_path_(folder / "model.onnx"),
        model_(load_model(model_path_, INT64_MAX)),
        mapper_({options.catalogue, "", options.max_memory}) {
    if (fs::exists(folder / "data.json")) within_ = load_tolerances(folder / "data.json", within_);
  }

  void read(CaseList& into) const {
    const std::vector<Node>& nodes = model_.graph.nodes;
    std::string op = nodes.size() == 1 ? qualified_name(nodes[0].domain, nodes[0].op) : "graph";
    try {
      for (const fs::path& data_set : data_sets(folder_)) {
        for (Case& found : cases_of(data_set)) into.cases.push_back(std::move(found));
      }
    } catch (const NotMappable& cause) {
      into.unmapped.push_back({folder_, std::move(op), cause.what()});
    }
  }

 private:
  Walk walk_with(const fs::path& data_set) const {
    std::vector<Value> inputs;
    for (const Declaration& input : model_.graph.inputs) {
      inputs.push_back(load_declared(tensor_path(data_set, "input", inputs.size()), input));
    }
    try {
      SizeBook no_sizes;
      return walk(model_, inputs, no_sizes, mapper_);
    } catch (const InputError& error) {
      refuse("{}: {}", model_path_, error.what());
    }
  }

  // The file of the graph's output that holds the elements of the visited node's `output`.
  Value expected(const fs::path& data_set, const Walk& walked, size_t visit, size_t output) const {
    for (size_t index = 0; index < walked.outputs.size(); ++index) {
      const Traced& traced = walked.outputs[index];
      if (traced.visit != visit || traced.output != output) continue;
      const std::string path = tensor_path(data_set, "output", index);
      const Value value =
          load_declared(path, model_.graph.declared.at(model_.graph.outputs[index]));
      if (!traced.value.shape) decline("the shape of its output is not known");
      if (value.shape != traced.value.shape || value.element != traced.value.element) {
        refuse("{}: holds {} {}, but the model gives {} {}", path, name_of(value.element),
               shape_text(*value.shape), name_of(traced.value.element),
               shape_text(*traced.value.shape));
      }
      return value;
    }
    decline("the test has no values for output {}", output);
  }

  // None for a layer that only feeds others. Beside one of the node's outputs, a result that the
  // test does not have gets the oracle's values, since a case has all its goldens or none.
  std::vector<Values> goldens_of(const Mapped& mapped, const fs::path& data_set, const Walk& walked,
                                 size_t visit) const {
    const std::vector<OutputMapping>& ways = mapped.layer.results;
    const auto is_inner = [](const OutputMapping& way) { return way.output == inner_result; };
    std::vector<Values> goldens;
    if (std::ranges::all_of(ways, is_inner)) return goldens;
    for (size_t result = 0; result < ways.size(); ++result) {
      if (is_inner(ways[result])) {
        goldens.push_back({mapped.oracle_outputs()[result]});
      } else {
        goldens.push_back(
            mapped.golden(result, expected(data_set, walked, visit, ways[result].output)));
      }
    }
    return goldens;
  }

  std::vector<Case> cases_of(const fs::path& data_set) const {
    const Walk walked = walk_with(data_set);
    const size_t tested = tested_visit(walked.visits);
    const Visit& visit = walked.visits[tested];
    // The mean and the deviation that a LayerNormalization saves for training do not change Y.
    // Nor do the scores, or the copies of the keys and values, that an Attention may give.
    if (!visit.uncovered.empty() && visit.op != "LayerNormalization" && visit.op != "Attention") {
      decline("its output {} has no counterpart", visit.uncovered[0]);
    }
    std::vector<Case> cases;
    for (const Mapped& mapped : visit.layers) {
      Case& found = cases.emplace_back(mapped.with_elements(/*literals_only=*/false));
      if (needs_fill(found)) decline("the values of an input are not known");
      found.source = found.origin = folder_;
      found.expect = goldens_of(mapped, data_set, walked, tested);
      if (found.expect.empty()) continue;
      const DType dtype = found.signature.outputs[0].dtype;
      if (is_float(dtype)) found.within = within_;
      if (dtype == DType::bf16) found.within.relative = std::max(within_.relative, bf16_precision);
    }
    const auto has_goldens = [](const Case& found) { return !found.expect.empty(); };
    if (std::ranges::none_of(cases, has_goldens)) decline("its node has no output");
    return cases;
  }

  fs::path folder_;
  std::string model_path_;
  Model model_;
  Mapper mapper_;
  Within within_ = usual_precision;
};

}  // namespace

bool is_test_folder(const std::string& path) { return !data_sets(path).empty(); }

void read_test_folder(const std::string& path, const ReadOptions& options, CaseList& into) {
  const size_t end = path.find_last_not_of('/');
  TestFolder(end == std::string::npos ? path : path.substr(0, end + 1), options).read(into);
}

}  // namespace assay::onnx
