#include "opencl/kernels.h"
#include "opencl/movement/words.h"

namespace assay::opencl {
namespace {

Run prepare_select(const Call& call) {
  const Tensor condition = call.input(0);
  const Tensor a = call.input(1);
  const Tensor b = call.input(2);
  const Tensor y = call.output();
  require_dtype(condition, plugin::dtypes(ASSAY_BOOL));
  const bool requantize = !same_format(a, y) || !same_format(b, y);
  if (requantize) {
    for (const Tensor& tensor : {a, b, y}) {
      require_dtype(tensor, quantized_dtypes);
      require(bytes_of(tensor) == bytes_of(y), "the operands differ in element size");
    }
  }
  const Split split = split_for_words(call);
  const Walk walk(call, split,
                  in_words(broadcast(y, {condition, a, b}), words_per_element(y), {1, 0, 1, 1}));
  return [=, kernel = movement_kernel(call, split, "select_elements")](const Call& call) {
    walk(kernel, call, call.input(0), call.input(1), call.input(2), call.output(), requantize,
         format_of(call.input(1)), format_of(call.input(2)), format_of(call.output()));
  };
}

}  // namespace

void add_select(plugin::Plugin& plugin) {
  add_kernel(plugin, "select", "vectors", core_dtypes, ASSAY_STRIDED, prepare_select);
}

}  // namespace assay::opencl
