#include "framework/backend/cores.h"

#include <algorithm>
#include <iterator>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr ArmCore arm_cores[] = {
    {.name = "cortex-a35"},
    {.name = "cortex-a53", .in_nightly = true},
    {.name = "cortex-a55"},
    {.name = "cortex-a57"},
    {.name = "cortex-a72"},
    {.name = "cortex-a76"},
    {.name = "cortex-a78ae"},
    {.name = "cortex-a710"},
    {.name = "neoverse-n1", .in_nightly = true},
    {.name = "neoverse-n2"},
    {.name = "neoverse-v1"},
    {.name = "a64fx"},
    {.name = fullest_core, .in_nightly = true},
    {.name = "sve128", .model = fullest_core, .sve_bits = 128, .in_nightly = true},
    {.name = "sve256", .model = fullest_core, .sve_bits = 256, .in_nightly = true},
    {.name = "sve512", .model = fullest_core, .sve_bits = 512, .in_nightly = true},
    {.name = "sme128", .model = fullest_core, .sve_bits = 128, .sme_bits = 128, .in_nightly = true},
    {.name = "sme512", .model = fullest_core, .sve_bits = 128, .sme_bits = 512, .in_nightly = true},
};

constexpr QemuVersion first_with_sme = {7, 1};
// 7.2 gets the integer outer products wrong. The releases between these two were not tried.
constexpr QemuVersion first_with_right_sme = {10, 0};
constexpr QemuVersion first_with_sme2 = {10, 1};

std::string sme_options(const ArmCore& core, QemuVersion version) {
  if (version < first_with_sme) return "";
  // A real core need not run NEON in streaming mode, so a kernel that relies on it must fail.
  if (core.sme_bits != 0) {
    return fmt::format(",sme_fa64=off,sme-default-vector-length={}", core.sme_bits / 8);
  }
  // With SME, a library would pass over the SVE kernels that such a core is there to run.
  const bool is_for_sve = core.sve_bits != 0;
  return is_for_sve || version < first_with_right_sme ? ",sme=off" : "";
}

}  // namespace

bool ArmCore::runs_on(const Qemu& qemu) const {
  if (sme_bits != 0) return qemu.version >= first_with_sme2;
  return model == fullest_core || qemu.has_model(model);
}

std::string ArmCore::description_for(const Qemu& qemu) const {
  std::string description(model);
  if (model != fullest_core) return description;
  // The architected pointer authentication is very slow to emulate, and no kernel can tell.
  description += ",pauth-impdef=on";
  if (sve_bits != 0) description += fmt::format(",sve-default-vector-length={}", sve_bits / 8);
  return description + sme_options(*this, qemu.version);
}

const ArmCore& arm_core(std::string_view name) {
  const ArmCore* const core = std::ranges::find(arm_cores, name, &ArmCore::name);
  if (core == std::end(arm_cores)) refuse_unknown("cpu", name, arm_core_names());
  return *core;
}

std::vector<std::string> arm_core_names() {
  std::vector<std::string> names;
  for (const ArmCore& core : arm_cores) names.emplace_back(core.name);
  return names;
}

std::vector<std::string> nightly_cores() {
  std::vector<std::string> names = arm_core_names();
  std::erase_if(names, [](const std::string& name) { return !arm_core(name).in_nightly; });
  return names;
}

}  // namespace assay
