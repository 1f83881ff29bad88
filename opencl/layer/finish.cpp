#include "opencl/layer/finish.h"

#include <limits>
#include <vector>

namespace assay::opencl {
namespace {

constexpr int32_t no_bias = -1;

int bias_input(const Call& call) { return call.op() == "matmul_nbits" ? 4 : 2; }
bool has_bias(const Call& call) { return call.input_count() > bias_input(call); }
Tensor bias(const Call& call) { return call.input(bias_input(call)); }

void require_8_bit_weights(const Tensor& w) {
  require(has_dtype(w, q8_dtypes | plugin::dtypes(ASSAY_QSYMM8)), "needs 8-bit quantized weights");
  for (int channel = 1; channel < w.raw().scale_count; ++channel) {
    require(w.zero_point(channel) == w.zero_point(), "needs one zero point for all the weights");
  }
}

void require_quantized_operands(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor w = call.input(1);
  const Tensor y = call.output();
  require(has_dtype(x, q8_dtypes), "needs float operands, or 8-bit quantized ones");
  require_8_bit_weights(w);
  require(has_dtype(y, quantized_dtypes | float_dtypes | s32_dtype),
          "quantized operands need a quantized, float or s32 output");
  require(!has_bias(call) || bias(call).dtype() == ASSAY_S32, "needs an s32 bias");
  require(!x.per_channel() && !y.per_channel() && !(w.per_channel() && call.op() == "matmul"),
          "only weights may be quantized per channel");
}

void require_float_ends(const Call& call) {
  require(!has_bias(call) || has_dtype(bias(call), float_dtypes), "needs a float bias");
  require(has_dtype(call.output(), float_dtypes), "float operands need a float output");
}

Finish unchecked_finish(const Call& call) {
  const Tensor y = call.output();
  constexpr float infinity = std::numeric_limits<float>::infinity();
  Finish finish = {storage_of(y.dtype()), y.zero_point(), no_bias, -infinity, infinity, 0};
  if (has_bias(call)) finish.bias_storage = storage_of(bias(call).dtype());
  if (call.op() != "matmul" && call.op() != "matmul_nbits") {
    finish.low = static_cast<float>(call.reals("clamp")[0] / y.scale());
    finish.high = static_cast<float>(call.reals("clamp")[1] / y.scale());
  }
  return finish;
}

}  // namespace

Finish finish_of(const Call& call) {
  if (has_dtype(call.input(0), float_dtypes)) {
    const bool may_differ = call.op() == "matmul" || call.op() == "fully_connected";
    require(has_dtype(call.input(1), float_dtypes), "needs operands of f32, f16 or bf16");
    require(may_differ || call.input(1).dtype() == call.input(0).dtype(),
            "needs operands of one dtype");
    require_float_ends(call);
  } else {
    require_quantized_operands(call);
  }
  return unchecked_finish(call);
}

Finish finish_of_decoded_weights(const Call& call) {
  require(has_dtype(call.input(0), float_dtypes), "needs float activations");
  require_float_ends(call);
  return unchecked_finish(call);
}

Buffer multipliers_of(const Call& call) {
  const Tensor y = call.output();
  if (!call.input(0).quantized()) return {};
  const double ratio = static_cast<double>(call.input(0).scale()) / y.scale();
  std::vector<float> multipliers(y.size() == 0 ? 0 : y.dim(-1));
  for (size_t channel = 0; channel < multipliers.size(); ++channel) {
    multipliers[channel] =
        static_cast<float>(ratio * call.input(1).scale(static_cast<int64_t>(channel)));
  }
  return {call, multipliers};
}

Address bias_of(const Call& call) { return has_bias(call) ? Address(bias(call)) : Address(); }

}  // namespace assay::opencl
