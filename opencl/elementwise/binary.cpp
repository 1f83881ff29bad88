#include "opencl/common/walk.h"
#include "opencl/kernels.h"

namespace assay::opencl {
namespace {

constexpr std::array names = {
    "add",   "sub", "mul",   "div",  "min",    "max", "squared_difference",
    "prelu", "pow", "equal", "less", "greater"};
enum : int32_t { prelu = 7, power, first_comparison };

uint32_t dtypes_of(int32_t op) {
  return op == prelu || op == power ? float_dtypes : real_dtypes | s32_dtype;
}

Run prepare_binary(const Call& call, int32_t op) {
  const Tensor a = call.input(0);
  const Tensor b = call.input(1);
  const Tensor y = call.output();
  const bool compares = op >= first_comparison;
  const bool integers = a.dtype() == ASSAY_S32;
  require_dtype(a, dtypes_of(op));
  require_dtype(b, plugin::dtypes(a.dtype()));
  require_dtype(y, compares   ? plugin::dtypes(ASSAY_BOOL)
                   : integers ? s32_dtype
                              : float_dtypes | quantized_dtypes);
  const char* name = compares      ? "apply_comparison"
                     : integers    ? "apply_integer_arithmetic"
                     : op == power ? "apply_power"
                                   : "apply_arithmetic";
  const Split split = split_for(call, {bytes_of(a), bytes_of(compares ? a : y)});
  return [op, walk = Walk(call, split, broadcast(y, {a, b})),
          kernel = split.kernel(call, {"elementwise/binary.cl"}, name)](const Call& call) {
    walk(kernel, call, call.input(0), call.input(1), call.output(), format_of(call.input(0)),
         format_of(call.input(1)), format_of(call.output()), op);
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
