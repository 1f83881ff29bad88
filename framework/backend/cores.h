// The cores that assay has QEMU emulate, which --cpu chooses among.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "framework/backend/qemu.h"

namespace assay {

// The core with every extension that its emulator gets right, which each architecture has.
inline constexpr std::string_view fullest_core = "max";

struct ArmCore {
  std::string_view name;
  std::string_view model = name;  // QEMU's
  int sve_bits = 0;               // 0 for the model's own length
  int sme_bits = 0;               // likewise; a core that gives one has SME2
  bool in_nightly = false;

  bool runs_on(const Qemu& qemu) const;
  // The value of that QEMU's option -cpu.
  std::string description_for(const Qemu& qemu) const;
};

// Throws InputError, with the nearest name.
const ArmCore& arm_core(std::string_view name);

// Each list is in the order of the table, the oldest first, and holds what no QEMU here has too.
std::vector<std::string> arm_core_names();
std::vector<std::string> nightly_cores();

}  // namespace assay
