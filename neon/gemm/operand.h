// The forms in which inner loops take their inputs and give their results.
#pragma once

#include <cstddef>
#include <cstdint>

namespace assay::neon {

// Rows of elements, `stride` bytes apart.
template <typename Byte>
struct RowView {
  Byte* data = nullptr;
  int64_t stride = 0;

  RowView at(int64_t row, int64_t byte = 0) const { return {data + row * stride + byte, stride}; }
  operator RowView<const std::byte>() const { return {data, stride}; }
};
using Source = RowView<const std::byte>;
using Target = RowView<std::byte>;

enum class Operand : uint8_t {
  f32,
  f16,
  s16,  // stored - zero_point
  s8,   // stored, less 128 if that is unsigned
};

constexpr bool is_quantized(Operand operand) {
  return operand == Operand::s16 || operand == Operand::s8;
}
constexpr int64_t operand_bytes(Operand operand) {
  if (operand == Operand::s8) return 1;
  return operand == Operand::f32 ? 4 : 2;
}
constexpr int64_t sum_bytes(Operand operand) { return operand == Operand::f16 ? 2 : 4; }
constexpr int64_t result_bytes(Operand operand) {
  return is_quantized(operand) ? 1 : sum_bytes(operand);
}

// The range of the results.
struct Finish {
  float low = 0;
  float high = 0;
  // For a quantized output, as stored - zero_point.
  int16_t lowest_step = 0;
  int16_t highest_step = 0;
  uint8_t zero_point = 0;  // modulo 256
  // The same as signed bytes, which for an unsigned output are 128 less than it stores.
  int8_t lowest_byte = 0;
  int8_t highest_byte = 0;
  bool is_unsigned = false;
  // False for a limit that no result can pass.
  bool clamps_low = true;
  bool clamps_high = true;
};

}  // namespace assay::neon
