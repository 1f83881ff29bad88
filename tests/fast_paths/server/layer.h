// The inputs and the last step of ops with weights, a bias and a clamp.
#pragma once

#include "tests/fast_paths/server/common.h"

namespace score::server {

inline void quantized_layer(const Call& call) {
  const uint32_t eight_bits = q8 | dtypes(ASSAY_QSYMM8);
  require(!call.input(0).per_channel(), "a per-channel input");
  require((dtypes(call.input(1).dtype()) & eight_bits) != 0, "wide weights");
}

inline bool is_symmetric(const Tensor& weights) {
  for (int channel = 0; channel < weights.raw().scale_count; ++channel) {
    if (weights.zero_point(channel) != 0) return false;
  }
  return weights.dtype() != ASSAY_QASYMM8;
}

class FloatEpilogue {
 public:
  explicit FloatEpilogue(const Call& call)
      : y_(call.output().data<float>()),
        bias_(call.input_count() > 2 ? call.input(2).data<float>() : nullptr),
        low_(static_cast<float>(call.reals("clamp")[0])),
        high_(static_cast<float>(call.reals("clamp")[1])) {}

  float clamped(float value) const { return std::clamp(value, low_, high_); }

  void write(int64_t index, int64_t channel, float sum) const {
    if (bias_ != nullptr) sum += bias_[channel];
    y_[index] = clamped(sum);
  }

 private:
  float* y_;
  const float* bias_;
  float low_;
  float high_;
};

class QuantizedEpilogue {
 public:
  explicit QuantizedEpilogue(const Call& call)
      : y_(call.output()),
        bias_(call.input_count() > 2 ? call.input(2).data<int32_t>() : nullptr),
        scales_(call.output().dim(-1)),
        low_(call.reals("clamp")[0]),
        high_(call.reals("clamp")[1]) {
    for (int64_t channel = 0; channel < std::ssize(scales_); ++channel) {
      scales_[channel] = double{call.input(0).scale()} * call.input(1).scale(channel);
    }
  }

  double scale(int64_t channel) const { return scales_[channel]; }

  void write_scaled(int64_t index, int64_t channel, int64_t sum, double sum_scale) const {
    if (bias_ != nullptr) sum += bias_[channel];
    y_.write(index, std::clamp(static_cast<double>(sum) * sum_scale, low_, high_));
  }

  void write(int64_t index, int64_t channel, int64_t sum) const {
    write_scaled(index, channel, sum, scales_[channel]);
  }

 private:
  QuantizedWriter y_;
  const int32_t* bias_;
  std::vector<double> scales_;
  double low_;
  double high_;
};

}  // namespace score::server
