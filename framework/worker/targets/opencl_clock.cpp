#include "framework/worker/targets/opencl_clock.h"

#include <utility>
#include <vector>

namespace assay::worker {
namespace {

Event enqueue_marker(cl_command_queue queue) {
  cl_event event = nullptr;
  check_opencl(opencl().clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event),
               "enqueuing a marker");
  return Event(event);
}

Event enqueue_timed_fill(cl_command_queue queue, cl_mem memory, size_t size) {
  cl_event event = nullptr;
  enqueue_fill(queue, memory, /*offset=*/0, size, /*word=*/0, &event);
  return Event(event);
}

// 0 if the driver gives the command no time.
cl_ulong time_of(const Event& command, cl_profiling_info moment = CL_PROFILING_COMMAND_END) {
  cl_ulong time = 0;
  const cl_int status =
      opencl().clGetEventProfilingInfo(command.get(), moment, sizeof time, &time, nullptr);
  return status == CL_SUCCESS ? time : 0;
}

class OpenclClock : public DeviceClock {
 public:
  OpenclClock(cl_command_queue queue, TrueStamps stamps, cl_mem scratch)
      : queue_(queue), stamps_(stamps), scratch_(scratch) {}

  size_t mark() override {
    if (stamps_ == TrueStamps::fills) {
      marks_.push_back(enqueue_timed_fill(queue_, scratch_, sizeof(uint64_t)));
    } else {
      marks_.push_back(enqueue_marker(queue_));
    }
    return marks_.size() - 1;
  }
  double nanoseconds_between(size_t first, size_t last) const override {
    if (stamps_ == TrueStamps::none) return 0;
    const cl_ulong start = time_of(marks_[first]);
    const cl_ulong stop = time_of(marks_[last]);
    return start == 0 || stop < start ? 0 : static_cast<double>(stop - start);
  }

 private:
  cl_command_queue queue_;
  TrueStamps stamps_;
  cl_mem scratch_;
  std::vector<Event> marks_;
};

}  // namespace

// A large fill must be seen to take time, and a marker after it to end no sooner.
TrueStamps probe_stamps(cl_command_queue queue, cl_mem scratch, size_t scratch_bytes) {
  constexpr int tries = 4;
  std::vector<std::pair<Event, Event>> fills_and_markers;
  for (int i = 0; i < tries; ++i) {
    Event fill = enqueue_timed_fill(queue, scratch, scratch_bytes);
    fills_and_markers.emplace_back(std::move(fill), enqueue_marker(queue));
  }
  finish_queue(queue);
  bool fills_take_time = false;
  bool markers_follow = true;
  for (const auto& [fill, marker] : fills_and_markers) {
    if (time_of(fill) > time_of(fill, CL_PROFILING_COMMAND_START)) fills_take_time = true;
    if (time_of(marker) < time_of(fill)) markers_follow = false;
  }
  if (!fills_take_time) return TrueStamps::none;
  return markers_follow ? TrueStamps::markers : TrueStamps::fills;
}

std::unique_ptr<DeviceClock> opencl_clock(cl_command_queue queue, TrueStamps stamps,
                                          cl_mem scratch) {
  return std::make_unique<OpenclClock>(queue, stamps, scratch);
}

}  // namespace assay::worker
