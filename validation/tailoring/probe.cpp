#include "validation/tailoring/probe.h"

#include "validation/offers.h"

namespace assay {
namespace {

constexpr int most_faults = 20;

// Fitting would take real inputs. This scale is like a fitted one in being unlike the inputs'.
Case with_any_scales(Case test_case) {
  for (TensorType& output : test_case.signature.outputs) {
    if (!is_quantized(output.dtype) || !output.quantization.scales.empty()) continue;
    const int32_t zero_point = info_of(output.dtype).symmetric ? 0 : 5;
    output.quantization = {{0.173F}, {zero_point}};
  }
  return test_case;
}

}  // namespace

bool Probe::accepts(const Case& test_case) {
  if (has_given_up() || !is_offered(test_case, worker_.backend().kernels[kernel_])) return false;
  const Case asked = with_any_scales(test_case);
  const std::vector<Tensor> zeros(asked.signature.inputs.begin(), asked.signature.inputs.end());
  const Outcome outcome = worker_.run({.kernel = kernel_,
                                       .test_case = &asked,
                                       .data_sets = {zeros},
                                       .sessions = {Session{}},
                                       .threads = settings_.threads,
                                       .timeout_seconds = settings_.timeout_seconds});
  if (is_failure(outcome.status)) ++faults_;
  has_hung_ = outcome.status == Status::timeout || outcome.backend_lost;
  return outcome.status != Status::unsupported;
}

bool Probe::has_given_up() const { return has_hung_ || faults_ >= most_faults || interrupted(); }

}  // namespace assay
