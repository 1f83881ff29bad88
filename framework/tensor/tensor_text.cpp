#include "framework/tensor/tensor_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "framework/case/case_line.h"
#include "framework/support/text.h"
#include "framework/tensor/float_rounding.h"

namespace assay {
namespace {

template <typename Number>
std::vector<Number> even_spread(Number first, Number last, int64_t count) {
  std::vector<Number> numbers{first};
  for (int64_t i = 1; i < count; ++i) {
    const double share = static_cast<double>(i) / static_cast<double>(count - 1);
    const double number = first * (1 - share) + last * share;
    numbers.push_back(static_cast<Number>(std::is_integral_v<Number> ? std::rint(number) : number));
  }
  return numbers;
}

template <typename Number>
std::vector<Number> repeated(std::span<const Number> period, size_t count) {
  std::vector<Number> numbers(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = period[i % period.size()];
  return numbers;
}

template <typename Number>
std::vector<Number> for_each_channel(const std::vector<Number>& given, ChannelList list,
                                     int64_t channels, std::string_view what) {
  if (list == ChannelList::repeated) return repeated<Number>(given, std::max<int64_t>(channels, 1));
  if (list == ChannelList::spread || given.size() == 1)
    return even_spread(given.front(), given.back(), channels);
  if (std::ssize(given) != channels) refuse("{} {} for {} channels", given.size(), what, channels);
  return given;
}

struct ChannelWords {
  std::vector<std::string_view> words;
  ChannelList list = ChannelList::listed;
};

ChannelWords channel_words(std::string_view text) {
  if (text.empty()) return {.words = {text}};
  constexpr std::string_view and_so_on = "/...";
  if (text.size() > and_so_on.size() && text.ends_with(and_so_on)) {
    text.remove_suffix(and_so_on.size());
    return {.words = split(text, '/'), .list = ChannelList::repeated};
  }
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {.words = split(text, '/')};
  return {.words = {text.substr(0, dots), text.substr(dots + 2)}, .list = ChannelList::spread};
}

float parse_scale(std::string_view text) {
  const auto scale = static_cast<float>(round_to(DType::f32, parse_real(text)));
  if (!std::isnormal(scale) || scale < 0) {
    refuse("the scale {} is not a positive number in f32's normal range", excerpt(text));
  }
  return scale;
}

int32_t parse_zero_point(std::string_view text, const DTypeInfo& info) {
  const int64_t zero_point = parse_integer(text);
  if (info.symmetric && zero_point != 0) {
    refuse("{} is symmetric, so its zero point must be 0, not {}", info.name, zero_point);
  }
  if (zero_point < info.range.min || zero_point > info.range.max) {
    refuse("the zero point {} is outside {}'s range, {} to {}", zero_point, info.name,
           info.range.min, info.range.max);
  }
  return static_cast<int32_t>(zero_point);
}

template <typename Number>
std::string channels_text(const std::vector<Number>& numbers) {
  if (numbers.size() > 2 &&
      numbers == even_spread(numbers.front(), numbers.back(), std::ssize(numbers))) {
    return fmt::format("{}..{}", numbers.front(), numbers.back());
  }
  constexpr size_t longest_period = 8;
  for (size_t length = 2; length <= longest_period && numbers.size() > 2 * longest_period;
       ++length) {
    const std::span<const Number> period(numbers.data(), length);
    if (numbers == repeated(period, numbers.size()))
      return fmt::format("{}/...", fmt::join(period, "/"));
  }
  return fmt::to_string(fmt::join(numbers, "/"));
}

std::string value_text(const Tensor& tensor, int64_t index) {
  if (!is_float(tensor.dtype())) return std::to_string(tensor.integer(index));
  return fmt::format("{}", static_cast<float>(tensor.stored(index)));
}

}  // namespace

Quantization ElementType::quantization(int axis, int64_t channels) const {
  if (!per_channel()) return {scales, zero_points};
  return {for_each_channel(scales, scales_are, channels, "scales"),
          for_each_channel(zero_points, zero_points_are, channels, "zero points"),
          channels > 1 ? axis : 0};
}

ElementType parse_element_type(std::string_view text) {
  const size_t at = text.find('@');
  ElementType type{parse_dtype(text.substr(0, at))};
  if (at == std::string_view::npos) return type;
  const std::string_view name = name_of(type.dtype);
  if (!is_quantized(type.dtype)) refuse("{} is not quantized, so it takes no scale", name);

  const std::vector<std::string_view> parts = split(text.substr(at + 1), ',');
  if (parts.empty() || parts.size() > 2) {
    refuse("'{}' should read {}@SCALE,ZERO_POINT", excerpt(text), name);
  }
  const ChannelWords scales = channel_words(parts[0]);
  type.scales_are = scales.list;
  for (const std::string_view word : scales.words) type.scales.push_back(parse_scale(word));

  const ChannelWords zero_points = channel_words(parts.size() > 1 ? parts[1] : "0");
  type.zero_points_are = zero_points.list;
  for (const std::string_view word : zero_points.words) {
    type.zero_points.push_back(parse_zero_point(word, info_of(type.dtype)));
  }
  return type;
}

Shape parse_shape(std::string_view text) {
  const std::string lower = lower_case(text);
  if (lower == "scalar") return {};
  Shape shape;
  for (const std::string_view part : split(lower, 'x')) {
    if (part.empty() || part.find_first_not_of("0123456789") != std::string_view::npos) {
      refuse("'{}' is not a shape such as 3x4 or scalar", excerpt(text));
    }
    shape.push_back(parse_integer(part));
  }
  if (shape.empty()) refuse("a tensor needs a shape, such as 3x4 or scalar");
  return shape;
}

void store_checked(Tensor& tensor, int64_t index, double value) {
  if (is_float(tensor.dtype())) {
    if (is_in_range(info_of(tensor.dtype()), value)) return tensor.set_stored(index, value);
  } else if (std::abs(value) < 0x1p63 && value == std::trunc(value)) {
    return store_checked(tensor, index, static_cast<int64_t>(value));
  }
  refuse("{} cannot store the value {}", name_of(tensor.dtype()), value);
}

void store_checked(Tensor& tensor, int64_t index, int64_t value) {
  if (is_float(tensor.dtype())) return store_checked(tensor, index, static_cast<double>(value));
  const IntegerRange range = integer_range(tensor.dtype());
  if (value < range.min || value > range.max) {
    refuse("the value {} is outside {}'s range, {} to {}", value, name_of(tensor.dtype()),
           range.min, range.max);
  }
  tensor.set_integer(index, value);
}

Tensor parse_values(std::string_view text, DType dtype) {
  const std::vector<std::string_view> parts = split(text, ',');
  Tensor tensor({dtype, {std::ssize(parts)}});
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const std::string word = lower_case(parts[i]);
    const bool is_truth = word == "true" || word == "false";
    const bool is_whole = word.find_first_not_of("+-0123456789") == std::string::npos;
    if (dtype == DType::boolean && is_truth) {
      tensor.set_integer(i, word == "true");
    } else if (!is_float(dtype) && is_whole) {
      store_checked(tensor, i, parse_integer(word));
    } else {
      store_checked(tensor, i, parse_real(word));
    }
  }
  return tensor;
}

std::string element_text(const TensorType& type) {
  std::string text(name_of(type.dtype));
  const Quantization& quantization = type.quantization;
  if (quantization.scales.empty()) return text;
  text += "@" + channels_text(quantization.scales);
  if (info_of(type.dtype).symmetric) return text;
  const std::vector<int32_t>& zero_points = quantization.zero_points;
  const bool all_equal = std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
  return text + "," + (all_equal ? std::to_string(zero_points[0]) : channels_text(zero_points));
}

std::string type_text(const TensorType& type) {
  return element_text(type) + ":" + shape_text(type.shape);
}

std::string values_text(const Tensor& tensor) {
  if (is_block(tensor.dtype())) return fmt::to_string(fmt::join(tensor.bytes(), ","));
  std::string text;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (i > 0) text += ',';
    text += value_text(tensor, i);
  }
  return text;
}

}  // namespace assay
