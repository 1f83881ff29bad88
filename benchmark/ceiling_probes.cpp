#include "benchmark/ceiling_probes.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "framework/support/interrupts.h"
#include "framework/support/statistics.h"
#include "framework/support/stopwatch.h"
#include "framework/support/text.h"

namespace assay {

CeilingProbes::CeilingProbes(Backend plugin, int threads)
    : plugin_(std::move(plugin)), worker_(plugin_), threads_(threads) {
  const uint64_t cores = reported_size(/*level=*/0);
  threads_ = static_cast<int>(std::clamp<uint64_t>(cores, 1, threads));
}

protocol::TimingStarted CeilingProbes::start(const Way& way, int64_t amount, int threads) {
  constexpr double timeout_seconds = 120;
  const std::vector<int64_t> tuning = {amount, static_cast<int64_t>(way.footprint)};
  const protocol::StartTiming request{
      .call = {.kernel = way.kernel, .threads = threads, .tuning = tuning}};
  return worker_.start_timing(request, /*pools=*/{}, timeout_seconds);
}

std::vector<CeilingProbes::Way> CeilingProbes::ways_to(std::string_view op,
                                                       uint64_t footprint) const {
  std::vector<Way> ways;
  for (uint32_t kernel = 0; kernel < plugin_.kernels.size(); ++kernel) {
    if (plugin_.kernels[kernel].op == op) ways.push_back({kernel, footprint});
  }
  return ways;
}

uint64_t CeilingProbes::reported_size(int level) {
  const std::vector<Way> ways = ways_to("size", /*footprint=*/0);
  if (ways.empty()) return 0;
  const uint64_t size = start(ways.front(), level, threads_).workspace_bytes;
  worker_.finish_timing(/*outputs=*/{});
  return size;
}

// The sizes add up, since a cache need not hold copies of what the nearer ones do.
std::vector<CacheLevel> CeilingProbes::reported_caches() {
  constexpr int deepest_level = 4;
  std::vector<CacheLevel> caches;
  uint64_t total = 0;
  for (int level = 1; level <= deepest_level; ++level) {
    const uint64_t bytes = reported_size(level);
    if (bytes == 0) break;
    total += bytes;
    caches.push_back({fmt::format("L{}", level), total});
  }
  return caches;
}

// Short enough to slip between other programs, and long beside the start of the threads.
double CeilingProbes::short_run_ns() const { return 1e6 + 2.5e5 * std::min(threads_, 64); }

// A ceiling is the best that the device can do, so only the quickest run counts.
void CeilingProbes::try_way(Way& way, double run_ns, int threads) {
  // A shorter run could fall wholly on the part of the memory that a cache has kept.
  const double least_amount = std::max(1e6, static_cast<double>(way.footprint) / times_past_cache);
  constexpr double most_amount = 1e14;
  const double wanted = std::clamp(way.best_rate * run_ns / 1e9, least_amount, most_amount);
  const uint64_t reported = start(way, static_cast<int64_t>(wanted), threads).workspace_bytes;
  const double amount = std::max(wanted, static_cast<double>(reported));
  for (const protocol::Sample& sample : worker_.take_samples({.count = 3})) {
    way.rates.push_back(1e9 * amount / std::max(sample.ns, 1.0));
    way.best_rate = std::max(way.best_rate, way.rates.back());
  }
  worker_.finish_timing(/*outputs=*/{});
  const bool was_too_short = way.best_rate * run_ns / 1e9 > 2 * amount && wanted < most_amount;
  if (was_too_short) try_way(way, run_ns, threads);
}

// False if the way does not suit the device. On a busy machine a thread may take longer to start
// than a small run takes, so the size of a run is first found without any.
bool CeilingProbes::calibrate(Way& way) {
  try {
    try_way(way, short_run_ns(), /*threads=*/1);
  } catch (const WorkerFault& fault) {
    if (fault.status != Status::unsupported) throw;
    return false;
  }
  way.rates.clear();
  return true;
}

// The ways take turns, so that none has only a busy moment or a clock that is still rising.
Figure CeilingProbes::best_rate(std::vector<Way> ways, double seconds) {
  std::erase_if(ways, [&](Way& way) { return !calibrate(way); });
  const Stopwatch stopwatch;
  Figure figure;
  for (int round = 0; !ways.empty() && !interrupted(); ++round) {
    const double run_ns = round % 3 == 2 ? 4 * short_run_ns() : short_run_ns();
    for (Way& way : ways) try_way(way, run_ns, threads_);

    const Way& best = *std::ranges::max_element(ways, {}, &Way::best_rate);
    const bool is_rising = best.best_rate > 1.01 * figure.value;
    figure = {.value = best.best_rate, .was_disturbed = median(best.rates) < 0.8 * best.best_rate};
    const double enough_seconds = figure.was_disturbed ? 2 * seconds : seconds;
    if (stopwatch.seconds() >= enough_seconds && !is_rising) break;
    if (figure.was_disturbed) continue;
    std::erase_if(ways, [&](const Way& way) { return way.best_rate < 0.75 * figure.value; });
  }
  return figure;
}

Figure CeilingProbes::flops_per_second(std::string_view kind, double seconds) {
  return best_rate(ways_to(kind, /*footprint=*/0), seconds);
}

Figure CeilingProbes::bytes_per_second(const Traffic& traffic, uint64_t footprint, double seconds) {
  std::vector<Way> ways;
  for (const std::string_view kind : traffic) {
    std::ranges::copy(ways_to(kind, footprint), std::back_inserter(ways));
  }
  return best_rate(ways, seconds);
}

uint64_t CeilingProbes::find_cache_bytes(uint64_t past_caches) {
  const auto reading_rate = [&](double footprint, double seconds) {
    return bytes_per_second({"reads"}, static_cast<uint64_t>(footprint), seconds).value;
  };
  const double smallest = std::max(256, 32 * threads_) << 10;
  auto footprint = static_cast<double>(past_caches);
  const double clearly_faster = 1.25 * reading_rate(footprint, /*seconds=*/0.2);
  do {
    footprint /= std::numbers::sqrt2;
  } while (footprint > smallest && !interrupted() &&
           reading_rate(footprint, /*seconds=*/0) < clearly_faster);
  return static_cast<uint64_t>(footprint);
}

}  // namespace assay
