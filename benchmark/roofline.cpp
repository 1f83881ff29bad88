#include "benchmark/roofline.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>

#include "framework/backend/worker_client.h"
#include "framework/support/cache.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// The least time of a run that does `amount` bytes or flops. A ceiling is the best that the device
// can do, so whatever disturbed the other runs is left out.
double least_ns(WorkerClient& timer, size_t kernel, int threads, int64_t amount, uint32_t samples,
                int64_t memory = 0) {
  timer.start_timing(
      {{.kernel = static_cast<uint32_t>(kernel), .threads = threads, .tuning = {amount, memory}}},
      {}, 120);
  double least = HUGE_VAL;
  for (const protocol::Sample& sample : timer.take_samples({samples, 1}))
    least = std::min(least, sample.ns);
  timer.finish_timing({});
  return least;
}

double bytes_per_second(WorkerClient& timer, size_t kernel, int threads) {
  const DeviceInfo& device = timer.backend().hardware();
  const uint64_t least_bytes = (device.kind == "gpu" ? 512 : 64) << 20;
  const auto bytes = static_cast<int64_t>(
      std::bit_ceil(std::clamp<uint64_t>(8 * device.cache_bytes, least_bytes, 1 << 30)));
  const auto rate = [&](int64_t amount, uint32_t samples) {
    return 1e9 * static_cast<double>(amount) /
           least_ns(timer, kernel, threads, amount, samples, bytes);
  };
  // Long runs hide the cost of starting many cores, and short ones slip between other programs.
  const double whole = rate(bytes, 6);
  return device.kind == "cpu" ? std::max(whole, rate(16 << 20, 64)) : whole;
}

double flops_per_second(WorkerClient& timer, size_t kernel, int threads) {
  constexpr double long_enough_ns = 2e6;
  int64_t flops = int64_t{1} << 28;
  while (flops < int64_t{1} << 42 && least_ns(timer, kernel, threads, flops, 3) < long_enough_ns)
    flops *= 2;
  return 1e9 * static_cast<double>(flops) / least_ns(timer, kernel, threads, flops, 40);
}

// Each of the plugin's kernels is one way to reach a ceiling, and the best one counts.
void measure_ceilings(const Backend& probes, int threads, DeviceInfo& device) {
  WorkerClient timer(probes);
  for (size_t kernel = 0; kernel < probes.kernels.size() && !interrupted(); ++kernel) {
    const bool moves_bytes = probes.kernels[kernel].op == "bytes";
    double& ceiling = moves_bytes ? device.bytes_per_second : device.flops_per_second;
    try {
      ceiling = std::max(
          ceiling, (moves_bytes ? bytes_per_second : flops_per_second)(timer, kernel, threads));
    } catch (const WorkerFault&) {
      continue;  // this way does not suit the device
    }
  }
}

const char* likely_cause(const DeviceInfo& device, const Result& result, bool memory_bound) {
  const double cached_bytes = std::max(4.0 * static_cast<double>(device.cache_bytes), 0x1p27);
  if (memory_bound && !result.cold && result.bytes < cached_bytes) {
    return "the tensors stay in a warm cache; try --cold";
  }
  if (!memory_bound && result.dtype != "f32") {
    return "the ceiling is f32's, and this dtype has faster instructions";
  }
  return "the kernel does less than the op's nominal work, or the ceilings were measured on a busy "
         "machine; try --ceilings measure";
}

}  // namespace

void find_ceilings(const Backend& backend, const BackendOptions& options,
                   const TargetTraits& target, int threads, bool afresh, DeviceInfo& device) {
  const bool opencl = target.uses_device;
  Cache cache("ceilings.tsv");
  const std::string key = fmt::format("{} | {} | {}", device.name, device.driver,
                                      opencl ? "opencl" : fmt::format("{} threads", threads));
  double bytes = 0;
  double flops = 0;
  if (!afresh &&
      std::sscanf(std::string(cache.find(key)).c_str(), "%lf %lf", &bytes, &flops) == 2 &&
      std::isnormal(bytes) && std::isnormal(flops) && bytes > 0 && flops > 0) {
    device.bytes_per_second = bytes;
    device.flops_per_second = flops;
    return;
  }
  try {
    const char* const file = opencl ? "opencl-ceilings.so" : "host-ceilings.so";
    measure_ceilings(start_installed_plugin(file, backend.machine.architecture, options), threads,
                     device);
    if (interrupted() || device.bytes_per_second == 0 || device.flops_per_second == 0) return;
    cache.store(key,
                fmt::format("{:.4g} {:.4g}", device.bytes_per_second, device.flops_per_second));
  } catch (const InputError& error) {
    fmt::print(stderr, "warning: the ceilings of {}: {}\n", device.name, error.what());
  }
}

void place_on_roofline(const DeviceInfo& device, Result& result) {
  if (result.median_ns <= 0 || device.bytes_per_second == 0 || device.flops_per_second == 0) return;
  const double memory_ns = 1e9 * result.bytes / device.bytes_per_second;
  const double compute_ns = 1e9 * result.flops / device.flops_per_second;
  result.roofline_share = std::max(memory_ns, compute_ns) / result.median_ns;
  if (result.roofline_share <= 1) return;
  result.note += fmt::format("{}above the limit: {}", result.note.empty() ? "" : "; ",
                             likely_cause(device, result, compute_ns <= result.median_ns));
}

}  // namespace assay
