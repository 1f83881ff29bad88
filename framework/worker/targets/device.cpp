#include "framework/worker/targets/device.h"

#include <algorithm>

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

// Long enough for the host to enqueue so many calls; 0 where there is to be none.
double delay_for(double calls, const ClockRecord& record) {
  // More than a few launches take is work of the host's, and counts.
  constexpr double longest_hidden_call_ns = 1e5;
  constexpr double margin = 2;
  constexpr double marks_ns = 1e5;
  if (!record.may_delay || record.doubted || record.least_call_ns > longest_hidden_call_ns)
    return 0;
  return margin * calls * record.least_call_ns + marks_ns;
}

}  // namespace

// An untimed run or a sweep ahead of the timed runs keeps the device busy while they are enqueued,
// so the marks do not measure the latency of a launch. Runs that are quicker than their launches
// need a delay as well, or the marks would measure the host.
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

  ClockRecord& record = request.clock_record;
  const double calls = request.runs + (request.may_lead_in ? 1 : 0);
  const double delay_ns = delay_for(calls, record);
  const bool has_preamble = sweep_leads_in || delay_ns > 0;
  const Stopwatch stopwatch;
  if (has_preamble) device_clock->mark();
  if (delay_ns > 0) delay(delay_ns);
  if (sweep_leads_in) sweep->run();
  if (request.may_lead_in) invocation.run_bare();
  const size_t start = device_clock->mark();
  for (uint32_t run = 0; run < request.runs; ++run) invocation.run_bare();
  const double running_ns = stopwatch.nanoseconds();
  const size_t stop = device_clock->mark();
  const double enqueuing_ns = stopwatch.nanoseconds();
  wait();
  const double wall_ns = stopwatch.nanoseconds();

  const double timed_ns = device_clock->nanoseconds_between(start, stop);
  const double run_ns = timed_ns / request.runs;
  const double device_ns =
      has_preamble ? device_clock->nanoseconds_between(0, stop) : run_ns * calls;
  constexpr double drift = 1.1;
  const bool is_possible = timed_ns > 0 && timed_ns <= drift * wall_ns;
  const Spans spans{device_ns, running_ns, enqueuing_ns, wall_ns};
  record.doubted = !is_possible || !clocks_agree(spans, record);
  record.least_call_ns = std::min(record.least_call_ns, running_ns / calls);
  if (record.doubted)
    return {.ns = wall_ns / calls, .wall_ns = sweep_leads_in ? 0 : wall_ns / calls};
  if (sweep_leads_in) return {.ns = run_ns};
  // The part of a delay in which the host had nothing left to enqueue.
  const double idle_ns =
      delay_ns > 0 ? std::max(device_ns - run_ns * calls - enqueuing_ns, 0.0) : 0;
  return {.ns = run_ns, .wall_ns = (wall_ns - idle_ns) / calls};
}

}  // namespace assay::worker
