#include "opencl/common/walk.h"
#include "opencl/elementwise/dense.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr std::array names = {"add",
                              "sub",
                              "mul",
                              "div",
                              "min",
                              "max",
                              "squared_difference",
                              "prelu",
                              "pow",
                              "equal",
                              "less",
                              "greater",
                              "not_equal",
                              "less_equal",
                              "greater_equal",
                              "logical_and",
                              "logical_or",
                              "logical_xor",
                              "logical_not"};
enum : int32_t { prelu = 7, power, first_comparison, first_logical = first_comparison + 6 };

constexpr uint64_t bool_dtype = plugin::dtypes(ASSAY_BOOL);

uint64_t dtypes_of(int32_t op) {
  if (op >= first_logical) return bool_dtype;
  return op == prelu || op == power ? float_dtypes : real_dtypes | s32_dtype;
}

const char* kernel_name(int32_t op, bool integers) {
  if (op >= first_logical) return "apply_logic";
  if (op >= first_comparison) return "apply_comparison";
  if (integers) return "apply_integer_arithmetic";
  return op == power ? "apply_power" : "apply_arithmetic";
}

// logical_not has only one operand, which stands for both.
Tensor second_operand(const Call& call) { return call.input(call.input_count() - 1); }

Run prepare_binary(const Call& call, int32_t op) {
  const Tensor a = call.input(0);
  const Tensor b = second_operand(call);
  const Tensor y = call.output();
  const bool gives_bool = op >= first_comparison;
  const bool integers = a.dtype() == ASSAY_S32;
  require_dtype(a, dtypes_of(op));
  require_dtype(b, plugin::dtypes(a.dtype()));
  require_dtype(y, gives_bool ? bool_dtype
                   : integers ? s32_dtype
                              : float_dtypes | quantized_dtypes);
  if (op < power) {
    if (auto dense = prepare_dense(call, {DenseFamily::arithmetic, op}, broadcast(y, {a, b})))
      return *dense;
  }
  const Split split =
      with_streaming(call, split_for(call, {bytes_of(a), bytes_of(gives_bool ? a : y)}));
  return [op, walk = Walk(call, split, broadcast(y, {a, b})),
          kernel = split.kernel(call, {"elementwise/binary.cl"}, kernel_name(op, integers))](
             const Call& call) {
    walk(kernel, call, call.input(0), second_operand(call), call.output(), format_of(call.input(0)),
         format_of(second_operand(call)), format_of(call.output()), op);
  };
}

}  // namespace

void add_binary(plugin::Plugin& plugin) {
  for (int32_t op = 0; op < std::ssize(names); ++op) {
    add_kernel(plugin, names[op], "vectors", dtypes_of(op), ASSAY_STRIDED | ASSAY_IN_PLACE,
               [op](const Call& call) { return prepare_binary(call, op); });
  }
}

}  // namespace assay::opencl
