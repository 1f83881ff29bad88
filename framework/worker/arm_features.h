// What the Arm core that the worker runs on can do. On other processors these find nothing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace assay::worker {

struct ArmExtension {
  const char* name;  // as -march has it
  const char* core;  // a --cpu that has it
  int hwcap_bit;     // from 64 on, of AT_HWCAP2

  bool is_present() const;
};

namespace arm {
inline constexpr ArmExtension lse{.name = "lse", .core = "neoverse-n1", .hwcap_bit = 8};
inline constexpr ArmExtension fp16{.name = "fp16", .core = "neoverse-n1", .hwcap_bit = 10};
inline constexpr ArmExtension rdma{.name = "rdma", .core = "neoverse-n1", .hwcap_bit = 12};
inline constexpr ArmExtension fcma{.name = "fcma", .core = "max", .hwcap_bit = 14};
inline constexpr ArmExtension rcpc{.name = "rcpc", .core = "neoverse-n1", .hwcap_bit = 15};
inline constexpr ArmExtension sha3{.name = "sha3", .core = "max", .hwcap_bit = 17};
inline constexpr ArmExtension dotprod{.name = "dotprod", .core = "neoverse-n1", .hwcap_bit = 20};
inline constexpr ArmExtension sve{.name = "sve", .core = "sve256", .hwcap_bit = 22};
inline constexpr ArmExtension fp16fml{.name = "fp16fml", .core = "max", .hwcap_bit = 23};
inline constexpr ArmExtension pauth{.name = "pauth", .core = "max", .hwcap_bit = 30};
inline constexpr ArmExtension sve2{.name = "sve2", .core = "sve256", .hwcap_bit = 64 + 1};
inline constexpr ArmExtension i8mm{.name = "i8mm", .core = "max", .hwcap_bit = 64 + 13};
inline constexpr ArmExtension bf16{.name = "bf16", .core = "max", .hwcap_bit = 64 + 14};
inline constexpr ArmExtension sme{.name = "sme", .core = "sme512", .hwcap_bit = 64 + 23};
inline constexpr ArmExtension sme2{.name = "sme2", .core = "sme512", .hwcap_bit = 64 + 37};
}  // namespace arm

// The names of those that this core has, and that libraries choose their kernels by.
std::vector<std::string> arm_features();

// Each is 0 without that extension.
uint32_t sve_vector_bits();
uint32_t sme_vector_bits();

}  // namespace assay::worker
