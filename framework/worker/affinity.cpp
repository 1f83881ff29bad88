#include "framework/worker/affinity.h"

#include <sched.h>
#include <sys/utsname.h>

#include <cstdlib>

namespace assay::worker {
namespace {

constexpr pid_t this_thread = 0;

CoreSet allowed_cores() {
  cpu_set_t mask;
  const bool is_known = sched_getaffinity(this_thread, sizeof mask, &mask) == 0;
  CoreSet cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (!is_known || CPU_ISSET(core, &mask)) cores.insert(core);
  }
  return cores;
}

void confine(pid_t thread, const CoreSet& cores) {
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int core : cores) CPU_SET(core, &mask);
  sched_setaffinity(thread, sizeof mask, &mask);
}

}  // namespace

const Processor& own_processor() {
  static const Processor processor = [] {
    utsname system = {};
    uname(&system);
    return read_processor(/*root=*/"", system.machine, allowed_cores());
  }();
  return processor;
}

void Affinity::fit(size_t threads) {
  const CoreSet cores = own_processor().cores_for(threads);
  if (cores != fitted_) {
    for (const std::string& thread : names_in_folder("/proc/self/task")) {
      confine(std::atoi(thread.c_str()), cores);
    }
  }
  if (cores != fitted_ || is_pinned_) confine(this_thread, cores);
  fitted_ = cores;
  is_pinned_ = false;
}

int Affinity::pin(int wanted) {
  const CoreSet& fastest = own_processor().classes.front().cores;
  // The scheduler has put this thread where there was room.
  int core = fastest.contains(wanted) ? wanted : sched_getcpu();
  if (!fastest.contains(core)) core = *fastest.begin();
  confine(this_thread, {core});
  is_pinned_ = true;
  return core;
}

}  // namespace assay::worker
