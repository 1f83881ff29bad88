#include <assay/tensor.h>
#include <fmt/ranges.h>
#include <sys/mman.h>

#include <cmath>
#include <memory>

#include "framework/support/page_mapping.h"
#include "framework/tensor/table_row.h"

namespace assay {
namespace {

size_t channel_of(const TensorType& type, int64_t index) {
  if (!type.quantization.per_channel()) return 0;
  const int axis = type.quantization.axis;
  return index / element_count(std::span(type.shape).subspan(axis + 1)) % type.shape[axis];
}

// Kept out of line, so that reading a float saves no registers.
[[gnu::noinline]] double dequantized(const Tensor& tensor, int64_t index) {
  const Quantization& quantization = tensor.type().quantization;
  const int64_t stored = table_row(tensor.dtype()).load(tensor.bytes().data(), index);
  const size_t channel = channel_of(tensor.type(), index);
  return quantization.scales[channel] *
         static_cast<double>(stored - quantization.zero_points[channel]);
}

// Touching a large tensor in small pages takes longer than filling it.
std::vector<std::byte> zero_bytes(size_t size) {
  constexpr size_t huge_page = 2 << 20;
  std::vector<std::byte> bytes;
  bytes.reserve(size);
  void* start = bytes.data();
  size_t room = size;
  if (std::align(huge_page, huge_page, start, room) != nullptr) {
    const std::span pages(static_cast<std::byte*>(start), room / huge_page * huge_page);
    madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
    map_pages(pages);
  }
  bytes.resize(size);
  return bytes;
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
  return shape.empty() ? "scalar" : fmt::to_string(fmt::join(shape, "x"));
}

double TensorType::scale_at(int64_t index) const {
  return quantization.scales.empty() ? 1.0 : quantization.scales[channel_of(*this, index)];
}

int32_t TensorType::zero_point_at(int64_t index) const {
  return quantization.zero_points.empty() ? 0 : quantization.zero_points[channel_of(*this, index)];
}

Tensor::Tensor(TensorType type)
    : type_(std::move(type)), size_(type_.size()), bytes_(zero_bytes(type_.byte_size())) {}

double Tensor::real(int64_t index) const {
  const DTypeInfo& info = table_row(dtype());
  if (type_.quantization.scales.empty()) return info.decode(bytes_.data(), index, info);
  return dequantized(*this, index);
}

double Tensor::stored(int64_t index) const {
  const DTypeInfo& info = table_row(dtype());
  return info.decode(bytes_.data(), index, info);
}

int64_t Tensor::integer(int64_t index) const {
  return table_row(dtype()).load(bytes_.data(), index);
}

void Tensor::set_real(int64_t index, double value) {
  if (type_.quantization.scales.empty()) return set_stored(index, value);
  const double steps = std::isnan(value) ? 0 : std::rint(value / type_.scale_at(index));
  set_stored(index, steps + type_.zero_point_at(index));
}

void Tensor::set_stored(int64_t index, double value) {
  const DTypeInfo& info = table_row(dtype());
  info.encode(bytes_.data(), index, value, info);
}

void Tensor::set_integer(int64_t index, int64_t value) {
  table_row(dtype()).store(bytes_.data(), index, value);
}

}  // namespace assay
