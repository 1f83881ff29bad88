#include "framework/worker/tracing/arm_tests.h"

#include <algorithm>
#include <array>
#include <optional>

namespace assay::worker {
namespace {

struct Instruction {
  uint32_t word;

  uint32_t bits(int low, int count) const { return word >> low & ((1U << count) - 1); }
  uint32_t target() const { return bits(0, 5); }
  uint32_t first_source() const { return bits(5, 5); }
  uint32_t second_source() const { return bits(16, 5); }
  int64_t arithmetic_immediate() const { return int64_t{bits(10, 12)} << (12 * bits(22, 1)); }
  int64_t move_immediate() const { return int64_t{bits(5, 16)} << (16 * bits(21, 1)); }

  bool is_movz() const { return bits(22, 9) == 0b101001010; }
  bool is_movk() const { return bits(22, 9) == 0b111001010; }
  bool is_sub_immediate() const { return bits(23, 8) == 0b10100010; }
  bool is_cmp_immediate() const { return bits(23, 8) == 0b11100010 && target() == 31; }
  bool is_cmp_register() const { return bits(24, 7) == 0b1101011 && target() == 31; }
  bool is_ccmp() const { return bits(21, 10) == 0b1111010010; }
  bool is_select() const { return bits(21, 9) == 0b011010100; }
  bool is_float_select() const { return bits(24, 8) == 0x1e && bits(21, 1) && bits(10, 2) == 3; }
  bool is_conditional_branch() const { return bits(24, 8) == 0x54; }
  bool is_branch() const { return bits(26, 3) == 0b101 && bits(24, 8) != 0xd5; }

  // Of an instruction that reads the flags, with a condition and its opposite as one.
  std::optional<uint32_t> condition() const {
    if (is_conditional_branch()) return bits(1, 3);
    if (is_ccmp() || is_select() || is_float_select()) return bits(13, 3);
    return std::nullopt;
  }
};

// What is known of a register: its value, or what was subtracted from an unknown one.
struct Register {
  std::optional<int64_t> value = {};
  int64_t subtracted = 0;
};

class BlockReader {
 public:
  void read(Instruction instruction) {
    const std::optional<uint32_t> condition = instruction.condition();
    if (condition && has_compared_) add_value(*condition);
    const Register source = registers_[instruction.first_source()];
    Register& target = registers_[instruction.target()];
    if (instruction.is_cmp_immediate()) {
      compare(source, instruction.arithmetic_immediate());
    } else if (instruction.is_ccmp() && instruction.bits(11, 1) == 1) {
      compare(source, instruction.second_source());
    } else if (instruction.is_ccmp() || instruction.is_cmp_register()) {
      compare(source, registers_[instruction.second_source()].value);
    } else if (instruction.is_movz()) {
      target = {.value = instruction.move_immediate()};
    } else if (instruction.is_movk() && target.value) {
      *target.value |= instruction.move_immediate();
    } else if (instruction.is_sub_immediate()) {
      target = {.subtracted = instruction.arithmetic_immediate()};
    } else {
      target = {};
    }
  }

  std::vector<int64_t> values;

 private:
  void compare(Register source, std::optional<int64_t> constant) {
    has_compared_ = constant.has_value();
    constant_ = constant.value_or(0) + source.subtracted;
    is_range_ = source.subtracted != 0;
  }

  // A compiler turns low <= x && x <= high into one test of x - low.
  void add_value(uint32_t condition) {
    constexpr uint32_t higher = 0b100;
    constexpr uint32_t greater = 0b110;
    const bool is_past = !is_range_ && (condition == higher || condition == greater);
    values.push_back(constant_ + (is_past ? 1 : 0));
    has_compared_ = false;
  }

  std::array<Register, 32> registers_ = {};
  bool has_compared_ = false;  // with `constant_`, and nothing has read the flags since
  int64_t constant_ = 0;
  bool is_range_ = false;
};

#if defined(__aarch64__)
constexpr size_t longest_block = 512;  // as in QEMU
#else
constexpr size_t longest_block = 0;
#endif

}  // namespace

std::vector<int64_t> values_tested_by(std::span<const uint32_t> code) {
  BlockReader reader;
  for (const uint32_t word : code.first(std::min(code.size(), longest_block))) {
    const Instruction instruction{word};
    reader.read(instruction);
    if (instruction.is_branch()) break;
  }
  return reader.values;
}

}  // namespace assay::worker
