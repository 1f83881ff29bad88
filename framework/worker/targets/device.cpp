#include "framework/worker/targets/device.h"

#include "framework/support/stopwatch.h"
#include "framework/worker/invocation.h"

namespace assay::worker {

// An untimed run ahead of the first mark keeps the device busy while the timed runs are enqueued,
// so the marks do not measure the latency of a launch.
protocol::Sample DeviceTarget::measure(Invocation& invocation, const SampleRequest& request) const {
  const std::unique_ptr<DeviceClock> device_clock = make_clock();
  const uint32_t lead_in_runs = request.may_lead_in ? 1 : 0;
  const Stopwatch stopwatch;
  if (request.may_lead_in) invocation.run_bare();
  device_clock->start();
  for (uint32_t run = 0; run < request.runs; ++run) invocation.run_bare();
  device_clock->stop();
  wait();
  const double wall_ns = stopwatch.nanoseconds() / (lead_in_runs + request.runs);
  const double device_ns = device_clock->nanoseconds() / request.runs;
  return {.ns = device_ns > 0 ? device_ns : wall_ns, .wall_ns = wall_ns};
}

}  // namespace assay::worker
