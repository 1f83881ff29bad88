// The gathers and scatters that take coordinates, and the update of a cache.
#include "datasets/onnx/scan_mappings.h"

namespace assay::onnx {
namespace {

Layers on_all_inputs(const Step& step, std::string op, std::string params) {
  Layer layer{.op = std::move(op), .inputs = {}, .params = std::move(params)};
  for (size_t input = 0; step.has_input(input); ++input) {
    layer.inputs.push_back(operand(step, input));
  }
  return {layer};
}

std::string axis_of(Step& step, int64_t fallback) {
  return fmt::format("axis={} ", step.integer("axis", fallback));
}

std::string reduction_of(Step& step) { return "reduction=" + step.word("reduction", "none"); }

Layers gather_elements(Step& step) {
  return on_all_inputs(step, "gather_elements", axis_of(step, 0));
}

Layers gather_nd(Step& step) {
  const int64_t batch_axes = step.integer("batch_dims", 0);
  return on_all_inputs(step, "gather_nd", fmt::format("batch_dims={}", batch_axes));
}

Layers scatter_elements(Step& step) {
  return on_all_inputs(step, "scatter_elements", axis_of(step, 0) + reduction_of(step));
}

Layers scatter_nd(Step& step) { return on_all_inputs(step, "scatter_nd", reduction_of(step)); }

Layers tensor_scatter(Step& step) {
  const std::string mode = step.word("mode", "linear");
  return on_all_inputs(step, "cache_update", axis_of(step, -2) + "mode=" + mode);
}

}  // namespace

void add_indexing_mappings(Mappings& mappings) {
  mappings["GatherElements"] = gather_elements;
  mappings["GatherND"] = gather_nd;
  mappings["Scatter"] = scatter_elements;
  mappings["ScatterElements"] = scatter_elements;
  mappings["ScatterND"] = scatter_nd;
  mappings["TensorScatter"] = tensor_scatter;
}

}  // namespace assay::onnx
