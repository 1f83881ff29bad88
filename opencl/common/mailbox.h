// Lets the work-groups that share a line pass their totals to each other.
//
// OpenCL promises no progress to a group that waits for another, so the kernel is launched twice:
// to post the totals, and to collect them. NVIDIA's GPUs start groups in the order of their
// numbers, and there one launch does both. A letter bears the number of its run, so nothing has to
// be reset, and each group merges the letters in a fixed order.
#pragma once

#include <memory>
#include <vector>

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

class Mailbox {
 public:
  // What a letter carries.
  static constexpr int64_t letter_bytes = 8;

  // For a kernel that passes nothing.
  Mailbox() = default;

  // `awaited_later`: the most groups that one waits for, of those with higher numbers than its own.
  Mailbox(const Call& call, int64_t letters, int64_t awaited_later)
      : letters_(call, std::vector<Letter>(letters)),
        takes_two_launches_(!can_wait(call) || awaited_later >= device_of(call).compute_units) {}

  // For a kernel that cannot do both in one launch.
  static Mailbox of_two_launches(const Call& call, int64_t letters) {
    return {call, letters, /*awaited_later=*/INT64_MAX};
  }

  static bool can_wait(const Call& call) { return device_of(call).nvidia && device_of(call).gpu; }

  // Launches a kernel whose parameters begin with MAILBOX.
  template <typename... Arguments>
  void operator()(const Kernel& kernel, const Call& call, const Grid& grid,
                  const Arguments&... arguments) const {
    const uint32_t stamp = ++*runs_;
    if (takes_two_launches_) {
      kernel(call, grid, letters_, Stage{.stamp = stamp, .posts = true, .collects = false},
             arguments...);
    }
    const Stage last{.stamp = stamp, .posts = !takes_two_launches_, .collects = true};
    kernel(call, grid, letters_, last, arguments...);
  }

 private:
  // These mirror mailbox.cl.
  using Letter = std::array<uint32_t, 4>;
  struct Stage {
    uint32_t stamp;
    int32_t posts;
    int32_t collects;
  };

  Buffer letters_;
  bool takes_two_launches_ = false;
  std::shared_ptr<uint32_t> runs_ = std::make_shared<uint32_t>(0);
};

}  // namespace assay::opencl
