#include <assay/tensor.h>
#include <fp16.h>

#include <bit>
#include <cmath>
#include <cstring>

namespace assay {
namespace {

template <typename Stored>
Stored load(const std::vector<std::byte>& bytes, int64_t index) {
  Stored value;
  std::memcpy(&value, bytes.data() + index * sizeof(Stored), sizeof(Stored));
  return value;
}

template <typename Stored>
void store(std::vector<std::byte>& bytes, int64_t index, Stored value) {
  std::memcpy(bytes.data() + index * sizeof(Stored), &value, sizeof(Stored));
}

size_t channel_of(const TensorType& type, int64_t index) {
  if (!type.quantization.per_channel()) return 0;
  const int axis = type.quantization.axis;
  return index / element_count(std::span(type.shape).subspan(axis + 1)) % type.shape[axis];
}

}  // namespace

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t dimension : shape) count *= dimension;
  return count;
}

Shape dense_strides(std::span<const int64_t> shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

std::string shape_text(std::span<const int64_t> shape) {
  std::string text;
  for (const int64_t dimension : shape) {
    if (!text.empty()) text += 'x';
    text += std::to_string(dimension);
  }
  return shape.empty() ? "scalar" : text;
}

double TensorType::scale_at(int64_t index) const {
  return quantization.scales.empty() ? 1.0 : quantization.scales[channel_of(*this, index)];
}

int32_t TensorType::zero_point_at(int64_t index) const {
  return quantization.zero_points.empty() ? 0 : quantization.zero_points[channel_of(*this, index)];
}

Tensor::Tensor(TensorType type)
    : type_(std::move(type)), size_(type_.size()), bytes_(type_.byte_size()) {}

double Tensor::real(int64_t index) const {
  const Quantization& quantization = type_.quantization;
  if (quantization.scales.empty()) return stored(index);
  const size_t channel = channel_of(type_, index);
  return quantization.scales[channel] *
         static_cast<double>(integer(index) - quantization.zero_points[channel]);
}

double Tensor::stored(int64_t index) const {
  switch (dtype()) {
    case DType::f32:
      return load<float>(bytes_, index);
    case DType::f16:
      return fp16_ieee_to_fp32_value(load<uint16_t>(bytes_, index));
    case DType::bf16:
      return std::bit_cast<float>(uint32_t{load<uint16_t>(bytes_, index)} << 16);
    default:
      return static_cast<double>(integer(index));
  }
}

int64_t Tensor::integer(int64_t index) const {
  switch (dtype()) {
    case DType::u8:
    case DType::boolean:
    case DType::qasymm8:
      return load<uint8_t>(bytes_, index);
    case DType::s8:
    case DType::qasymm8_signed:
    case DType::qsymm8:
      return load<int8_t>(bytes_, index);
    case DType::s16:
    case DType::qsymm16:
      return load<int16_t>(bytes_, index);
    case DType::s32:
      return load<int32_t>(bytes_, index);
    case DType::s64:
      return load<int64_t>(bytes_, index);
    case DType::u32:
    case DType::f32:
      return load<uint32_t>(bytes_, index);
    default:
      return load<uint16_t>(bytes_, index);
  }
}

void Tensor::set_real(int64_t index, double value) {
  if (type_.quantization.scales.empty()) return set_stored(index, value);
  const double steps = std::isnan(value) ? 0 : std::rint(value / type_.scale_at(index));
  set_stored(index, steps + type_.zero_point_at(index));
}

void Tensor::set_stored(int64_t index, double value) {
  if (dtype() == DType::f32) return store(bytes_, index, static_cast<float>(value));
  if (is_float(dtype())) {
    const auto rounded = static_cast<float>(round_to(dtype(), value));
    return set_integer(index, dtype() == DType::f16 ? fp16_ieee_from_fp32_value(rounded)
                                                    : std::bit_cast<uint32_t>(rounded) >> 16);
  }
  const IntegerRange range = integer_range(dtype());
  if (value >= static_cast<double>(range.max)) return set_integer(index, range.max);
  if (value <= static_cast<double>(range.min)) return set_integer(index, range.min);
  set_integer(index, std::isnan(value) ? 0 : static_cast<int64_t>(std::rint(value)));
}

void Tensor::set_integer(int64_t index, int64_t value) {
  switch (element_size(dtype())) {
    case 1:
      return store(bytes_, index, static_cast<uint8_t>(value));
    case 2:
      return store(bytes_, index, static_cast<uint16_t>(value));
    case 4:
      return store(bytes_, index, static_cast<uint32_t>(value));
    default:
      return store(bytes_, index, value);
  }
}

}  // namespace assay
