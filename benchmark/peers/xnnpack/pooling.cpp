// Pooling, reductions and softmax.
#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

// `rest` lies between the stride and the flags.
template <typename Create, typename... Rest>
Handle create_pool(const Call& call, Create function, Rest... rest) {
  const auto pad = call.integers("pad");
  const auto [bottom, right] = pooling_end_padding(call);
  const auto window = call.integers("window");
  const auto stride = call.integers("stride");
  return create(function, pad[0], right, bottom, pad[1], window[0], window[1], stride[0], stride[1],
                rest..., 0);
}

Operator max_pool2d(const Call& call) {
  require_uniform(call, floats | q8);
  const Tensor x = call.input(0);
  require_same_quantization(x, call.output());
  const auto with = [&](auto steps, auto low, auto high) {
    const auto dilation = call.integers("dilation");
    const int64_t channels = x.dim(3);
    return reshaped(call, steps,
                    create_pool(call, steps.create, dilation[0], dilation[1], low, high), x.dim(0),
                    x.dim(1), x.dim(2), channels, channels, channels, unasked, unasked);
  };
  switch (x.dtype()) {
    case ASSAY_F32:
      return with(STEPS_OF(max_pooling2d_nhwc_f32), -unbounded, unbounded);
    case ASSAY_F16:
      return with(STEPS_OF(max_pooling2d_nhwc_f16), -unbounded, unbounded);
    case ASSAY_QASYMM8:
      return with(STEPS_OF(max_pooling2d_nhwc_u8), 0, UINT8_MAX);
    default:
      return with(STEPS_OF(max_pooling2d_nhwc_s8), INT8_MIN, INT8_MAX);
  }
}

// For an operator that reads its own output back, up to XNN_EXTRA_BYTES past the end: max pooling
// with a window of over 9 cells, and on Arm the float softmax.
class PaddedOutput {
 public:
  PaddedOutput(const Call& call, Operator prepared)
      : operator_(std::move(prepared)),
        output_(call.output().size() * plugin::element_bytes(call.output().dtype()) +
                XNN_EXTRA_BYTES) {}

  void run(const Call& call) {
    operator_.run_on({.a = input_data(call, 0), .y = {output_.data()}});
  }
  void store(const Call& call) const {
    std::copy(output_.begin(), output_.end() - XNN_EXTRA_BYTES, call.output().data<char>());
  }

 private:
  Operator operator_;
  std::vector<char> output_;
};

Operator avg_pool2d(const Call& call) {
  require_uniform(call, floats | dtypes(ASSAY_QASYMM8));
  require(call.integers("dilation")[0] == 1 && call.integers("dilation")[1] == 1, "dilation");
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const auto with = [&](auto steps, auto... arithmetic) {
    Handle op = create_pool(call, steps.create, arithmetic...);
    const int64_t channels = x.dim(3);
    Workspace workspace;
    check(steps.reshape(op.get(), x.dim(0), x.dim(1), x.dim(2), channels, channels, channels,
                        &workspace.bytes, &workspace.alignment, unasked, unasked,
                        thread_pool(call)));
    return with_workspace(call, steps, std::move(op), workspace);
  };
  const bool counts_padding = call.flag("count_include_pad");
  if (!x.quantized()) {
    require(!counts_padding || !has_padding(call), "in floats the divisor never counts padding");
    if (x.dtype() == ASSAY_F16) {
      return with(STEPS_OF(average_pooling2d_nhwc_f16), -unbounded, unbounded);
    }
    return with(STEPS_OF(average_pooling2d_nhwc_f32), -unbounded, unbounded);
  }
  require((counts_padding || !has_padding(call)) && !overhangs(call),
          "in 8 bits the divisor always counts padding");
  return with(STEPS_OF(average_pooling2d_nhwc_qu8), x.zero_point(), x.scale(), y.zero_point(),
              y.scale(), 0, UINT8_MAX);
}

Operator reduce(const Call& call) {
  require_uniform(call, floats | q8);
  const Tensor x = call.input(0);
  const Shape shape = shape_of(x);
  const auto axes = call.integers("axes");
  const auto from = quantization_of(x);
  const auto to = quantization_of(call.output());
  const auto steps = STEPS_OF(reduce_nd);
  const auto operation = call.op() == "reduce_sum" ? xnn_reduce_sum : xnn_reduce_mean;
  Handle op = create(steps.create, operation, datatype_of(x), &from, &to, 0);
  Workspace workspace;
  check(steps.reshape(op.get(), axes.size(), axes.data(), shape.size(), shape.data(),
                      &workspace.bytes, &workspace.alignment, thread_pool(call)));
  // In f32 it asks for a workspace too, but must be given none.
  return with_workspace(call, steps, std::move(op),
                        x.dtype() == ASSAY_F32 ? Workspace() : workspace);
}

Operator softmax(const Call& call) {
  require_uniform(call, floats | dtypes(ASSAY_QASYMM8));
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  require(x.rank() > 0 && call.integer("axis") == x.rank() - 1, "only the last axis");
  const auto with = [&](auto steps, auto... arithmetic) {
    const int64_t channels = x.dim(-1);
    return reshaped(call, steps, create(steps.create, arithmetic..., 0), channels, channels,
                    channels, x.size() / channels);
  };
  if (!x.quantized()) {
    require(call.real("beta") == 1, "beta");
    if (x.dtype() == ASSAY_F16) return with(STEPS_OF(softmax_nc_f16));
    return with(STEPS_OF(softmax_nc_f32));
  }
  return with(STEPS_OF(softmax_nc_qu8), x.scale() * call.real("beta"), y.zero_point(), y.scale());
}

}  // namespace

void add_pooling(Plugin& plugin) {
  add_by_kind(plugin, "max_pool2d", floats | q8, needs,
              [](const Call& call) { return PaddedOutput(call, max_pool2d(call)); });
  add_kernel(plugin, "avg_pool2d", floats | dtypes(ASSAY_QASYMM8), avg_pool2d);
  add_kernel(plugin, "reduce_sum", floats | q8, reduce);
  add_kernel(plugin, "reduce_mean", floats | q8, reduce);
  add_by_kind(plugin, "softmax", floats, needs,
              [](const Call& call) { return PaddedOutput(call, softmax(call)); });
  add_kernel(plugin, "softmax", dtypes(ASSAY_QASYMM8), softmax);
}

}  // namespace assay::peers::xnnpack
