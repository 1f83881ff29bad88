// Runs a plugin of ceilings/. Each of its kernels is one way to reach the ceiling that is its op,
// which for every level of memory is a kind of traffic: "reads", "copies" or "writes".
//
// tuning[0] is the bytes or operations of a run, and tuning[1] the size of the memory that runs go
// round. A probe that must do more than it is asked reports how much as its workspace. It declines
// a device that lacks its unit, and fails on one that may have a unit which it cannot measure.
// The op "size" only reports a number in that way: of cores, or of bytes in cache level tuning[0].
#pragma once

#include <string_view>
#include <vector>

#include "benchmark/limit.h"
#include "framework/backend/worker_client.h"

namespace assay {

struct Figure {
  double value = 0;
  bool was_disturbed = false;  // most runs were far slower than the best, as on a busy machine
};

using Traffic = std::vector<std::string_view>;  // the kinds to try

// Any call may throw WorkerFault.
class CeilingProbes {
 public:
  // Uses no more threads than there are cores.
  CeilingProbes(Backend plugin, int threads);

  int threads() const { return threads_; }
  // Empty where the system does not say, as for every GPU.
  std::vector<CacheLevel> reported_caches();

  // Each of these tries for at least so many seconds, and gives the best that it saw.
  // 0 if the device does not have that kind of arithmetic.
  Figure flops_per_second(std::string_view kind, double seconds);
  Figure bytes_per_second(const Traffic& traffic, uint64_t footprint, double seconds);

  // The largest footprint that is read clearly faster than one that is past every cache.
  uint64_t find_cache_bytes(uint64_t past_caches);

 private:
  struct Way {
    uint32_t kernel;
    uint64_t footprint;
    double best_rate = 0;
    std::vector<double> rates = {};
  };

  protocol::TimingStarted start(const Way& way, int64_t amount, int threads);
  std::vector<Way> ways_to(std::string_view op, uint64_t footprint) const;
  uint64_t reported_size(int level);
  void try_way(Way& way, double run_ns, int threads);
  bool calibrate(Way& way);
  Figure best_rate(std::vector<Way> ways, double seconds);
  double short_run_ns() const;

  Backend plugin_;
  WorkerClient worker_;
  int threads_;
};

}  // namespace assay
