// Binary and unary ops, and strided_slice as a reorder.
#include "primitive.h"

namespace assay::peers::onednn {
namespace {

// binary has no zero points, but in a sum or a difference they come to one constant.
Attributes sum_attributes(const Call& call) {
  const Tensor a = call.input(0);
  const Tensor b = call.input(1);
  const Tensor y = call.output();
  const double a_scale = double{a.scale()} / y.scale();
  const double b_scale = double{b.scale()} / y.scale();
  const int sign = call.op() == "sub" ? -1 : 1;
  Attributes attributes =
      then_linear(1, y.zero_point() - a_scale * a.zero_point() - sign * b_scale * b.zero_point());
  attributes.scale(DNNL_ARG_SRC_0, 0, {static_cast<float>(a_scale)});
  attributes.scale(DNNL_ARG_SRC_1, 0, {static_cast<float>(b_scale)});
  return attributes;
}

Primitive binary(const Call& call, Algorithm algorithm) {
  const Tensor out = call.output();
  if (out.dtype() == ASSAY_BOOL) {
    require(call.input(1).dtype() == ASSAY_F32, "mixed dtypes");
    require_elements(call);
  } else {
    require_uniform(call, f32 | q8);
  }
  const int rank = std::max(1, out.rank());
  const Layout a = layout_of(call.input(0), rank);
  const Layout b = layout_of(call.input(1), rank);
  const Layout y = layout_of(out);
  const auto attributes = out.quantized() ? sum_attributes(call) : Attributes();
  Primitive primitive = mapping(plan<dnnl::binary>(attributes, algorithm, a, b, y), a, y);
  primitive.bind(DNNL_ARG_SRC_1, 1, b);
  return primitive;
}

Primitive prelu(const Call& call) {
  require_uniform(call, f32);
  require(call.input(0).size() == call.output().size(), "only the slope may broadcast");
  require(call.output().rank() <= 5, "more than five axes");
  const Layout x = layout_of(call.output());
  const Layout slope = layout_of(call.input(1), std::max(1, call.output().rank()));
  Primitive primitive = mapping(plan<dnnl::prelu_forward>({}, inference, x, slope, x), x, x);
  primitive.bind(DNNL_ARG_WEIGHTS, 1, slope);
  return primitive;
}

Primitive unary(const Call& call, Algorithm algorithm, double alpha = 0, double beta = 0) {
  require_uniform(call, f32 | q8);
  require_same_quantization(call.input(0), call.output());
  require(call.output().zero_point() == 0, "eltwise has no zero point");
  const Layout x({call.output().size()}, layout_of(call.output()).get_data_type(), Dims{});
  return mapping(plan<dnnl::eltwise_forward>({}, inference, algorithm, x, x,
                                             static_cast<float>(alpha), static_cast<float>(beta)),
                 x, x);
}

Primitive strided_slice(const Call& call) {
  require_uniform(call, f32 | q8);
  const Tensor x = call.input(0);
  require_same_quantization(x, call.output());
  Dims shape;
  Dims strides;
  int64_t offset = 0;
  for (int axis = 0; const Range& range : forward_ranges(call)) {
    offset += range.first * x.stride(axis);
    shape.push_back(range.count);
    strides.push_back(range.step * x.stride(axis++));
  }
  const Layout to(shape, layout_of(x).get_data_type(), Dims{});
  const Layout from(shape, to.get_data_type(), strides, /*allow_empty=*/true);
  require(static_cast<bool>(from), "a row's last step would reach into the next row");
  Primitive primitive(Plan{dnnl::reorder::primitive_desc(engine(), from, engine(), to)});
  primitive.bind(DNNL_ARG_FROM, 0, from, offset * plugin::element_bytes(x.dtype()));
  primitive.bind(DNNL_ARG_TO, the_output, to);
  return primitive;
}

void add_unary(Plugin& plugin) {
  const auto add = [&](const char* op, Algorithm algorithm, double alpha = 0, double beta = 0) {
    add_kernel(plugin, op, algorithm == Algorithm::eltwise_relu ? f32 | q8 : f32,
               [=](const Call& call) { return unary(call, algorithm, alpha, beta); });
  };
  add("abs", Algorithm::eltwise_abs);
  add("neg", Algorithm::eltwise_linear, -1);
  add("relu", Algorithm::eltwise_relu);
  add("sigmoid", Algorithm::eltwise_logistic);
  add("tanh", Algorithm::eltwise_tanh);
  add("hard_swish", Algorithm::eltwise_hardswish, 1.0 / 6, 0.5);
  add("silu", Algorithm::eltwise_swish, 1);
  add("softplus", Algorithm::eltwise_soft_relu, 1);
  add("exp", Algorithm::eltwise_exp);
  add("log", Algorithm::eltwise_log);
  add("sqrt", Algorithm::eltwise_sqrt);
  add("round", Algorithm::eltwise_round);
  add_kernel(plugin, "clamp", f32, [](const Call& call) {
    return unary(call, Algorithm::eltwise_clip, call.real("min"), call.real("max"));
  });
  add_kernel(plugin, "leaky_relu", f32, [](const Call& call) {
    return unary(call, Algorithm::eltwise_relu, call.real("alpha"));
  });
  add_kernel(plugin, "elu", f32, [](const Call& call) {
    return unary(call, Algorithm::eltwise_elu, call.real("alpha"));
  });
  add_kernel(plugin, "gelu", f32, [](const Call& call) {
    const bool tanh = call.word("approximate") == "tanh";
    return unary(call, tanh ? Algorithm::eltwise_gelu_tanh : Algorithm::eltwise_gelu_erf);
  });
}

}  // namespace

void add_elementwise(Plugin& plugin) {
  const auto add = [&](const char* op, uint32_t mask, Algorithm algorithm) {
    add_kernel(plugin, op, mask, [=](const Call& call) { return binary(call, algorithm); });
  };
  add("add", f32 | q8, Algorithm::binary_add);
  add("sub", f32 | q8, Algorithm::binary_sub);
  add("mul", f32, Algorithm::binary_mul);
  add("div", f32, Algorithm::binary_div);
  add("min", f32, Algorithm::binary_min);
  add("max", f32, Algorithm::binary_max);
  add("equal", f32, Algorithm::binary_eq);
  add("less", f32, Algorithm::binary_lt);
  add("greater", f32, Algorithm::binary_gt);
  add_kernel(plugin, "prelu", f32, prelu);
  add_kernel(plugin, "strided_slice", f32 | q8, strided_slice);
  add_unary(plugin);
}

}  // namespace assay::peers::onednn
