// A node that is several layers, each of which feeds the next.
#pragma once

#include <string>
#include <vector>

#include "datasets/onnx/mappings.h"

namespace assay::onnx {

// The OutputMapping::output of a result that is none of the node's.
inline constexpr size_t inner_result = SIZE_MAX;

// Where the elements of a layer's inputs are known, as in a test, the oracle gives those of its
// results. So a test's expected outputs check the whole chain.
class Chain {
 public:
  explicit Chain(const Step& step) : step_(step) {}

  // These give the layer's results, in the layout that its OutputMappings lead to.
  std::vector<Operand> add_all(Layer layer);
  Operand add(Layer layer) { return add_all(std::move(layer)).front(); }
  // The same for a layer that stays out of the chain.
  std::vector<Operand> results_of(const Layer& layer) const;

  // `op` on x and a constant.
  Operand add_with(std::string op, const Operand& x, double constant);
  // Adds nothing if it would change nothing.
  Operand add_scaling(const Operand& x, double factor);
  Operand add_cast(const Operand& x, DType dtype);

  // Makes a result of the last layer an output of the node.
  void set_output(size_t output, size_t result = 0);
  // The layers, the last of which gives the node's first output, in this shape if there is one.
  Layers finish(std::optional<Shape> shape = {});

 private:
  const Step& step_;
  Layers layers_;
};

// A constant that a model's line keeps.
Operand scalar_operand(DType dtype, double value);
// A tensor of `formula(index)`. Only its type, unless the node is a test's.
Operand computed_operand(const Step& step, const TensorType& type,
                         const std::function<double(int64_t index)>& formula);
// In the place of an optional input that is left out before one that is given.
Operand absent_operand();
Operand sliced(const Operand& x, int axis, int64_t first, int64_t length);
// The input that an operand would be, for the mapping of another op.
Value value_of(const Operand& operand);

}  // namespace assay::onnx
