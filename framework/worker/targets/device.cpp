#include "framework/worker/targets/device.h"

#include "framework/support/stopwatch.h"
#include "framework/worker/invocation.h"

namespace assay::worker {
namespace {

// One sample on both clocks, from the first thing that it enqueued.
struct Spans {
  double device_ns;
  // On the host: until the last run returned, the last mark was enqueued, and the queue finished.
  double running_ns;
  double enqueuing_ns;
  double wall_ns;
};

// A busy host can be late to see that a queue has finished. So once the clocks have agreed on that,
// the device's is only held to the time that the host spent in the kernel's own calls.
bool clocks_agree(const Spans& spans, ClockRecord& record) {
  constexpr double latency_ns = 1e5;
  constexpr double least_share = 0.8;
  const double host_ns = record.vouched_for ? spans.running_ns : spans.wall_ns;
  // Marks that are stamped as they are enqueued would agree too, unless the host mostly waited.
  const bool is_telling = spans.wall_ns > 3 * latency_ns && spans.wall_ns > 4 * spans.enqueuing_ns;
  if (is_telling && spans.device_ns >= least_share * spans.wall_ns) record.vouched_for = true;
  return spans.device_ns >= least_share * host_ns - latency_ns;
}

}  // namespace

// An untimed run or a sweep ahead of the timed runs keeps the device busy while they are enqueued,
// so the marks do not measure the latency of a launch.
protocol::Sample DeviceTarget::measure(Invocation& invocation, const SampleRequest& request) const {
  const std::unique_ptr<DeviceClock> device_clock = make_clock();
  CacheSweep* const sweep = request.sweep;
  // If the host's clock is to stand in, it must not see the sweep.
  const bool sweep_leads_in =
      sweep != nullptr && sweep->is_enqueued() && !request.clock_record.doubted;
  if (sweep != nullptr && !sweep_leads_in) {
    sweep->run();
    wait();
  }

  const Stopwatch stopwatch;
  if (sweep_leads_in) {
    device_clock->mark();
    sweep->run();
  }
  if (request.may_lead_in) invocation.run_bare();
  const size_t start = device_clock->mark();
  for (uint32_t run = 0; run < request.runs; ++run) invocation.run_bare();
  const double running_ns = stopwatch.nanoseconds();
  const size_t stop = device_clock->mark();
  const double enqueuing_ns = stopwatch.nanoseconds();
  wait();
  const double wall_ns = stopwatch.nanoseconds();

  const double calls = request.runs + (request.may_lead_in ? 1 : 0);
  const double timed_ns = device_clock->nanoseconds_between(start, stop);
  const double run_ns = timed_ns / request.runs;
  const double device_ns =
      sweep_leads_in ? device_clock->nanoseconds_between(0, stop) : run_ns * calls;
  constexpr double drift = 1.1;
  const bool is_possible = timed_ns > 0 && timed_ns <= drift * wall_ns;
  ClockRecord& record = request.clock_record;
  const Spans spans{device_ns, running_ns, enqueuing_ns, wall_ns};
  record.doubted = !is_possible || !clocks_agree(spans, record);
  return {.ns = record.doubted ? wall_ns / calls : run_ns,
          .wall_ns = sweep_leads_in ? 0 : wall_ns / calls};
}

}  // namespace assay::worker
