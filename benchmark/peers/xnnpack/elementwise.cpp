#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

Operator binary(const Call& call, xnn_binary_operator operation) {
  require_uniform(call, floats | q8);
  const auto a = quantization_of(call.input(0));
  const auto b = quantization_of(call.input(1));
  const auto y = quantization_of(call.output());
  const auto steps = STEPS_OF(binary_elementwise_nd);
  Handle op = create(steps.create, operation, datatype_of(call.output()), &a, &b, &y, 0);
  const Shape a_shape = shape_of(call.input(0));
  const Shape b_shape = shape_of(call.input(1));
  check(steps.reshape(op.get(), a_shape.size(), a_shape.data(), b_shape.size(), b_shape.data(),
                      thread_pool(call)));
  return {call, std::move(op), [=](xnn_operator_t made, void* /*workspace*/, const Operands& at) {
            return steps.setup(made, at.a, at.b, at.y);
          }};
}

Operator unary(const Call& call, xnn_unary_operator operation, xnn_unary_params parameters = {}) {
  require_elements(call);
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  const auto from = quantization_of(x);
  const auto to = quantization_of(y);
  const auto steps = STEPS_OF(unary_elementwise_nc);
  Handle op =
      create(steps.create, operation, datatype_of(x), datatype_of(y), &parameters, &from, &to, 0);
  // Rows of one channel with no gaps: XNNPACK runs them as one array, split among the threads.
  return reshaped(call, steps, std::move(op), y.size(), 1, 1, 1);
}

xnn_unary_params parameters_of(const Call& call) {
  const auto number = [&](const char* name) { return static_cast<float>(call.real(name)); };
  if (call.op() == "relu") return {.clamp = {0, unbounded}};
  if (call.op() == "clamp") return {.clamp = {number("min"), number("max")}};
  if (call.op() == "elu") return {.elu = {number("alpha")}};
  if (call.op() == "leaky_relu") return {.leaky_relu = {number("alpha")}};
  if (call.op() == "gelu") require(call.word("approximate") == "none", "the approximation by tanh");
  return {};
}

constexpr std::pair<const char*, xnn_binary_operator> binary_ops[] = {
    {"add", xnn_binary_add},
    {"sub", xnn_binary_subtract},
    {"mul", xnn_binary_multiply},
    {"div", xnn_binary_divide},
    {"min", xnn_binary_minimum},
    {"max", xnn_binary_maximum},
    {"squared_difference", xnn_binary_squared_difference}};

constexpr std::pair<const char*, xnn_unary_operator> unary_ops[] = {
    {"abs", xnn_unary_abs},
    {"neg", xnn_unary_negate},
    {"relu", xnn_unary_clamp},
    {"clamp", xnn_unary_clamp},
    {"leaky_relu", xnn_unary_leaky_relu},
    {"elu", xnn_unary_elu},
    {"sigmoid", xnn_unary_sigmoid},
    {"tanh", xnn_unary_tanh},
    {"hard_swish", xnn_unary_hardswish},
    {"gelu", xnn_unary_gelu},
    {"exp", xnn_unary_exp},
    {"log", xnn_unary_log},
    {"sin", xnn_unary_sine},
    {"cos", xnn_unary_cosine},
    {"sqrt", xnn_unary_square_root},
    {"rsqrt", xnn_unary_reciprocal_square_root},
    {"floor", xnn_unary_floor},
    {"ceil", xnn_unary_ceiling},
    {"round", xnn_unary_bankers_rounding}};

}  // namespace

void add_elementwise(Plugin& plugin) {
  for (const auto& [op, operation] : binary_ops) {
    add_kernel(plugin, op, floats | q8, [=](const Call& call) { return binary(call, operation); });
  }
  add_kernel(plugin, "prelu", floats,
             [](const Call& call) { return binary(call, xnn_binary_prelu); });
  add_kernel(plugin, "pow", f32, [](const Call& call) { return binary(call, xnn_binary_pow); });
  for (const auto& [op, operation] : unary_ops) {
    add_kernel(plugin, op, floats | q8, [=](const Call& call) {
      require_uniform(call, floats | q8);
      return unary(call, operation, parameters_of(call));
    });
  }
  for (const std::string op : {"quantize", "dequantize"}) {
    plugin::Description description = needs(op, q8);
    description.name = op + "_q8";
    description.op = op;
    description.dtypes = q8;
    plugin.add(description, [](const Call& call) {
      require(call.input(0).dtype() != ASSAY_F16 && call.output().dtype() != ASSAY_F16, "f16");
      return unary(call, xnn_unary_convert);
    });
  }
}

}  // namespace assay::peers::xnnpack
