// The parts of a case line that describe one tensor. All throw InputError.
#pragma once

#include <assay/tensor.h>

#include <string_view>

namespace assay {

// How a list of numbers covers the channels: "a/b/c", "a..b" or "a/b/...".
enum class ChannelList : uint8_t { listed, spread, repeated };

// "qsymm8@0.01..0.04", whose scales can be laid out only once their axis is known.
struct ElementType {
  DType dtype = DType::f32;
  std::vector<float> scales = {};
  std::vector<int32_t> zero_points = {};
  ChannelList scales_are = ChannelList::listed;
  ChannelList zero_points_are = ChannelList::listed;

  bool per_channel() const { return scales.size() > 1 || zero_points.size() > 1; }
  Quantization quantization(int axis, int64_t channels) const;
};

ElementType parse_element_type(std::string_view text);
Shape parse_shape(std::string_view text);
// Gives a flat tensor of as many stored values as the text holds.
Tensor parse_values(std::string_view text, DType dtype);

// These refuse a value that the tensor's dtype cannot store. A float is rounded.
void store_checked(Tensor& tensor, int64_t index, double value);
void store_checked(Tensor& tensor, int64_t index, int64_t value);

}  // namespace assay
