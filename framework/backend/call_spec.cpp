#include "framework/backend/call_spec.h"

#include <utility>

namespace assay {
namespace {

protocol::TensorSpec tensor_spec(std::string name, const TensorType& type, bool constant) {
  const DTypeInfo& info = info_of(type.dtype);
  return {.name = std::move(name),
          .dtype = static_cast<uint8_t>(type.dtype),
          .block_elements = static_cast<uint32_t>(info.block_elements),
          .block_bytes = static_cast<uint32_t>(info.block_bytes),
          .canary = {.nan = info.canary.nan,
                     .finite = info.canary.finite,
                     .sign = info.canary.sign,
                     .salt_mask = info.canary.salt_mask},
          .shape = type.shape,
          .scales = type.quantization.scales,
          .zero_points = type.quantization.zero_points,
          .scale_axis = type.quantization.axis,
          .constant = constant};
}

}  // namespace

protocol::CallSpec call_spec(const Case& test_case, size_t kernel, int threads,
                             std::vector<int64_t> tuning) {
  const Op& op = *test_case.op;
  const Signature& signature = test_case.signature;
  protocol::CallSpec call{
      .kernel = static_cast<uint32_t>(kernel), .threads = threads, .tuning = std::move(tuning)};
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    call.inputs.push_back(tensor_spec("input " + input_name(op, i), signature.inputs[i],
                                      input_schema(op, i).constant));
  }
  for (size_t i = 0; i < signature.outputs.size(); ++i) {
    call.outputs.push_back(
        tensor_spec("output " + op.outputs.at(i).name, signature.outputs[i], false));
  }
  for (const ParamValue& value : signature.params.values) {
    call.params.push_back({value.name, value.integers, value.reals, value.word});
  }
  return call;
}

double timeout_for(const KernelInfo& kernel, double timeout_seconds) {
  constexpr double compiling_seconds = 10;
  if (kernel.target.compiles_at_run_time) return 2 * timeout_seconds + compiling_seconds;
  return timeout_seconds;
}

}  // namespace assay
