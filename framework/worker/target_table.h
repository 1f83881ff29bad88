#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "framework/protocol/messages.h"
#include "framework/worker/target.h"

namespace assay::worker {

// A target that this worker knows, whether or not its machine has the driver.
struct TargetType {
  uint32_t id = 0;  // its AssayTarget
  TargetTraits traits = {};
  // Takes an index into list_devices(), if the target uses a device.
  std::unique_ptr<Target> (*open)(uint32_t device) = nullptr;

  // The rest is for a target that uses a device.
  const char* driver_stage = nullptr;  // where a crash outside the plugin is said to be
  std::vector<protocol::Device> (*list_devices)() = nullptr;
  // Makes the driver's symbols visible to plugins, which need not link it, if it is installed.
  void (*load_driver)() = nullptr;
  // Fails, naming the package, if the dynamic linker's error is for want of the driver.
  void (*explain_link_error)(std::string_view error) = nullptr;
};

// The rows, each from its file in targets/.
TargetType host_target_type();
TargetType opencl_target_type();
TargetType cuda_target_type();

std::span<const TargetType> target_types();
// Each is null where there is none.
const TargetType* target_type_of(const AssayKernel& kernel);
const TargetType* target_type_named(std::string_view name);

}  // namespace assay::worker
