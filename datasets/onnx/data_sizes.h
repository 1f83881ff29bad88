// Names for the sizes that depend on a model's data, so that --dim can give them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datasets/inputs.h"
#include "datasets/onnx/step.h"

namespace assay::onnx {

using Symbols = std::map<std::string, int64_t>;

// The sizes that --dim gives, and the names that a walk has asked for.
struct SizeBook {
  Symbols given = {};
  // Whether a size that is not given gets a guess. One walk then finds the names behind it too.
  bool guesses = false;
  std::vector<OpenSize> asked = {};

  // Throws InputError if the given size is above `most`.
  std::optional<int64_t> ask(OpenSize size, int64_t guess, std::optional<int64_t> most = {});
};

// For a graph or a function's body, with its branches. A name is that of the node where the size
// arises, so it does not change with the other sizes.
class DataSizes {
 public:
  using ShapeFinder = std::function<std::optional<Shape>(const std::string& tensor)>;

  // `prefix` tells the calls of one function apart.
  DataSizes(const Graph& graph, std::string prefix, SizeBook& book);

  const std::string& prefix() const { return prefix_; }
  // Gives elements to a few unknown integers from which a node takes a size, such as the limit of a
  // Range. What is computed from them then follows, and needs no name.
  void settle(const std::string& tensor, Value& value) const;
  // The outputs of NonZero and the like, which select a number of items. Empty for other nodes.
  std::vector<Value> selection_outputs(Step step, const ShapeFinder& shape_of) const;
  // The shape that the file declares for an output of a node that assay cannot see into.
  std::optional<Shape> declared_shape(const Declaration& declaration) const;

 private:
  struct Use {
    const Node* node;
    bool is_direct;
  };

  void add_producers(const Graph& graph);
  void add_uses(const Graph& graph);
  void add_use(const std::string& tensor, const Node& user);
  std::string name_for(const std::string& tensor) const;
  std::optional<int64_t> nonzeros_in(const Step& step, size_t input,
                                     const ShapeFinder& shape_of) const;
  std::optional<int64_t> items_selected(const Step& step, int64_t most) const;

  std::string prefix_;
  SizeBook* book_;
  std::map<std::string, const Node*> producers_;
  std::map<std::string, Use> uses_;  // of the tensors that sizes are computed from
};

}  // namespace assay::onnx
