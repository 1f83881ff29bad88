#include "framework/worker/caller_state.h"

#include "framework/worker/float_modes.h"
#include "framework/worker/trampoline.h"

namespace assay::worker {
namespace {

std::string joined(const std::vector<std::string>& items, const char* separator) {
  std::string text;
  for (const std::string& item : items) {
    if (!text.empty()) text += separator;
    text += item;
  }
  return text;
}

}  // namespace

KernelReturn call_watched(const KernelCall& call, AssayTarget target) {
  const FloatModes modes = FloatModes::current();
  const AssayStatus status = assay_trampoline(call.first, call.second, call.third, call.function);

  std::vector<std::string> trespasses;
  if (const std::vector<std::string> registers = clobbered_registers(); !registers.empty()) {
    trespasses.push_back("did not restore " + joined(registers, ", ") +
                         ", which the calling convention requires");
  }
  const FloatModes left = FloatModes::current();
  if (target == ASSAY_TARGET_HOST && left != modes) {
    modes.install();
    trespasses.push_back("left the caller's floating-point state changed: " +
                         joined(modes.changes_to(left), ", "));
  }
  return {status, joined(trespasses, ", and ")};
}

}  // namespace assay::worker
