#include "framework/worker/tracing/line_counts.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <string_view>

#include "framework/worker/private_code.h"
#include "framework/worker/stop.h"
#include "framework/worker/tracing/segments.h"

namespace assay::worker {
namespace {

using Destructor = void (*)();

struct CopiedData {
  std::span<char> live;
  char* copy;
};

struct Guard {
  std::vector<Destructor> writers;
  std::vector<CopiedData> data;
  std::atomic<bool>* worker_writes;
};

// A signal handler can reach nothing but globals. It outlives every destructor.
std::atomic<const Guard*> guard = nullptr;

void* shared_memory(size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) fail("there is no room for a copy of its counts for gcov");
  return memory;
}

std::span<const Destructor> destructors_of(const dl_phdr_info& library) {
  const Destructor* first = nullptr;
  size_t bytes = 0;
  for (const std::span<char> segment : segments_of(library, PT_DYNAMIC)) {
    for (auto* entry = reinterpret_cast<const ElfW(Dyn)*>(segment.data()); entry->d_tag != DT_NULL;
         ++entry) {
      const uintptr_t address = library.dlpi_addr + entry->d_un.d_ptr;
      if (entry->d_tag == DT_FINI_ARRAY) first = reinterpret_cast<const Destructor*>(address);
      if (entry->d_tag == DT_FINI_ARRAYSZ) bytes = entry->d_un.d_val;
    }
  }
  return {first, bytes / sizeof(Destructor)};
}

// GCC exports no function that writes the counts. But it and Clang do that in a destructor of a
// priority that is reserved for them, which the linker puts first. Null if there are no counts.
Destructor writer_of(const dl_phdr_info& library) {
  const std::span<const Destructor> destructors = destructors_of(library);
  // Every library has one, for its static objects.
  if (destructors.size() < 2) return nullptr;
  constexpr std::string_view read_by_writer = "GCOV_PREFIX_STRIP";
  for (const std::span<char> segment : segments_of(library, PT_LOAD, PF_R)) {
    if (memmem(segment.data(), segment.size(), read_by_writer.data(), read_by_writer.size())) {
      return destructors.front();
    }
  }
  return nullptr;
}

// Less what the loader has made read-only.
std::vector<std::span<char>> writable_data(const dl_phdr_info& library) {
  std::vector<std::span<char>> segments = segments_of(library, PT_LOAD, PF_W);
  for (const std::span<char> fixed : segments_of(library, PT_GNU_RELRO)) {
    for (std::span<char>& segment : segments) {
      if (segment.data() != fixed.data()) continue;
      segment = segment.subspan(std::min(fixed.size(), segment.size()));
    }
  }
  std::erase_if(segments, [](std::span<char> segment) { return segment.empty(); });
  return segments;
}

// `lifeline` is a pipe that only the worker holds open. assay waits for the standard error to
// close.
[[noreturn]] void outlive_worker(const Guard& counts, int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  dup2(lifeline, STDIN_FILENO);
  constexpr int most_descriptors = 1024;
  for (int descriptor = STDERR_FILENO + 1; descriptor < most_descriptors; ++descriptor) {
    close(descriptor);
  }
  char nothing = 0;
  if (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1)) == 0 && !*counts.worker_writes) {
    for (const auto& [live, copy] : counts.data) std::memcpy(live.data(), copy, live.size());
    for (const Destructor write_counts : counts.writers) write_counts();
  }
  _exit(0);
}

}  // namespace

void guard_line_counts() {
  Guard counts{};
  const std::vector<dl_phdr_info> libraries = loaded_libraries();
  // The first is the worker itself.
  for (const dl_phdr_info& library : std::span(libraries).subspan(1)) {
    const Destructor writer = writer_of(library);
    if (writer == nullptr) continue;
    counts.writers.push_back(writer);
    for (const std::span<char> live : writable_data(library)) {
      counts.data.push_back({live, static_cast<char*>(shared_memory(live.size()))});
    }
  }
  if (counts.writers.empty()) return;
  counts.worker_writes = new (shared_memory(sizeof(std::atomic<bool>))) std::atomic<bool>(false);
  guard = new Guard(std::move(counts));
  save_line_counts();

  int lifeline[2];
  const pid_t id = pipe2(lifeline, O_CLOEXEC) == 0 ? fork() : -1;
  if (id < 0) fail(std::string("cannot guard its counts for gcov: ") + std::strerror(errno));
  if (id == 0) outlive_worker(*guard, lifeline[0]);
  setpgid(id, id);  // the worker's group is killed with it
  close(lifeline[0]);
  std::atexit([] { *guard.load()->worker_writes = true; });
}

bool has_line_counts() { return guard != nullptr; }

void save_line_counts() {
  if (!has_line_counts()) return;
  for (const auto& [live, copy] : guard.load()->data) std::memcpy(copy, live.data(), live.size());
}

void rescue_line_counts(int signal) {
  if (!has_line_counts()) return;
  // gcov allows for a call that does not return.
  if (signal == SIGABRT) save_line_counts();
  *guard.load()->worker_writes = false;
}

bool is_writing_line_counts() { return has_line_counts() && *guard.load()->worker_writes; }

}  // namespace assay::worker
