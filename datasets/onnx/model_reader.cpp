#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "datasets/import_summary.h"
#include "datasets/onnx/files.h"
#include "datasets/onnx/readers.h"
#include "datasets/onnx/walk.h"

namespace assay::onnx {
namespace {

// Enough for shapes and per-channel scales. Weights are not needed.
constexpr int64_t most_elements_kept = 1 << 16;

// The model's inputs at the sizes that --dim gives. A dimension with no name is INPUT.AXIS.
std::vector<Value> bound_inputs(const Graph& graph, const Symbols& sizes,
                                std::set<std::string>& names) {
  std::vector<Value> inputs;
  std::set<std::string> unbound;
  for (Declaration input : graph.inputs) {
    const size_t rank = input.dimensions ? input.dimensions->size() : 0;
    for (size_t axis = 0; axis < rank; ++axis) {
      Dimension& dimension = (*input.dimensions)[axis];
      if (dimension.size) continue;
      if (dimension.symbol.empty()) dimension.symbol = fmt::format("{}.{}", input.name, axis);
      names.insert(dimension.symbol);
      if (!sizes.contains(dimension.symbol)) unbound.insert(dimension.symbol);
    }
    inputs.push_back({input.element, declared_shape(input, sizes)});
  }
  // A size that depends on the data, such as a number of boxes, may be given too.
  for (const auto& [name, declaration] : graph.declared) {
    for (const Dimension& dimension : declaration.dimensions.value_or(std::vector<Dimension>{})) {
      if (!dimension.symbol.empty()) names.insert(dimension.symbol);
    }
  }
  std::string flags;
  for (const std::string& name : unbound) flags += " --dim " + shell_quoted(name + "=N");
  if (!flags.empty()) refuse("its inputs have symbolic sizes; give them with{}", flags);
  return inputs;
}

// The first walk guesses the sizes that depend on the data, so that it meets all their names.
std::vector<Visit> visits_of(const Model& model, const Mapper& mapper, const Symbols& given,
                             CaseList& into) {
  const std::vector<Value> inputs = bound_inputs(model.graph, given, into.dimension_names);
  SizeBook guessing{.given = given, .guesses = true};
  std::vector<Visit> visits = walk(model, inputs, guessing, mapper).visits;
  if (guessing.asked.empty()) return visits;
  for (const OpenSize& size : guessing.asked) {
    into.dimension_names.insert(size.name);
    if (!given.contains(size.name)) into.open_sizes.push_back(size);
  }
  SizeBook exact{.given = given};
  return walk(model, inputs, exact, mapper).visits;
}

std::optional<double> work_of(const Visit& visit) {
  if (visit.layers.empty()) return visit.work;
  double work = 0;
  for (const Mapped& mapped : visit.layers) work += assay::work_of(mapped.bare);
  return work;
}

// Counts equal layers, and nodes that are left out for one reason, in the order first seen.
class Tallies {
 public:
  Tallies(std::string path, CaseList& into) : path_(std::move(path)), into_(into) {}

  void add_layer(const Visit& visit, Case layer) {
    const auto [known, is_new] = layers_.try_emplace(canonical_line(layer), into_.cases.size());
    if (!is_new) {
      ++into_.cases[known->second].count;
      return;
    }
    layer.name = visit.name;
    layer.source = path_;
    into_.cases.push_back(std::move(layer));
  }

  void add_unmapped(const Visit& visit, const std::string& reason) {
    const auto [known, is_new] = unmapped_.try_emplace({visit.op, reason}, into_.unmapped.size());
    if (is_new) {
      into_.unmapped.push_back({path_ + ":" + visit.name, visit.op, reason, 0, visit.works, 0});
    }
    Unmapped& kind = into_.unmapped[known->second];
    ++kind.count;
    const std::optional<double> work = work_of(visit);
    kind.work = kind.work && work ? std::optional(*kind.work + *work) : std::nullopt;
  }

 private:
  std::string path_;
  CaseList& into_;
  std::map<std::string, size_t> layers_;
  std::map<std::pair<std::string, std::string>, size_t> unmapped_;
};

void tally(const Visit& visit, const Mapper& mapper, std::optional<DType> retype,
           Tallies& tallies) {
  try {
    if (visit.layers.empty()) throw NotMappable(visit.reason);
    if (!visit.uncovered.empty()) decline("its output {} has no counterpart", visit.uncovered[0]);
    std::vector<Case> cases;
    for (const Mapped& mapped : visit.layers) {
      const Mapped typed = retype ? mapper.retyped(mapped, *retype) : mapped;
      cases.push_back(typed.with_elements(/*literals_only=*/true));
    }
    for (Case& layer : cases) tallies.add_layer(visit, std::move(layer));
  } catch (const NotMappable& cause) {
    tallies.add_unmapped(visit, cause.what());
  }
}

}  // namespace

void read_model(const std::string& path, const ReadOptions& options, CaseList& into) {
  const Model model = load_model(path, most_elements_kept);
  const Mapper mapper({options.catalogue, "", options.max_memory});
  std::optional<DType> retype;
  if (!options.retype.empty()) retype = parse_dtype(options.retype);
  try {
    const std::vector<Visit> visits = visits_of(model, mapper, options.dims, into);
    if (visits.empty()) refuse("the model has no nodes");
    Tallies tallies(path, into);
    for (const Visit& visit : visits) tally(visit, mapper, retype, tallies);
    into.model_nodes += std::ssize(visits);
  } catch (const InputError& error) {
    refuse("{}: {}", path, error.what());
  }
}

}  // namespace assay::onnx
