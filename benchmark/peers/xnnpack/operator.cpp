#include "operator.h"

namespace assay::peers::xnnpack {

void check(xnn_status status) {
  require(status != xnn_status_invalid_parameter && status != xnn_status_unsupported_parameter &&
              status != xnn_status_unsupported_hardware,
          "XNNPACK refuses these parameters");
  if (status != xnn_status_success) {
    throw std::runtime_error("XNNPACK returned status " + std::to_string(status));
  }
}

pthreadpool_t thread_pool(const Call& call) {
  // One pool outlives the cases, as in an application.
  static std::unique_ptr<pthreadpool, void (*)(pthreadpool_t)> pool(nullptr, pthreadpool_destroy);
  if (call.threads() <= 1) return nullptr;
  const auto threads = static_cast<size_t>(call.threads());
  if (pthreadpool_get_threads_count(pool.get()) != threads) pool.reset(pthreadpool_create(threads));
  return pool.get();
}

Shape as_sizes(std::span<const int64_t> values) { return {values.begin(), values.end()}; }

Shape shape_of(const Tensor& tensor) {
  require(tensor.rank() <= XNN_MAX_TENSOR_DIMS, "the rank");
  return as_sizes(tensor.shape());
}

xnn_datatype datatype_of(const Tensor& tensor) {
  require(!tensor.per_channel(), "per-channel scales");
  switch (tensor.dtype()) {
    case ASSAY_F32:
      return xnn_datatype_fp32;
    case ASSAY_F16:
      return xnn_datatype_fp16;
    case ASSAY_QASYMM8:
      return xnn_datatype_quint8;
    case ASSAY_QASYMM8_SIGNED:
      return xnn_datatype_qint8;
    default:
      throw plugin::Unsupported("a tensor's dtype");
  }
}

xnn_quantization_params quantization_of(const Tensor& tensor) {
  return {tensor.zero_point(), tensor.scale()};
}

Operator::Operator(const Call& call, Handle reshaped, Setup setup, Workspace workspace)
    : handle_(std::move(reshaped)), setup_(std::move(setup)), pool_(thread_pool(call)) {
  if (workspace.bytes == 0) return;
  size_t room = workspace.bytes + workspace.alignment + XNN_EXTRA_BYTES;
  scratch_.resize(room);
  workspace_ = scratch_.data();
  std::align(workspace.alignment, workspace.bytes, workspace_, room);
  call.report_workspace(workspace.bytes);
}

void Operator::run_on(const Operands& operands) {
  if (operands != bound_) check(setup_(handle_.get(), workspace_, operands));
  bound_ = operands;
  check(xnn_run_operator(handle_.get(), pool_));
}

}  // namespace assay::peers::xnnpack
