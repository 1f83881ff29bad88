// Kernels that run on the worker's own processor and memory, and have finished when they return.
#include "framework/worker/targets/host.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "framework/support/stopwatch.h"
#include "framework/worker/counters.h"
#include "framework/worker/invocation.h"
#include "framework/worker/target_table.h"

namespace assay::worker {
namespace {

class HostBuffer : public Buffer {
 public:
  void bind(AssayTensor& tensor, std::byte* first_element) const override {
    tensor.data = first_element;
    tensor.offset = 0;
  }
  void upload(std::span<const std::byte>) const override {}
  void download(std::span<std::byte>) const override {}
  // In pieces, since one large memcpy bypasses the caches and would leave the part cold.
  void copy(std::span<std::byte> part, const Buffer&, const std::byte* origin) const override {
    constexpr size_t piece_bytes = 1 << 16;
    for (size_t at = 0; at < part.size(); at += piece_bytes) {
      std::memcpy(part.data() + at, origin + at, std::min(piece_bytes, part.size() - at));
    }
  }
  void fill(std::span<std::byte> part, uint64_t word) const override {
    const uint64_t words[] = {word, word, word, word};
    size_t at = 0;
    for (; at + sizeof words <= part.size(); at += sizeof words) {
      std::memcpy(part.data() + at, words, sizeof words);
    }
    for (; at < part.size(); at += sizeof word) std::memcpy(part.data() + at, &word, sizeof word);
  }
  bool equals(std::span<const std::byte> part, const Buffer&,
              const std::byte* origin) const override {
    return std::memcmp(part.data(), origin, part.size()) == 0;
  }
};

class HostCacheSweep : public CacheSweep {
 public:
  explicit HostCacheSweep(size_t bytes) : memory_(bytes) {}

  void run() override {
    constexpr size_t line_bytes = 64;
    const volatile std::byte* const lines = memory_.data();
    for (size_t at = 0; at < memory_.size(); at += line_bytes) {
      [[maybe_unused]] const std::byte touched = lines[at];
    }
  }
  bool is_enqueued() const override { return false; }

 private:
  std::vector<std::byte> memory_;
};

protocol::Sample time_runs(Invocation& invocation, uint32_t runs) {
  const Stopwatch stopwatch;
  for (uint32_t run = 0; run < runs; ++run) invocation.run_bare();
  const double ns = stopwatch.nanoseconds() / runs;
  return {.ns = ns, .wall_ns = ns};
}

protocol::Sample count_on_hardware(Invocation& invocation, uint32_t runs) {
  const PerfCounter cycles(&Pmu::cycles);
  const PerfCounter instructions(&Pmu::instructions);
  const uint64_t cycles_before = cycles.read();
  const uint64_t instructions_before = instructions.read();
  protocol::Sample sample = time_runs(invocation, runs);
  sample.instructions = (instructions.read() - instructions_before) / runs;
  sample.cycles = (cycles.read() - cycles_before) / runs;
  return sample;
}

protocol::Sample count_in_emulator(Invocation& invocation) {
  protocol::Sample sample;
  invocation.run_through([&](RunFunction run, void* state, const AssayCall* call) {
    return count_instructions(run, state, call, sample.instructions);
  });
  return sample;
}

class HostTarget : public Target {
 public:
  MemoryRules memory_rules() const override {
    return {.guard = Guard::unmapped, .canary_bytes = 512};
  }
  std::unique_ptr<Buffer> buffer_for(std::span<std::byte>) const override {
    return std::make_unique<HostBuffer>();
  }

  void* queue() const override { return nullptr; }
  void wait() const override {}
  void drain() const override {}

  std::unique_ptr<CacheSweep> cache_sweep(size_t bytes) const override {
    return host_cache_sweep(bytes);
  }
  protocol::Sample measure(Invocation& invocation, const SampleRequest& request) const override {
    if (request.sweep != nullptr) request.sweep->run();
    if (request.may_lead_in) invocation.run_bare();
    if (!request.count_events) return time_runs(invocation, request.runs);
    if (has_instruction_counter()) return count_in_emulator(invocation);
    return count_on_hardware(invocation, request.runs);
  }
};

std::unique_ptr<Target> open_host(uint32_t) { return std::make_unique<HostTarget>(); }

}  // namespace

std::unique_ptr<CacheSweep> host_cache_sweep(size_t bytes) {
  return std::make_unique<HostCacheSweep>(bytes);
}

TargetType host_target_type() {
  return {.id = ASSAY_TARGET_HOST, .traits = {.name = "host", .title = "host"}, .open = open_host};
}

}  // namespace assay::worker
