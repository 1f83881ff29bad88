// From a node to cases.
#pragma once

#include <string_view>
#include <vector>

#include "datasets/onnx/mappings.h"
#include "framework/case/case_line.h"

namespace assay::onnx {

// A layer, and its case without values.
struct Mapped {
  Layer layer;
  Case bare;

  // The type and shape that the node's output has, for each of the layer's results.
  Value onnx_output(size_t result) const;
  // The case with the elements that are known, or with the literal ones alone.
  Case with_elements(bool literals_only) const;
  // What the oracle gives for each of the case's outputs. Empty unless all its inputs are known.
  std::vector<std::shared_ptr<const Tensor>> oracle_outputs() const;
  // The elements of the node's output, in the case's layout and dtype.
  Values golden(size_t result, const Value& output) const;
};

class Mapper {
 public:
  explicit Mapper(LineContext context);

  // These throw NotMappable. An output of the node that no result covers is left to the caller.
  std::vector<Mapped> map(Step step) const;
  // With its floats as `dtype`, where the op has kernels for that.
  Mapped retyped(const Mapped& mapped, DType dtype) const;
  Mapped parse(Layer layer) const;

 private:
  LineContext context_;
  Mappings mappings_;
};

}  // namespace assay::onnx
