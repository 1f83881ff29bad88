#include "benchmark/roofline.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "benchmark/ceiling_probes.h"
#include "framework/support/cache.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

bool has_ceilings(const DeviceInfo& device) {
  return device.bytes_per_second > 0 && device.flops_per_second > 0;
}

bool read_ceilings(const std::string& text, DeviceInfo& device) {
  const auto is_rate = [](double rate) { return std::isnormal(rate) && rate > 0; };
  double bytes = 0;
  double flops = 0;
  if (std::sscanf(text.c_str(), "%lf %lf", &bytes, &flops) != 2) return false;
  if (!is_rate(bytes) || !is_rate(flops)) return false;
  device.bytes_per_second = bytes;
  device.flops_per_second = flops;
  return true;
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

void place_on_roofline(const DeviceInfo& device, Result& result) {
  if (result.median_ns <= 0 || !has_ceilings(device)) return;
  const double memory_ns = 1e9 * result.bytes / device.bytes_per_second;
  const double compute_ns = 1e9 * result.flops / device.flops_per_second;
  result.roofline_share = std::max(memory_ns, compute_ns) / result.median_ns;
  if (result.roofline_share <= 1) return;
  const bool memory_bound = compute_ns <= result.median_ns;
  add_note(result, fmt::format("above the limit: {}", likely_cause(device, result, memory_bound)));
}

}  // namespace

void Rooflines::place(const Task& task, Result& result, ResultSink& sink) {
  const Backend& backend = *task.backend;
  if (source_ == CeilingSource::none || backend.is_emulated()) return;
  const DeviceInfo& used =
      task.kernel_info().target.uses_device ? backend.hardware() : backend.host;
  const auto [known, is_new] = devices_.try_emplace(used.name, used);
  DeviceInfo& device = known->second;
  if (is_new) {
    find_ceilings(task, device);
    sink.describe(device);
  }
  place_on_roofline(device, result);
}

void Rooflines::find_ceilings(const Task& task, DeviceInfo& device) const {
  const TargetTraits& target = task.kernel_info().target;
  const int threads = task.settings->threads;
  const std::string way = target.uses_device ? target.name : fmt::format("{} threads", threads);
  const std::string key = fmt::format("{} | {} | {}", device.name, device.driver, way);
  Cache cache("ceilings.tsv");
  if (source_ == CeilingSource::cached && read_ceilings(std::string(cache.find(key)), device)) {
    return;
  }
  try {
    const Backend probes = start_installed_plugin(target.name + "-ceilings.so",
                                                  task.backend->machine.architecture, options_);
    measure_ceilings(probes, threads, device);
    if (interrupted() || !has_ceilings(device)) return;
    cache.store(key,
                fmt::format("{:.4g} {:.4g}", device.bytes_per_second, device.flops_per_second));
  } catch (const InputError& error) {
    fmt::print(stderr, "warning: the ceilings of {}: {}\n", device.name, error.what());
  }
}

}  // namespace assay
