#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "framework/protocol/messages.h"

namespace assay::worker {

// Follows the code of the plugin and its libraries through a job: by the calls that a compiler put
// in it, or else through QEMU. With neither, traces are empty.
class Tracer {
 public:
  // The libraries that are loaded by now are the worker's own.
  Tracer();

  void start();
  bool is_tracing() const { return is_tracing_; }
  protocol::Trace finish();

 private:
  bool has_emulator() const { return emulator_pipe_[0] >= 0; }
  // Their addresses, since the last call.
  std::vector<uint64_t> take_emulated_blocks() const;

  size_t own_libraries_;
  std::array<int, 2> emulator_pipe_ = {-1, -1};
  bool is_tracing_ = false;
};

}  // namespace assay::worker
