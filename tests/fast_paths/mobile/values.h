// Reading and writing f32, f16 and 8-bit quantized tensors. Arithmetic is in double, so that sums
// of quantized values are exact and no path overflows on the way.
#pragma once

#include <fp16.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/score/score.h"

namespace score::mobile {

using Doubles = std::vector<double>;

// The values in units of the tensor's scale: floats as they are, others less their zero point.
Floats steps_of(const Tensor& tensor);
Doubles reals_of(const Tensor& tensor);

void require_8_bits(const Tensor& tensor);
bool same_quantization(const Tensor& a, const Tensor& b);
double dot(const float* a, const float* b, int64_t count);

// Follows the elements of a shape in order, through other strides.
class Walk {
 public:
  Walk(std::span<const int64_t> shape, Sizes strides)
      : shape_(shape), strides_(std::move(strides)), position_(shape.size()) {}

  int64_t next() {
    const int64_t current = offset_;
    for (size_t axis = shape_.size(); axis-- > 0;) {
      offset_ += strides_[axis];
      if (++position_[axis] < shape_[axis]) break;
      offset_ -= strides_[axis] * shape_[axis];
      position_[axis] = 0;
    }
    return current;
  }

 private:
  std::span<const int64_t> shape_;
  Sizes strides_;
  Sizes position_;
  int64_t offset_ = 0;
};

// Rounds real values into a tensor that has one scale.
class Output {
 public:
  explicit Output(const Tensor& tensor)
      : data_(tensor.data<void>()),
        dtype_(tensor.dtype()),
        scale_(tensor.scale()),
        zero_point_(tensor.zero_point()),
        lowest_(dtype_ == ASSAY_QASYMM8 ? 0 : -128) {}

  void set(int64_t index, double real) const {
    if (dtype_ == ASSAY_F32) {
      static_cast<float*>(data_)[index] = static_cast<float>(real);
    } else if (dtype_ == ASSAY_F16) {
      static_cast<uint16_t*>(data_)[index] = fp16_ieee_from_fp32_value(static_cast<float>(real));
    } else {
      set_steps(index, real / scale_);
    }
  }

  void set_steps(int64_t index, double steps) const {
    static_cast<uint8_t*>(data_)[index] = byte(steps, zero_point_);
  }

  uint8_t byte(double steps, int32_t zero_point) const {
    const double stored = zero_point + (std::isnan(steps) ? 0 : std::rint(steps));
    return static_cast<uint8_t>(static_cast<int>(std::clamp(stored, lowest_, lowest_ + 255)));
  }

 private:
  void* data_;
  AssayDType dtype_;
  double scale_;
  int32_t zero_point_;
  double lowest_;
};

}  // namespace score::mobile
