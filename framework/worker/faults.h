// Turns a fatal signal into a last message that says what the kernel did.
#pragma once

#include <string_view>
#include <vector>

#include "framework/protocol/channel.h"
#include "framework/worker/placed_tensor.h"

namespace assay::worker {

// With no channel, the message is printed.
void report_faults(protocol::Channel* channel);
// The function is called in the handler of a fatal signal, and gives a line for its message.
void describe_fault_sites_by(std::string_view (*describe)());

// Names the plugin's function that is running, such as "prepare".
void enter_stage(const char* stage);
const char* current_stage();

// The tensors that a faulting address is described by, while this lives.
class WatchedTensors {
 public:
  explicit WatchedTensors(const std::vector<PlacedTensor>& tensors);
  WatchedTensors(const WatchedTensors&) = delete;
  WatchedTensors& operator=(const WatchedTensors&) = delete;
  ~WatchedTensors();
};

}  // namespace assay::worker
