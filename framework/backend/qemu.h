// The builds of QEMU that this machine has, and what each can do.
#pragma once

#include <compare>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

struct QemuVersion {
  int major = 0;
  int minor = 0;
  int patch = 0;

  auto operator<=>(const QemuVersion&) const = default;
};

struct Qemu {
  std::string path;
  QemuVersion version;

  // "QEMU 7.2.22"
  std::string title() const;
  // Each of these starts it, to ask.
  bool has_model(std::string_view model) const;
  bool takes_plugins() const;
};

// The newest first. For aarch64, $ASSAY_QEMU names the only one; if that is no QEMU, this throws
// InputError.
const std::vector<Qemu>& installed_qemus(const std::string& architecture);

}  // namespace assay
