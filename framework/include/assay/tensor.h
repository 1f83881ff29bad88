#pragma once

#include <assay/dtype.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// Outermost dimension first.
using Shape = std::vector<int64_t>;

int64_t element_count(std::span<const int64_t> shape);
// In elements.
Shape dense_strides(std::span<const int64_t> shape);
// As in a case line: "3x4", or "scalar".
std::string shape_text(std::span<const int64_t> shape);

// real = scale * (stored - zero_point). Both lists are empty, or hold one entry for the tensor,
// or one for each index of `axis`.
struct Quantization {
  std::vector<float> scales = {};
  std::vector<int32_t> zero_points = {};
  int axis = 0;

  bool per_channel() const { return scales.size() > 1; }
  bool operator==(const Quantization&) const = default;
};

struct TensorType {
  DType dtype = DType::f32;
  Shape shape = {};
  Quantization quantization = {};

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t size() const { return element_count(shape); }
  size_t byte_size() const { return info_of(dtype).bytes_for(size()); }
  // Those of the element at a flat index; 1 and 0 where there is no quantization.
  double scale_at(int64_t index) const;
  int32_t zero_point_at(int64_t index) const;
  bool operator==(const TensorType&) const = default;
};

// Dense and row-major. Indices are flat.
class Tensor {
 public:
  // Starts as zero bytes.
  explicit Tensor(TensorType type = {});

  const TensorType& type() const { return type_; }
  DType dtype() const { return type_.dtype; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return size_; }
  std::span<const std::byte> bytes() const { return bytes_; }
  std::span<std::byte> bytes() { return bytes_; }

  // The value that an element stands for, dequantized.
  double real(int64_t index) const;
  // The value as it is stored.
  double stored(int64_t index) const;
  // The stored value of a dtype that is not a float, exact to 64 bits.
  int64_t integer(int64_t index) const;

  // These round to nearest even, and saturate where the dtype is not a float.
  void set_real(int64_t index, double value);
  void set_stored(int64_t index, double value);
  // Keeps the low bits.
  void set_integer(int64_t index, int64_t value);

 private:
  TensorType type_;
  int64_t size_;
  std::vector<std::byte> bytes_;
};

}  // namespace assay
