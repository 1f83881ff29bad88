#include "framework/tensor/stretch.h"

#include <fp16.h>

#include <bit>
#include <cstring>
#include <functional>

#include "framework/tensor/block_formats.h"
#include "framework/tensor/table_row.h"

namespace assay {
namespace {

template <typename Stored, typename Decode = std::identity>
void read_as(const Tensor& tensor, int64_t first, std::span<double> values, Decode decode = {}) {
  const std::byte* const data = tensor.bytes().data() + first * sizeof(Stored);
  for (size_t i = 0; i < values.size(); ++i) {
    Stored stored;
    std::memcpy(&stored, data + i * sizeof stored, sizeof stored);
    values[i] = decode(stored);
  }
}

bool spans_channels(const TensorType& type, int64_t first, int64_t count) {
  if (!type.quantization.per_channel()) return false;
  const int64_t run = element_count(std::span(type.shape).subspan(type.quantization.axis + 1));
  return first % run + count > run;
}

}  // namespace

void read_stored(const Tensor& tensor, int64_t first, std::span<double> values) {
  using namespace dtype_table;
  const DTypeInfo& info = table_row(tensor.dtype());
  if (info.decode == decode_f32) {
    read_as<float>(tensor, first, values);
  } else if (info.decode == decode_f16) {
    read_as<uint16_t>(tensor, first, values,
                      [](uint16_t bits) { return fp16_ieee_to_fp32_value(bits); });
  } else if (info.decode == decode_bf16) {
    read_as<uint16_t>(tensor, first, values,
                      [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
  } else if (info.decode == IntegerCodec<uint8_t>::decode) {
    read_as<uint8_t>(tensor, first, values);
  } else if (info.decode == IntegerCodec<int8_t>::decode) {
    read_as<int8_t>(tensor, first, values);
  } else if (info.kind == DTypeKind::block) {
    read_blocks(tensor, BlockQuantity::value, first, values);
  } else {
    for (double& value : values) value = info.decode(tensor.bytes().data(), first++, info);
  }
}

void read_reals(const Tensor& tensor, int64_t first, std::span<double> values) {
  const Quantization& quantization = tensor.type().quantization;
  if (values.empty()) return;
  if (spans_channels(tensor.type(), first, std::ssize(values))) {
    for (double& value : values) value = tensor.real(first++);
    return;
  }
  read_stored(tensor, first, values);
  if (quantization.scales.empty()) return;
  const double scale = tensor.type().scale_at(first);
  const double zero_point = tensor.type().zero_point_at(first);
  for (double& value : values) value = scale * (value - zero_point);
}

}  // namespace assay
