#include "framework/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <memory>
#include <semaphore>
#include <system_error>
#include <vector>

namespace assay {
namespace {

size_t allowed_cores() {
  cpu_set_t allowed;
  return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

std::counting_semaphore<>& spare_cores() {
  static std::counting_semaphore<> cores(static_cast<ptrdiff_t>(most_threads()) - 1);
  return cores;
}

}  // namespace

size_t most_threads() {
  static const size_t cores = allowed_cores();
  return cores;
}

void parallel_for(int64_t count, size_t threads, const std::function<void(int64_t, size_t)>& body) {
  std::atomic<int64_t> next = 0;
  const auto take_turns = [&](size_t thread) {
    try {
      for (int64_t number = next++; number < count; number = next++) body(number, thread);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const auto help = [&](size_t thread) {
    const auto give_back = [](std::counting_semaphore<>* cores) { cores->release(); };
    const std::unique_ptr<std::counting_semaphore<>, decltype(give_back)> core(&spare_cores());
    take_turns(thread);
  };

  const size_t wanted = std::min(threads, static_cast<size_t>(count));
  std::vector<std::future<void>> helpers;
  for (size_t thread = 1; thread < wanted && spare_cores().try_acquire(); ++thread) {
    try {
      helpers.push_back(std::async(std::launch::async, help, thread));
    } catch (const std::system_error&) {
      spare_cores().release();
      break;  // the threads that did start do the work
    }
  }
  take_turns(0);
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace assay
