// What checked runs and timed runs share.
#pragma once

#include <assay/plugin.h>

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "framework/protocol/channel.h"
#include "framework/worker/arena.h"
#include "framework/worker/interpreter.h"
#include "framework/worker/placed_tensor.h"

namespace assay::worker {

// An input's dense bytes, as they came from assay.
class InputData {
 public:
  InputData(protocol::Channel& channel, const protocol::TensorSpec& spec);
  std::span<const std::byte> bytes() const { return {bytes_.get(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<std::byte[]> bytes_;
};

// A kernel, with the means to run it.
struct KernelContext {
  const AssayKernel& kernel;
  const Target& target;
  const TargetTraits& target_traits;
  Arenas& arenas;
  protocol::Channel& channel;
  const InterpreterSteps* interpreter = nullptr;  // of a kernel in Python

  PlacementRules placement_rules(const protocol::CallSpec& call, size_t slot, const Run& run) const;
};

std::vector<Layout> layouts_of(const protocol::CallSpec& call, const Session& session);

}  // namespace assay::worker
