// An XNNPACK operator as a kernel: created in prepare, and set up again only when its tensors move.
#pragma once

#include <xnnpack.h>

#include <limits>
#include <type_traits>

#include "adapter.h"

namespace assay::peers::xnnpack {

// Its f16 operators are wrapped where they have arithmetic of their own to run on.
#ifdef __aarch64__
inline constexpr uint32_t floats = f32 | f16;
#else
inline constexpr uint32_t floats = f32;
#endif

void add_layers(Plugin& plugin);
void add_quantized_weights(Plugin& plugin);
void add_attention(Plugin& plugin);
void add_pooling(Plugin& plugin);
void add_elementwise(Plugin& plugin);
void add_movement(Plugin& plugin);

// Declines what XNNPACK calls invalid or unsupported, and fails on any other error.
void check(xnn_status status);
// Null for one thread.
pthreadpool_t thread_pool(const Call& call);

using Handle = std::unique_ptr<xnn_operator, xnn_status (*)(xnn_operator_t)>;

// An operator's three functions, which differ in their arguments from one operator to the next.
template <typename Create, typename Reshape, typename Setup>
struct Steps {
  Create create;
  Reshape reshape;
  Setup setup;
};
#define STEPS_OF(name) (Steps{xnn_create_##name, xnn_reshape_##name, xnn_setup_##name})

template <typename Create, typename... Arguments>
Handle create(Create function, Arguments... arguments) {
  xnn_operator_t made = nullptr;
  check(function(arguments..., &made));
  return {made, xnn_delete_operator};
}

using Shape = std::vector<size_t>;

Shape as_sizes(std::span<const int64_t> values);
// Declines a rank that XNNPACK does not take.
Shape shape_of(const Tensor& tensor);
xnn_datatype datatype_of(const Tensor& tensor);
xnn_quantization_params quantization_of(const Tensor& tensor);

// A tensor's data, as whichever pointer a function takes.
struct Data {
  void* address = nullptr;

  template <typename T>
  operator T*() const {
    return static_cast<T*>(address);
  }
  bool operator==(const Data&) const = default;
};

inline Data input_data(const Call& call, int index) {
  return {index < call.input_count() ? call.input(index).data<void>() : nullptr};
}

struct Operands {
  Data a;
  Data b;
  Data y;

  bool operator==(const Operands&) const = default;
};

// The scratch memory that an operator asks for when it is reshaped.
struct Workspace {
  size_t bytes = 0;
  size_t alignment = 1;
};

class Operator {
 public:
  using Setup = std::function<xnn_status(xnn_operator_t, void* workspace, const Operands&)>;

  Operator(const Call& call, Handle reshaped, Setup setup, Workspace workspace = {});

  void run(const Call& call) {
    run_on({input_data(call, 0), input_data(call, 1), {call.output().data<void>()}});
  }
  void run_on(const Operands& operands);

 private:
  Handle handle_;
  Setup setup_;
  pthreadpool_t pool_;
  std::vector<char> scratch_;
  void* workspace_ = nullptr;  // aligned, within scratch_
  Operands bound_;
};

// For an operator of one input that needs no workspace, and whose reshape takes `sizes`.
template <typename Steps, typename... Sizes>
Operator reshaped(const Call& call, Steps steps, Handle handle, Sizes... sizes) {
  check(steps.reshape(handle.get(), sizes..., thread_pool(call)));
  return {call, std::move(handle), [=](xnn_operator_t op, void* /*workspace*/, const Operands& at) {
            return steps.setup(op, at.a, at.y);
          }};
}

// For an operator of one input that has been reshaped, and needs a workspace.
template <typename Steps>
Operator with_workspace(const Call& call, Steps steps, Handle handle, Workspace workspace) {
  const auto setup = [=](xnn_operator_t op, void* scratch, const Operands& at) {
    return steps.setup(op, scratch, at.a, at.y);
  };
  return {call, std::move(handle), setup, workspace};
}

// In place of an output's size, which reshape would otherwise report.
inline constexpr size_t* unasked = nullptr;

inline constexpr float unbounded = std::numeric_limits<float>::infinity();

// The limits as the output stores them.
template <typename T>
std::pair<T, T> stored_limits(const Tensor& y, Limits limits = {}) {
  const auto stored = [&](double real) {
    if constexpr (std::is_floating_point_v<T>) return static_cast<T>(real);
    return static_cast<T>(std::clamp<double>(std::nearbyint(real / y.scale()) + y.zero_point(),
                                             std::numeric_limits<T>::min(),
                                             std::numeric_limits<T>::max()));
  };
  return {stored(limits.low), stored(limits.high)};
}

using Prepare = std::function<Operator(const Call&)>;

plugin::Description needs(const std::string& op, uint32_t kind);
void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask, const Prepare& prepare);

}  // namespace assay::peers::xnnpack
