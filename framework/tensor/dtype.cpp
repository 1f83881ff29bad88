#include <assay/dtype.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "framework/support/text.h"

namespace assay {
namespace {

struct Facts {
  std::string_view name;
  std::string_view numpy_name;
  size_t size;
  IntegerRange range;
};

template <typename Stored>
constexpr Facts stored_as(std::string_view name, std::string_view numpy_name = {}) {
  using Limits = std::numeric_limits<Stored>;
  return {name, numpy_name, sizeof(Stored), {Limits::min(), Limits::max()}};
}

constexpr std::array<Facts, dtype_count> table = {{
    {"f32", "float32", 4, {}},
    {"f16", "float16", 2, {}},
    {"bf16", "bfloat16", 2, {}},
    stored_as<uint8_t>("u8", "uint8"),
    stored_as<int8_t>("s8", "int8"),
    stored_as<uint16_t>("u16", "uint16"),
    stored_as<int16_t>("s16", "int16"),
    stored_as<uint32_t>("u32", "uint32"),
    stored_as<int32_t>("s32", "int32"),
    stored_as<int64_t>("s64", "int64"),
    stored_as<bool>("bool", "bool_"),
    stored_as<uint8_t>("qasymm8"),
    stored_as<int8_t>("qasymm8_signed"),
    stored_as<int8_t>("qsymm8"),
    stored_as<uint16_t>("qasymm16"),
    stored_as<int16_t>("qsymm16"),
}};

const Facts& facts(DType dtype) { return table[static_cast<size_t>(dtype)]; }

}  // namespace

std::string_view name_of(DType dtype) { return facts(dtype).name; }
size_t element_size(DType dtype) { return facts(dtype).size; }
IntegerRange integer_range(DType dtype) { return facts(dtype).range; }

DType parse_dtype(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (size_t i = 0; i < table.size() && !wanted.empty(); ++i) {
    if (wanted == table[i].name || wanted == table[i].numpy_name) return static_cast<DType>(i);
  }
  std::vector<std::string> valid;
  for (const Facts& entry : table) {
    valid.emplace_back(entry.name);
    if (!entry.numpy_name.empty()) valid.emplace_back(entry.numpy_name);
  }
  refuse_unknown("dtype", name, valid);
}

FloatFormat float_format(DType dtype) {
  switch (dtype) {
    case DType::f32:
      return {24, 0x1p-24, 0x1p-126, 0x1.fffffep127};
    case DType::f16:
      return {11, 0x1p-11, 0x1p-14, 65504};
    case DType::bf16:
      return {8, 0x1p-8, 0x1p-126, 0x1.fep127};
    default:
      throw std::logic_error(std::string(name_of(dtype)) + " is not a float");
  }
}

double round_to(DType dtype, double value) {
  if (!std::isfinite(value)) return value;
  const FloatFormat format = float_format(dtype);
  if (std::abs(value) < format.min_normal) {
    const double step = 2 * format.unit * format.min_normal;
    return std::rint(value / step) * step;
  }
  const int dropped = std::numeric_limits<double>::digits - format.precision;
  auto bits = std::bit_cast<uint64_t>(value);
  bits += (uint64_t{1} << (dropped - 1)) - 1 + ((bits >> dropped) & 1);
  const auto rounded = std::bit_cast<double>(bits >> dropped << dropped);
  return std::abs(rounded) > format.max ? std::copysign(HUGE_VAL, value) : rounded;
}

}  // namespace assay
