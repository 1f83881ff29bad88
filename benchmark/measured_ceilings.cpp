#include "benchmark/measured_ceilings.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <ctime>

#include "framework/support/cache.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr const char* cache_file = "ceilings.tsv";
// Where the system reports no caches they count as one, whose size is measured.
constexpr const char* unreported_cache = "cache";
constexpr const char* unreported_cache_size = "cache size";

constexpr double usual_seconds = 0.25;
constexpr double patient_seconds = 0.75;

constexpr std::time_t seconds_in_a_day = 86400;

struct KeptFigure {
  double value = 0;
  bool is_due = true;  // to be measured again
};

// A line's value is the figure, or "absent", and the time until which it is trusted.
KeptFigure read_figure(const std::string& text) {
  double value = 0;
  double until = 0;
  const bool is_absent = std::sscanf(text.c_str(), "absent until %lf", &until) == 1;
  const bool is_number = std::sscanf(text.c_str(), "%lf until %lf", &value, &until) == 2;
  const bool is_plausible = is_number && value >= 1 && value < 1e18;
  if (!is_absent && !is_plausible) return {};
  const double seconds_left = until - static_cast<double>(std::time(nullptr));
  const bool is_trusted = seconds_left > 0 && seconds_left <= seconds_in_a_day;
  return {.value = value, .is_due = !is_trusted};
}

std::string figure_text(const Figure& figure) {
  const std::string value = figure.value > 0 ? fmt::format("{}", figure.value) : "absent";
  const std::time_t trusted_seconds = figure.was_disturbed ? 600 : seconds_in_a_day;
  return fmt::format("{} until {}", value, std::time(nullptr) + trusted_seconds);
}

}  // namespace

const DeviceInfo& device_of(const Task& task) {
  return task.kernel_info().target.uses_device ? task.backend->hardware() : task.backend->host;
}

MeasuredCeilings::MeasuredCeilings(const Task& task, BackendOptions options, CeilingSource source)
    : device_(device_of(task)),
      is_host_processor_(device_.kind == "cpu"),
      target_(is_host_processor_ ? "host" : task.kernel_info().target.name),
      architecture_(task.backend->machine.architecture),
      threads_(task.kernel_info().target.uses_device ? INT_MAX : task.settings->threads),
      options_(std::move(options)),
      source_(source) {}

CeilingProbes& MeasuredCeilings::probes() {
  if (probes_) return *probes_;
  Backend plugin = start_installed_plugin(target_ + "-ceilings.so", architecture_, options_);
  probes_ = std::make_unique<CeilingProbes>(std::move(plugin), threads_);
  threads_ = probes_->threads();
  return *probes_;
}

// It also settles the number of threads.
const std::vector<CacheLevel>& MeasuredCeilings::reported_caches() {
  if (reported_caches_) return *reported_caches_;
  reported_caches_.emplace();
  try {
    if (is_host_processor_) reported_caches_ = probes().reported_caches();
  } catch (const std::runtime_error&) {
    rest();  // the first measurement will fail too, and say why
  }
  return *reported_caches_;
}

std::vector<CacheLevel> MeasuredCeilings::caches() {
  caches_ = reported_caches();
  if (caches_.empty()) {
    caches_ = {{unreported_cache, static_cast<uint64_t>(figure(unreported_cache_size))}};
  }
  return caches_;
}

double MeasuredCeilings::rate(const std::string& name) {
  const double measured = figure(name);
  const bool is_essential =
      name == f32_ceiling || name == memory_ceiling || footprint_in_cache(name).has_value();
  if (measured == 0 && is_essential)
    throw NoCeiling(fmt::format("assay has no probe for {}", name));
  return measured;
}

double MeasuredCeilings::figure(const std::string& name) {
  if (const auto known = figures_.find(name); known != figures_.end()) return known->second;
  KeptFigure kept;
  if (source_ == CeilingSource::cached) {
    kept = read_figure(std::string(Cache(cache_file).find(key_for(name))));
  }
  if (!kept.is_due) return figures_[name] = kept.value;
  keep(name, measure(name, usual_seconds), kept.value);
  return figures_[name];
}

bool MeasuredCeilings::measure_again(const std::string& name) {
  constexpr int times_at_once = 3;
  constexpr double pause_seconds = 20;
  Doubts& doubts = doubts_[name];
  if (doubts.count >= times_at_once && doubts.since_last.seconds() < pause_seconds) return false;
  doubts = {.count = doubts.count + 1};
  std::vector<std::string> names = {name};
  // The cache may be larger than it seemed.
  const bool is_memory = name == memory_ceiling || name == memory_writes_ceiling;
  if (is_memory && reported_caches().empty()) names.emplace_back(unreported_cache_size);
  for (const std::string& each : names) {
    keep(each, measure(each, patient_seconds), figure(each));
  }
  return true;
}

uint64_t MeasuredCeilings::footprint_past_caches() {
  if (reported_caches().empty()) return 512 << 20;
  // A system may keep a last, shared cache to itself.
  constexpr uint64_t least_bytes = 64 << 20;
  return std::clamp<uint64_t>(times_past_cache * reported_caches().back().bytes, least_bytes,
                              1 << 30);
}

// A level is fastest just past the one before it. Nothing if the name is no cache's.
std::optional<uint64_t> MeasuredCeilings::footprint_in_cache(const std::string& name) {
  if (name == unreported_cache) {
    const uint64_t within_any_l1 = uint64_t{16 << 10} * threads_;
    return is_host_processor_ ? within_any_l1 : caches().front().bytes / 2;
  }
  uint64_t nearer_bytes = 0;
  for (const CacheLevel& level : reported_caches()) {
    if (level.name == name) {
      if (nearer_bytes == 0) return level.bytes * 3 / 4;
      const uint64_t halfway = (nearer_bytes + level.bytes) / 2;
      return std::min(halfway, times_past_cache * nearer_bytes);
    }
    nearer_bytes = level.bytes;
  }
  return std::nullopt;
}

Figure MeasuredCeilings::run_probes(const std::string& name, double seconds) {
  if (name == unreported_cache_size) {
    return {static_cast<double>(probes().find_cache_bytes(footprint_past_caches()))};
  }
  if (name == memory_ceiling) {
    return probes().bytes_per_second({"reads", "copies"}, footprint_past_caches(), seconds);
  }
  if (name == memory_writes_ceiling) {
    return probes().bytes_per_second({"writes"}, footprint_past_caches(), seconds);
  }
  if (const std::optional<uint64_t> footprint = footprint_in_cache(name)) {
    return probes().bytes_per_second({"reads", "copies", "writes"}, *footprint, seconds);
  }
  return probes().flops_per_second(name, seconds);
}

Figure MeasuredCeilings::measure(const std::string& name, double seconds) {
  if (const auto failure = failures_.find(name); failure != failures_.end()) {
    throw NoCeiling(failure->second);
  }
  try {
    return run_probes(name, seconds);
  } catch (const std::runtime_error& error) {
    failures_[name] = fmt::format("cannot measure {} on {}: {}", name, device_.name, error.what());
    throw NoCeiling(failures_[name]);
  }
}

std::string MeasuredCeilings::key_for(const std::string& name) {
  reported_caches();
  const std::string way = is_host_processor_ ? fmt::format("{} threads", threads_) : target_;
  return fmt::format("{} | {} | {} | {}", device_.name, device_.driver, way, name);
}

void MeasuredCeilings::keep(const std::string& name, Figure measured, double earlier) {
  if (interrupted()) throw NoCeiling("the run was interrupted");
  measured.value = std::round(std::max(measured.value, earlier));
  figures_[name] = measured.value;
  if (!can_store_) return;
  try {
    Cache(cache_file).store(key_for(name), figure_text(measured));
  } catch (const InputError& error) {
    can_store_ = false;
    fmt::print(stderr, "warning: the ceilings of {} are not kept: {}\n", device_.name,
               error.what());
  }
}

DeviceInfo MeasuredCeilings::described() const {
  DeviceInfo device = device_;
  std::map<std::string, double> rest = figures_;
  rest.erase(unreported_cache_size);
  std::vector<CacheLevel> levels = caches_;
  levels.push_back({.name = memory_ceiling});
  levels.push_back({.name = memory_writes_ceiling});
  for (const CacheLevel& level : levels) {
    const auto entry = rest.extract(level.name);
    if (entry.empty()) continue;
    device.ceilings.push_back(
        {.name = level.name, .bytes_per_second = entry.mapped(), .working_set = level.bytes});
    if (level.name == memory_ceiling) device.bytes_per_second = entry.mapped();
  }
  for (const auto& [name, rate] : rest) {
    if (rate > 0) device.ceilings.push_back({.name = name, .flops_per_second = rate});
    if (name == f32_ceiling) device.flops_per_second = rate;
  }
  return device;
}

}  // namespace assay
