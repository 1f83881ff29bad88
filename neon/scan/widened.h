// A call's tensors as f32, for the kernels that read each value many times.
#pragma once

#include <vector>

#include "neon/operands.h"

namespace assay::neon {

// An input before a later one is left out by the shape 0.
inline bool has_input(const Call& call, int input) {
  return input < call.input_count() &&
         (call.input(input).rank() > 1 || call.input(input).size() > 0);
}

class Widened {
 public:
  // Declines unless every tensor holds floats.
  explicit Widened(const Call& call) : inputs_(call.input_count()), outputs_(call.output_count()) {
    const auto make_room = [&](const Tensor& tensor, std::vector<float>& copy) {
      if (encoding_of(tensor, float_dtypes).dtype != ASSAY_F32) copy.resize(tensor.size());
      bytes_ += copy.size() * sizeof(float);
    };
    for (int i = 0; i < call.input_count(); ++i) make_room(call.input(i), inputs_[i]);
    for (int i = 0; i < call.output_count(); ++i) make_room(call.output(i), outputs_[i]);
  }

  size_t bytes() const { return bytes_; }

  // Null if it is left out.
  const float* input(const Call& call, int index) {
    return has_input(call, index) ? real_values(call.input(index), inputs_[index]) : nullptr;
  }

  // Where to compute an output, which finish() then stores.
  float* output(const Call& call, int index) {
    return Encoding(call.output(index).raw())
        .staging(target_of(call, index), outputs_[index].data());
  }

  void finish(const Call& call) {
    for (int i = 0; i < call.output_count(); ++i) {
      const Tensor tensor = call.output(i);
      Encoding(tensor.raw()).write(output(call, i), target_of(call, i), tensor.size());
    }
  }

 private:
  std::vector<std::vector<float>> inputs_;
  std::vector<std::vector<float>> outputs_;
  size_t bytes_ = 0;
};

}  // namespace assay::neon
