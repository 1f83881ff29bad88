#include "framework/worker/counters.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>

#include "framework/protocol/instruction_counter.h"
#include "framework/worker/affinity.h"
#include "framework/worker/stop.h"

// In assembly, so that its length is known: a landing pad, the result, and the return.
extern "C" __attribute__((visibility("hidden"))) AssayStatus assay_idle_run(void*,
                                                                            const AssayCall*);
#if defined(__aarch64__)
asm(".pushsection .text\n.p2align 2\nassay_idle_run: hint 34\nmov w0, 0\nret\n.popsection");
#elif defined(__x86_64__)
asm(".pushsection .text\nassay_idle_run: endbr64\nxor %eax, %eax\nret\n.popsection");
#else
AssayStatus assay_idle_run(void*, const AssayCall*) { return ASSAY_OK; }
#endif

namespace assay::worker {
namespace {

constexpr uint64_t idle_run_instructions = 3;

// One copy of this code serves the kernel and the idle run, so that its own share cancels exactly.
AssayStatus bracket(RunFunction run, void* state, const AssayCall* call, uint64_t& count) {
  static const std::array<int, 2> pipe = [] {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) fail("cannot open the counter's pipe");
    return ends;
  }();
  const long descriptor = pipe[1];
  syscall(ASSAY_COUNTER_SYSCALL, descriptor);
  const AssayStatus status = run(state, call);
  syscall(ASSAY_COUNTER_SYSCALL, descriptor);
  uint64_t readings[2];
  if (read(pipe[0], readings, sizeof readings) != sizeof readings) {
    crash("QEMU's instruction counter does not answer");
  }
  count = readings[1] - readings[0];
  return status;
}

int open_event(PerfEvent event, pid_t thread) {
  perf_event_attr attributes = {};
  attributes.size = sizeof attributes;
  attributes.type = event.type;
  attributes.config = event.config;
  attributes.inherit = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  constexpr int any_core = -1;
  constexpr int no_group = -1;
  return static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, thread, any_core, no_group, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

bool has_instruction_counter() {
  static const bool present = std::getenv("ASSAY_INSTRUCTION_COUNTER") != nullptr;
  return present;
}

AssayStatus count_instructions(RunFunction run, void* state, const AssayCall* call,
                               uint64_t& count) {
  decltype(&bracket) volatile never_inlined = bracket;
  uint64_t overhead = 0;
  never_inlined(assay_idle_run, nullptr, nullptr, overhead);
  const AssayStatus status = never_inlined(run, state, call, count);
  count -= overhead - idle_run_instructions;
  return status;
}

// A count that left out a class of cores would be wrong, so it is all of them or none.
PerfCounter::PerfCounter(PerfEvent Pmu::* event) {
  const std::vector<std::string> threads = names_in_folder("/proc/self/task");
  for (const Pmu& pmu : own_processor().pmus) {
    const size_t opened_before = descriptors_.size();
    for (const std::string& thread : threads) {
      const int descriptor = open_event(pmu.*event, std::atoi(thread.c_str()));
      if (descriptor >= 0) descriptors_.push_back(descriptor);
    }
    if (descriptors_.size() == opened_before) is_whole_ = false;
  }
}

PerfCounter::~PerfCounter() {
  for (const int descriptor : descriptors_) close(descriptor);
}

uint64_t PerfCounter::read() const {
  if (!is_whole_) return 0;
  uint64_t total = 0;
  for (const int descriptor : descriptors_) {
    uint64_t count = 0;
    if (::read(descriptor, &count, sizeof count) == sizeof count) total += count;
  }
  return total;
}

}  // namespace assay::worker
