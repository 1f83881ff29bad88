// A function of Arm Compute Library, with tensors of its own. The library pads them as its kernels
// need, so data is copied in and out around the timed run.
#pragma once

#include <arm_compute/function_info/ActivationLayerInfo.h>
#include <arm_compute/runtime/IFunction.h>
#include <arm_compute/runtime/Tensor.h>

#include <functional>
#include <memory>
#include <vector>

#include "adapter.h"

namespace assay::peers::acl {

namespace arm = arm_compute;

// Outermost first, as assay has them.
using Shape = std::vector<int64_t>;

inline Shape shape_of(const Tensor& tensor) {
  return {tensor.shape().begin(), tensor.shape().end()};
}

class Function {
 public:
  explicit Function(const Call& call, arm::DataLayout layout = arm::DataLayout::NCHW);

  // A tensor for an input or the output, seen with `shape`.
  arm::ITensor* input(int index, const Shape& shape);
  arm::ITensor* output(const Shape& shape) { return input(-1, shape); }
  // With its own shape; null for an input that was left out.
  arm::ITensor* input(int index);
  arm::ITensor* output() { return output(shape_of(call_.output())); }

  // Declines the case unless the library's class takes these arguments.
  template <typename Class, typename... Arguments>
  Function configure(Arguments... arguments) {
    check(Class::validate(described(arguments)...));
    auto function = std::make_unique<Class>();
    function->configure(arguments...);
    function_ = std::move(function);
    finish();
    return std::move(*this);
  }

  void load(const Call& call) const;
  void run(const Call& /*call*/) const { function_->run(); }
  void store(const Call& call) const;

 private:
  struct Binding {
    std::unique_ptr<arm::Tensor> tensor;
    // Of the input, or -1 for the output.
    int index;
  };

  static const arm::ITensorInfo* described(arm::ITensor* tensor) {
    return tensor == nullptr ? nullptr : tensor->info();
  }
  static auto described(auto setting) { return setting; }
  static void check(const arm::Status& status);
  static void copy(const Call& call, const Binding& binding);
  void finish();

  Call call_;  // valid only until the function is configured
  arm::DataLayout layout_;
  std::vector<Binding> bindings_;
  std::unique_ptr<arm::IFunction> function_;
};

// The activation that keeps a tensor's values within the limits.
arm::ActivationLayerInfo activation_for(Limits limits, const Tensor& limited);

// What a kernel of this library declares.
plugin::Description needs(const std::string& op, uint32_t kind);

// Adds OP_f32 and OP_q8, or the one of them that `mask` has.
void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask,
                const std::function<Function(const Call&)>& prepare);

void add_layers(Plugin& plugin);
void add_elementwise(Plugin& plugin);
void add_reductions(Plugin& plugin);

}  // namespace assay::peers::acl
