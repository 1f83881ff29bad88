// fully_connected, matmul and the convolutions.
#include <tuple>

#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

// XNNPACK has a function for each scheme, and each takes its own run of arguments.
enum class Scheme : uint8_t { real, half, unsigned8, signed8, per_channel };

Scheme scheme_of(const Call& call) {
  require_layer(call, floats | q8);
  const AssayDType dtype = call.input(0).dtype();
  const Tensor w = call.input(1);
  if (dtype == ASSAY_F32) return Scheme::real;
  if (dtype == ASSAY_F16) return Scheme::half;
  if (dtype == ASSAY_QASYMM8) {
    require(w.dtype() == dtype && !w.per_channel(), "unsigned inputs need unsigned weights");
    return Scheme::unsigned8;
  }
  require(w.dtype() == ASSAY_QSYMM8 || (w.dtype() == dtype && !w.per_channel()), "weights' dtype");
  require(w.zero_point() == 0, "signed weights must have zero point 0");
  return w.per_channel() ? Scheme::per_channel : Scheme::signed8;
}

// The arguments from the input's quantization to the output's limits.
template <Scheme scheme>
auto arithmetic(const Call& call, Data weights, Limits limits) {
  const Tensor x = call.input(0);
  const Tensor w = call.input(1);
  const Tensor y = call.output();
  const std::tuple data{weights, input_data(call, 2)};
  const std::tuple from{x.zero_point(), x.scale()};
  const std::tuple to{y.zero_point(), y.scale()};
  if constexpr (scheme == Scheme::real || scheme == Scheme::half) {
    return std::tuple_cat(data, stored_limits<float>(y, limits));
  } else if constexpr (scheme == Scheme::unsigned8) {
    return std::tuple_cat(from, std::tuple{w.zero_point(), w.scale()}, data, to,
                          stored_limits<uint8_t>(y, limits));
  } else if constexpr (scheme == Scheme::signed8) {
    return std::tuple_cat(from, std::tuple{w.scale()}, data, to, stored_limits<int8_t>(y, limits));
  } else {
    return std::tuple_cat(from, std::tuple{w.raw().scales}, data, to,
                          stored_limits<int8_t>(y, limits));
  }
}

constexpr xnn_code_cache_t no_code_cache = nullptr;
constexpr xnn_weights_cache_t no_weights_cache = nullptr;

template <typename Create, typename Geometry, typename Arithmetic>
Handle create_layer(Create function, Geometry geometry, Arithmetic arithmetic, uint32_t flags) {
  return std::apply(
      [&](auto... arguments) {
        return create(function, arguments..., flags, no_code_cache, no_weights_cache);
      },
      std::tuple_cat(geometry, arithmetic));
}

// Padding clockwise from the top, window, stride, dilation, groups, the channels in and out of a
// group, and those of a pixel.
using Geometry = std::array<size_t, 15>;

Geometry geometry_of(const Call& call, int64_t groups) {
  const auto pad = call.integers("pad");
  const auto stride = call.integers("stride");
  const auto dilation = call.integers("dilation");
  const Tensor w = call.input(1);
  const int64_t in = call.input(0).dim(3);
  const int64_t out = call.output().dim(3);
  const std::array values{pad[0],   pad[3],      pad[2],       pad[1],      w.dim(1),
                          w.dim(2), stride[0],   stride[1],    dilation[0], dilation[1],
                          groups,   in / groups, out / groups, in,          out};
  Geometry geometry{};
  std::copy(values.begin(), values.end(), geometry.begin());
  return geometry;
}

// Calls `prepare(steps, arithmetic)` for the case's scheme. The steps are in Scheme's order.
template <typename Prepare>
Operator by_scheme(const Call& call, Data weights, Limits limits, Prepare prepare, auto real,
                   auto half, auto unsigned8, auto signed8, auto per_channel) {
  switch (scheme_of(call)) {
    case Scheme::real:
      return prepare(real, arithmetic<Scheme::real>(call, weights, limits));
    case Scheme::half:
      return prepare(half, arithmetic<Scheme::half>(call, weights, limits));
    case Scheme::unsigned8:
      return prepare(unsigned8, arithmetic<Scheme::unsigned8>(call, weights, limits));
    case Scheme::signed8:
      return prepare(signed8, arithmetic<Scheme::signed8>(call, weights, limits));
    default:
      return prepare(per_channel, arithmetic<Scheme::per_channel>(call, weights, limits));
  }
}

Operator convolution(const Call& call, int64_t groups, uint32_t flags) {
  const Tensor x = call.input(0);
  const auto prepare = [&](auto steps, auto arguments) {
    Handle op = create_layer(steps.create, geometry_of(call, groups), arguments, flags);
    Workspace workspace;
    check(steps.reshape(op.get(), x.dim(0), x.dim(1), x.dim(2), &workspace.bytes,
                        &workspace.alignment, unasked, unasked, thread_pool(call)));
    return with_workspace(call, steps, std::move(op), workspace);
  };
  return by_scheme(call, input_data(call, 1), clamp_of(call), prepare,
                   STEPS_OF(convolution2d_nhwc_f32), STEPS_OF(convolution2d_nhwc_f16),
                   STEPS_OF(convolution2d_nhwc_qu8), STEPS_OF(convolution2d_nhwc_qs8),
                   STEPS_OF(convolution2d_nhwc_qs8_qc8w));
}

Operator conv2d(const Call& call) { return convolution(call, call.integer("groups"), 0); }

Operator depthwise_conv2d(const Call& call) {
  return convolution(call, call.input(0).dim(3), XNN_FLAG_DEPTHWISE_CONVOLUTION);
}

Operator conv2d_transpose(const Call& call) {
  const Tensor x = call.input(0);
  const auto extra = call.integers("output_pad");
  const auto stride = call.integers("stride");
  require(extra[0] < stride[0] && extra[1] < stride[1], "output_pad must be below the stride");
  const auto prepare = [&](auto steps, auto arguments) {
    const Geometry geometry = geometry_of(call, call.integer("groups"));
    return reshaped(call, steps, create_layer(steps.create, geometry, arguments, 0), x.dim(0),
                    x.dim(1), x.dim(2), extra[0], extra[1], unasked, unasked);
  };
  return by_scheme(call, input_data(call, 1), clamp_of(call), prepare,
                   STEPS_OF(deconvolution2d_nhwc_f32), STEPS_OF(deconvolution2d_nhwc_f16),
                   STEPS_OF(deconvolution2d_nhwc_qu8), STEPS_OF(deconvolution2d_nhwc_qs8),
                   STEPS_OF(deconvolution2d_nhwc_qs8_qc8w));
}

// A product of some rows of the first input with one matrix of weights.
Operator product(const Call& call, int64_t rows, Data weights, Limits limits, uint32_t flags) {
  const int64_t in = call.input(0).dim(-1);
  const int64_t out = call.output().dim(-1);
  const auto prepare = [&](auto steps, auto arguments) {
    const std::tuple channels_and_strides{in, out, in, out};
    return reshaped(call, steps, create_layer(steps.create, channels_and_strides, arguments, flags),
                    rows);
  };
  return by_scheme(call, weights, limits, prepare, STEPS_OF(fully_connected_nc_f32),
                   STEPS_OF(fully_connected_nc_f16), STEPS_OF(fully_connected_nc_qu8),
                   STEPS_OF(fully_connected_nc_qs8), STEPS_OF(fully_connected_nc_qs8_qc8w));
}

Operator fully_connected(const Call& call) {
  return product(call, call.input(0).dim(0), input_data(call, 1), clamp_of(call), 0);
}

// The sizes of the batch axes, as many as the output has and at least one.
Shape batches_of(const Tensor& tensor, const Tensor& y) {
  Shape batches = shape_of(tensor);
  batches.resize(tensor.rank() - 2);
  batches.insert(batches.begin(), std::max(3, y.rank()) - tensor.rank(), 1);
  return batches;
}

// It packs b into its workspace in every run.
template <typename Steps>
Operator batch_product(const Call& call, Steps steps) {
  require(!call.flag("transpose_a"), "transpose_a");
  require_uniform(call, floats);
  const Tensor y = call.output();
  const Shape a = batches_of(call.input(0), y);
  const Shape b = batches_of(call.input(1), y);
  Handle op = create(steps.create, call.flag("transpose_b") ? XNN_FLAG_TRANSPOSE_B : 0);
  Workspace workspace;
  check(steps.reshape(op.get(), a.size(), a.data(), b.data(), y.dim(-2), call.input(0).dim(-1),
                      y.dim(-1), &workspace.bytes, &workspace.alignment, thread_pool(call)));
  const auto setup = [=](xnn_operator_t made, void* scratch, const Operands& at) {
    return steps.setup(made, scratch, at.a, at.b, at.y);
  };
  return {call, std::move(op), setup, workspace};
}

Operator float_matmul(const Call& call) {
  if (call.input(0).dtype() == ASSAY_F16) {
    return batch_product(call, STEPS_OF(batch_matrix_multiply_nc_f16));
  }
  return batch_product(call, STEPS_OF(batch_matrix_multiply_nc_f32));
}

// In 8 bits XNNPACK multiplies only by packed weights. Since b is not constant, packing it is
// timed.
class QuantizedMatmul {
 public:
  explicit QuantizedMatmul(const Call& call)
      : flags_(call.flag("transpose_b") ? 0 : XNN_FLAG_TRANSPOSE_WEIGHTS) {
    require(!call.flag("transpose_a"), "transpose_a");
    require_uniform(call, floats | q8);
    const Tensor a = call.input(0);
    const Tensor b = call.input(1);
    const Tensor y = call.output();
    batches_ = b.size(0, b.rank() - 2);
    const int64_t all = y.size(0, y.rank() - 2);
    require(a.size(0, a.rank() - 2) == all && (batches_ == all || batches_ == 1),
            "this broadcast of the batches");
    rows_ = y.size(0, y.rank() - 1) / batches_;
    std::vector<char> zeros(b.size() / batches_);
    product(call, rows_, {zeros.data()}, {}, flags_);  // declines here what would be refused later
  }

  void run(const Call& call) const {
    for (int64_t batch = 0; batch < batches_; ++batch) {
      const auto part = [&](const Tensor& tensor) {
        return Data{tensor.data<char>() + batch * (tensor.size() / batches_)};
      };
      product(call, rows_, part(call.input(1)), {}, flags_)
          .run_on({.a = part(call.input(0)), .y = part(call.output())});
    }
  }

 private:
  uint32_t flags_;
  int64_t batches_ = 0;
  int64_t rows_ = 0;
};

}  // namespace

void add_layers(Plugin& plugin) {
  add_kernel(plugin, "fully_connected", floats | q8, fully_connected);
  add_kernel(plugin, "conv2d", floats | q8, conv2d);
  add_kernel(plugin, "depthwise_conv2d", floats | q8, depthwise_conv2d);
  add_kernel(plugin, "conv2d_transpose", floats | q8, conv2d_transpose);
  add_kernel(plugin, "matmul", floats, float_matmul);
  add_by_kind(plugin, "matmul", q8, needs, [](const Call& call) { return QuantizedMatmul(call); });
}

}  // namespace assay::peers::xnnpack
