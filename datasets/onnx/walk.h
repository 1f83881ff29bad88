// Goes through a model node by node, carrying shapes and small constants along.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/onnx/data_sizes.h"
#include "datasets/onnx/mapper.h"

namespace assay::onnx {

// What became of one node.
struct Visit {
  std::string op;
  std::string name;
  // False for views and constants, which cost nothing when the model runs.
  bool works = true;
  std::vector<Mapped> layers = {};
  std::string reason = {};  // why there are no layers
  // The node's outputs that the model uses and no layer gives.
  std::vector<size_t> uncovered = {};
  // Of a node without layers, if that is known.
  std::optional<double> work = {};
};

// A value, and the node's output that holds its elements, views aside.
struct Traced {
  Value value;
  std::optional<size_t> visit = {};
  size_t output = 0;
  // It would be a constant if the shape of an earlier tensor were known.
  bool awaits_shape = false;
};

struct Walk {
  std::vector<Visit> visits;
  std::vector<Traced> outputs;
};

// Empty if a dimension is neither fixed nor one of the symbols.
std::optional<Shape> declared_shape(const Declaration& declaration, const Symbols& symbols);

// Enters functions, and the branch of an If whose condition is known. Throws InputError for a
// graph that is not well formed.
Walk walk(const Model& model, const std::vector<Value>& inputs, SizeBook& sizes,
          const Mapper& mapper);

}  // namespace assay::onnx
