#pragma once

#include <string>

namespace assay {

// What assay needs to know of a target, which is where a kernel's tensors live and its work runs.
struct TargetTraits {
  std::string name;   // "host": its ceilings plugin is NAME-ceilings.so
  std::string title;  // the name in messages
  // Work is enqueued on a device that must be opened, and is timed by that device's clock.
  bool uses_device = false;
  // The driver compiles in prepare and again at a first launch, which can take seconds.
  bool compiles_at_run_time = false;
  std::string driver_package = {};  // what to install where there is no device
  bool can_hold_queue = false;      // for Run::on_busy_queue
};

}  // namespace assay
