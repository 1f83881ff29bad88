#include "function.h"

#include <arm_compute/core/Helpers.h>
#include <arm_compute/runtime/Scheduler.h>

#include <cstring>

namespace assay::peers::acl {
namespace {

arm::DataType data_type(const Tensor& tensor) {
  switch (tensor.dtype()) {
    case ASSAY_F32:
      return arm::DataType::F32;
    case ASSAY_S32:
      return arm::DataType::S32;
    case ASSAY_U32:
      return arm::DataType::U32;
    case ASSAY_BOOL:
      return arm::DataType::U8;
    case ASSAY_QASYMM8:
      return arm::DataType::QASYMM8;
    case ASSAY_QASYMM8_SIGNED:
      require(!tensor.per_channel(), "per-channel weights must be qsymm8");
      return arm::DataType::QASYMM8_SIGNED;
    case ASSAY_QSYMM8:
      return tensor.per_channel() ? arm::DataType::QSYMM8_PER_CHANNEL
                                  : arm::DataType::QASYMM8_SIGNED;
    default:
      throw plugin::Unsupported("a dtype that the library lacks");
  }
}

arm::QuantizationInfo quantization(const Tensor& tensor) {
  if (!tensor.quantized()) return {};
  if (!tensor.per_channel()) return {tensor.scale(), tensor.zero_point()};
  require(tensor.dtype() == ASSAY_QSYMM8, "per-channel weights must be qsymm8");
  return {std::vector(tensor.raw().scales, tensor.raw().scales + tensor.raw().scale_count)};
}

}  // namespace

Function::Function(const Call& call, arm::DataLayout layout) : call_(call), layout_(layout) {
  require_elements(call);
  const auto threads = static_cast<unsigned>(call.threads());
  if (arm::Scheduler::get().num_threads() != threads)
    arm::Scheduler::get().set_num_threads(threads);
}

arm::ITensor* Function::input(int index, const Shape& shape) {
  const Tensor source = index < 0 ? call_.output() : call_.input(index);
  require(shape.size() <= arm::TensorShape::num_max_dimensions, "too many axes");
  require(source.size() * plugin::element_bytes(source.dtype()) < INT32_MAX, "32-bit offsets");
  arm::TensorShape innermost_first(1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    innermost_first.set(axis, shape[shape.size() - 1 - axis]);
  }
  // The library drops outer axes of size 1, but its depthwise kernel needs the height's stride.
  if (layout_ == arm::DataLayout::NHWC && shape.size() == 4)
    innermost_first.set(2, shape[1], false);
  arm::TensorInfo info(innermost_first, 1, data_type(source), quantization(source));
  info.set_data_layout(layout_);
  bindings_.push_back({std::make_unique<arm::Tensor>(), index});
  bindings_.back().tensor->allocator()->init(info);
  return bindings_.back().tensor.get();
}

arm::ITensor* Function::input(int index) {
  return index < call_.input_count() ? input(index, shape_of(call_.input(index))) : nullptr;
}

void Function::check(const arm::Status& status) {
  if (!status) throw plugin::Unsupported(status.error_description());
}

void Function::finish() {
  for (const Binding& binding : bindings_) {
    binding.tensor->allocator()->allocate();
    if (binding.index >= 0 && call_.input(binding.index).raw().constant) copy(call_, binding);
  }
  function_->prepare();
}

void Function::copy(const Call& call, const Binding& binding) {
  const arm::ITensorInfo& info = *binding.tensor->info();
  const size_t count = info.tensor_shape().total_size(),
               bytes = info.dimension(0) * info.element_size();
  const Tensor plain = binding.index < 0 ? call.output() : call.input(binding.index);
  auto* row = plain.data<uint8_t>();
  for (size_t first = 0; first < count; first += info.dimension(0), row += bytes) {
    uint8_t* padded = binding.tensor->ptr_to_element(
        arm::index2coords(info.tensor_shape(), static_cast<int>(first)));
    if (binding.index >= 0) {
      std::memcpy(padded, row, bytes);
    } else if (plain.dtype() == ASSAY_BOOL) {  // the library's true is 255
      std::transform(padded, padded + bytes, row, [](uint8_t truth) { return truth != 0; });
    } else {
      std::memcpy(row, padded, bytes);
    }
  }
}

void Function::load(const Call& call) const {
  for (const Binding& binding : bindings_) {
    if (binding.index >= 0 && !call.input(binding.index).raw().constant) copy(call, binding);
  }
}

void Function::store(const Call& call) const {
  for (const Binding& binding : bindings_) {
    if (binding.index < 0) copy(call, binding);
  }
}

arm::ActivationLayerInfo activation_for(Limits limits, const Tensor& limited) {
  using Kind = arm::ActivationLayerInfo::ActivationFunction;
  if (limits.low == -HUGE_VAL && limits.high == HUGE_VAL) return {};
  if (limits.low == 0 && limits.high == HUGE_VAL) return {Kind::RELU};
  // The library quantizes a limit through an int.
  const double reach = limited.quantized() ? 512.0 * limited.scale() : HUGE_VAL;
  const auto low = static_cast<float>(std::clamp(limits.low, -reach, reach));
  const auto high = static_cast<float>(std::clamp(limits.high, -reach, reach));
  return {low == 0 ? Kind::BOUNDED_RELU : Kind::LU_BOUNDED_RELU, high, low};
}

}  // namespace assay::peers::acl
