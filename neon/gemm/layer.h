// What a matmul, fully_connected or convolution does besides multiplying and adding.
#pragma once

#include <vector>

#include "neon/gemm/buffer.h"
#include "neon/gemm/conversion.h"

namespace assay::neon {

// The whole range of a quantized output, or what is left of it between real limits.
Finish finish_for(const Tensor& output, double low = -__builtin_inf(),
                  double high = __builtin_inf());

struct Layer {
  // Input 0 is multiplied by input 1, and input 2, if any, is a bias. `depth` is the most terms in
  // a sum. Declines dtypes that do not suit the operand.
  Layer(const Call& call, Operand operand, int64_t depth);

  const std::byte* bias_from(int64_t channel) const {
    return bias[0] + channel * sum_bytes(operand);
  }
  Conversion weights_of(int64_t channel) const {
    return weight_zero_points.empty() ? weights : weights.around(weight_zero_points[channel]);
  }

  Operand operand;
  Conversion input;
  Conversion weights;
  Conversion result;
  Finish finish;
  // By output channel, with room for a panel that starts at the last.
  Buffer bias;                // as sums
  std::vector<float> scales;  // from a sum to steps of the output
  // The scales in 31 bits of fraction, or empty if that would not serve. With these, the bias also
  // holds the output's zero point, as a signed byte, and half a step.
  std::vector<int32_t> multipliers;
  std::vector<int32_t> converted_zeros;     // of the weights; empty if all are 0
  std::vector<int32_t> weight_zero_points;  // as stored; empty if all are the same
  bool may_overflow = false;                // some input takes a sum past 32 bits
  bool gives_unquantized = false;  // the operands are quantized, and the output is a float or s32
  bool gives_integers = false;     // it is s32
};

}  // namespace assay::neon
