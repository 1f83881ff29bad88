#include <numeric>

#include "opencl/common/walk.h"
#include "opencl/elementwise/dense.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

// A case of one of the switches in unary.cl.
struct Function {
  std::string kernel;
  int32_t op;
  std::array<float, 2> parameters = {};
};

Function with_parameters(Function function, const Call& call) {
  if (call.op() == "clamp") {
    function.parameters = {real_parameter(call, "min"), real_parameter(call, "max")};
  } else if (call.op() == "leaky_relu" || call.op() == "elu") {
    function.parameters = {real_parameter(call, "alpha")};
  } else if (call.op() == "gelu" && call.word("approximate") == "tanh") {
    ++function.op;
  }
  return function;
}

// The device applies the function to every byte once, here, and runs only look results up.
Run prepare_table(const Call& call, const Function& function) {
  std::vector<uint8_t> every_byte(256);
  std::iota(every_byte.begin(), every_byte.end(), 0);
  const Buffer table(call, every_byte);
  const Split any = split_for_any_dtype(call);
  Walk(call, any, {{256, {1, 1}}})(any.kernel(call, {"elementwise/unary.cl"}, function.kernel),
                                   call, Address(table), Address(table), format_of(call.input(0)),
                                   format_of(call.output()), function.op, function.parameters);

  const Split split = split_for(call, {1});
  return [table, walk = Walk(call, split, broadcast(call.output(), {call.input(0)})),
          kernel = split.kernel(call, {"elementwise/look_up.cl"}, "look_up")](const Call& call) {
    walk(kernel, call, call.input(0), call.output(), table);
  };
}

Run prepare_unary(const Call& call, const Function& function) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  require_dtype(x, float_dtypes | quantized_dtypes);
  require_dtype(y, float_dtypes | quantized_dtypes);
  if (function.kernel != "apply_periodic") {
    const DenseFamily family =
        function.kernel == "apply_simple" ? DenseFamily::simple : DenseFamily::smooth;
    const DenseOp op = {family, function.op, {function.parameters[0], function.parameters[1]}};
    if (auto dense = prepare_dense(call, op, broadcast(y, {x}))) return *dense;
  }
  const Split split = with_streaming(call, split_for(call, {bytes_of(x), bytes_of(y)}));
  // A CPU looks up one byte at a time, which is slower than a few vector operations.
  if (split.bytes == 1 && (split.gpu || function.kernel != "apply_simple")) {
    return prepare_table(call, function);
  }
  return
      [function, walk = Walk(call, split, broadcast(y, {x})),
       kernel = split.kernel(call, {"elementwise/unary.cl"}, function.kernel)](const Call& call) {
        walk(kernel, call, call.input(0), call.output(), format_of(call.input(0)),
             format_of(call.output()), function.op, function.parameters);
      };
}

void add_ops(plugin::Plugin& plugin, const char* kernel, std::initializer_list<const char*> ops) {
  Function function{kernel, 0};
  for (const char* op : ops) {
    add_kernel(plugin, op, "vectors", real_dtypes, ASSAY_STRIDED | ASSAY_IN_PLACE,
               [function](const Call& call) {
                 return prepare_unary(call, with_parameters(function, call));
               });
    ++function.op;
  }
}

}  // namespace

void add_unary(plugin::Plugin& plugin) {
  add_ops(plugin, "apply_simple",
          {"abs", "neg", "relu", "clamp", "leaky_relu", "hard_swish", "floor", "ceil", "round",
           "sqrt", "rsqrt"});
  add_ops(plugin, "apply_smooth",
          {"exp", "sigmoid", "silu", "elu", "tanh", "softplus", "log", "erf", "gelu"});
  add_ops(plugin, "apply_periodic", {"sin", "cos"});
}

}  // namespace assay::opencl
