#include "framework/worker/float_modes.h"

#include <bit>
#include <cfenv>

namespace assay::worker {
namespace {

struct Mode {
  const char* name;
  size_t control_register;
  uint64_t mask;
};

}  // namespace

#if defined(__x86_64__)

enum : uint8_t { mxcsr, x87 };

constexpr Mode modes[] = {
    {"the rounding mode (MXCSR.RC)", mxcsr, 0x6000},
    {"flush-to-zero (MXCSR.FTZ)", mxcsr, 0x8000},
    {"denormals-are-zero (MXCSR.DAZ)", mxcsr, 0x40},
    {"the exception masks (MXCSR)", mxcsr, 0x1f80},
    {"the rounding mode (x87 control word)", x87, 0xc00},
    {"the precision (x87 control word)", x87, 0x300},
    {"the exception masks (x87 control word)", x87, 0x3f},
};

FloatModes FloatModes::current() {
  constexpr uint32_t mxcsr_controls = 0xffc0;
  constexpr uint32_t x87_controls = 0xf3f;
  uint32_t status_and_control = 0;
  uint16_t control_word = 0;
  asm volatile("stmxcsr %0; fnstcw %1" : "=m"(status_and_control), "=m"(control_word));
  FloatModes now;
  now.registers_ = {status_and_control & mxcsr_controls, control_word & x87_controls};
  return now;
}

void FloatModes::install() const {
  const auto status_and_control = static_cast<uint32_t>(registers_[mxcsr]);
  const auto control_word = static_cast<uint16_t>(registers_[x87]);
  // fldcw would raise an exception that the kernel has unmasked and left pending.
  asm volatile("ldmxcsr %0; fnclex; fldcw %1" : : "m"(status_and_control), "m"(control_word));
}

#elif defined(__aarch64__)

enum : uint8_t { fpcr };

constexpr Mode modes[] = {
    {"the rounding mode (FPCR.RMode)", fpcr, 0xc00000},
    {"flush-to-zero (FPCR.FZ)", fpcr, 0x1000000},
    {"flush-to-zero of f16 (FPCR.FZ16)", fpcr, 0x80000},
    {"default NaN (FPCR.DN)", fpcr, 0x2000000},
    {"the alternative f16 format (FPCR.AHP)", fpcr, 0x4000000},
    {"extended bf16 (FPCR.EBF)", fpcr, 0x2000},
    {"the exception traps (FPCR)", fpcr, 0x9f00},
    {"the alternative behaviours (FPCR.NEP, AH, FIZ)", fpcr, 0x7},
    {"the other bits of FPCR", fpcr, ~uint64_t{0x7c8bf07}},
};

FloatModes FloatModes::current() {
  FloatModes now;
  asm volatile("mrs %0, fpcr" : "=r"(now.registers_[fpcr]));
  return now;
}

void FloatModes::install() const { asm volatile("msr fpcr, %0" : : "r"(registers_[fpcr])); }

#else

constexpr Mode modes[] = {{"the rounding mode", 0, ~uint64_t{0}}};

FloatModes FloatModes::current() {
  FloatModes now;
  now.registers_[0] = std::fegetround();
  return now;
}

void FloatModes::install() const { std::fesetround(static_cast<int>(registers_[0])); }

#endif

std::vector<std::string> FloatModes::changes_to(const FloatModes& later) const {
  std::vector<std::string> changes;
  for (const Mode& mode : modes) {
    const int shift = std::countr_zero(mode.mask);
    const uint64_t before = (registers_[mode.control_register] & mode.mask) >> shift;
    const uint64_t after = (later.registers_[mode.control_register] & mode.mask) >> shift;
    if (before == after) continue;
    changes.push_back(std::string(mode.name) + " from " + std::to_string(before) + " to " +
                      std::to_string(after));
  }
  return changes;
}

}  // namespace assay::worker
