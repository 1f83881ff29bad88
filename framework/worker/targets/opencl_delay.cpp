#include "framework/worker/targets/opencl_delay.h"

#include <algorithm>

#include "framework/support/stopwatch.h"

namespace assay::worker {
namespace {

// The state never becomes 0, but no compiler can know that.
constexpr const char* source = R"(
kernel void delay(uint steps, global uint* nowhere) {
  uint state = steps | 1;
  for (uint step = 0; step < steps; ++step) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
  }
  if (state == 0) *nowhere = 0;
}
)";

}  // namespace

OpenclDelay::OpenclDelay(cl_context context, cl_command_queue queue)
    : queue_(queue), kernel_(context, source, "delay") {
  constexpr int tries = 4;
  constexpr cl_uint steps = 1 << 17;
  finish_queue(queue_);
  for (int tried = 0; tried < tries; ++tried) {
    const Stopwatch stopwatch;
    enqueue_steps(steps);
    finish_queue(queue_);
    steps_per_ns_ = std::max(steps_per_ns_, steps / stopwatch.nanoseconds());
  }
}

void OpenclDelay::enqueue(double nanoseconds) const {
  enqueue_steps(static_cast<cl_uint>(nanoseconds * steps_per_ns_));
}

void OpenclDelay::enqueue_steps(cl_uint steps) const {
  kernel_.enqueue(queue_, /*items=*/1, steps, cl_mem{nullptr});
  // Some drivers start nothing until they are told to.
  check_opencl(opencl().clFlush(queue_), "flushing the queue");
}

}  // namespace assay::worker
