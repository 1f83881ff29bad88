#include "benchmark/ceiling_probes.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "framework/backend/worker_client.h"
#include "framework/support/interrupts.h"

namespace assay {
namespace {

struct Probe {
  WorkerClient& worker;
  uint32_t kernel;
  int threads;
  int64_t memory_bytes = 0;  // that its runs take their turns in

  // The least time of a run that does `amount` bytes or flops. A ceiling is the best that the
  // device can do, so whatever disturbed the other runs is left out.
  double least_ns(int64_t amount, uint32_t samples) const {
    constexpr double timeout_seconds = 120;
    const protocol::StartTiming request{
        .call = {.kernel = kernel, .threads = threads, .tuning = {amount, memory_bytes}}};
    worker.start_timing(request, /*inputs=*/{}, timeout_seconds);
    double least = HUGE_VAL;
    for (const protocol::Sample& sample : worker.take_samples({.count = samples})) {
      least = std::min(least, sample.ns);
    }
    worker.finish_timing(/*outputs=*/{});
    return least;
  }

  double per_second(int64_t amount, uint32_t samples) const {
    return 1e9 * static_cast<double>(amount) / least_ns(amount, samples);
  }
};

double bytes_per_second(Probe probe) {
  const DeviceInfo& device = probe.worker.backend().hardware();
  const uint64_t least_bytes = (device.kind == "gpu" ? 512 : 64) << 20;
  probe.memory_bytes = static_cast<int64_t>(
      std::bit_ceil(std::clamp<uint64_t>(8 * device.cache_bytes, least_bytes, 1 << 30)));
  // Long runs hide the cost of starting many cores, and short ones slip between other programs.
  const double in_long_runs = probe.per_second(probe.memory_bytes, /*samples=*/6);
  if (device.kind != "cpu") return in_long_runs;
  return std::max(in_long_runs, probe.per_second(16 << 20, /*samples=*/64));
}

double flops_per_second(const Probe& probe) {
  constexpr double long_enough_ns = 2e6;
  constexpr int64_t most_flops = int64_t{1} << 42;
  int64_t flops = int64_t{1} << 28;
  while (flops < most_flops && probe.least_ns(flops, /*samples=*/3) < long_enough_ns) flops *= 2;
  return probe.per_second(flops, /*samples=*/40);
}

}  // namespace

void measure_ceilings(const Backend& probes, int threads, DeviceInfo& device) {
  WorkerClient worker(probes);
  for (uint32_t kernel = 0; kernel < probes.kernels.size() && !interrupted(); ++kernel) {
    const Probe probe{worker, kernel, threads};
    try {
      if (probes.kernels[kernel].op == "bytes") {
        device.bytes_per_second = std::max(device.bytes_per_second, bytes_per_second(probe));
      } else {
        device.flops_per_second = std::max(device.flops_per_second, flops_per_second(probe));
      }
    } catch (const WorkerFault&) {
      continue;  // this way does not suit the device
    }
  }
}

}  // namespace assay
