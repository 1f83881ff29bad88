#include "framework/worker/tracing/callbacks.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>
#include <type_traits>
#include <vector>

#include "framework/worker/tracing/address_table.h"

namespace assay::worker {
namespace {

enum class Operands : uint8_t { integers, integer_and_constant, floats, doubles, switched };

struct Sample {
  std::atomic<uint64_t> rank = 0;  // 0: none yet
  int64_t left = 0;
  int64_t right = 0;
};

// Pairs of operands are hashed into buckets, and each bucket keeps the pair with the highest hash.
// So a hot loop seldom writes, and the order in which threads come makes no difference.
struct ComparisonSite {
  static constexpr int bucket_bits = 3;
  std::array<Sample, 1 << bucket_bits> samples = {};
  Operands operands = Operands::integers;
  const uint64_t* cases = nullptr;  // of a switch: their count, their width in bits, then each
};

struct Reached {};

constinit std::atomic<bool> recording = false;
constinit AddressTable<Reached, 17> blocks;
constinit AddressTable<ComparisonSite, 15> comparison_sites;
constinit std::mutex mutex;  // for samples and counters
// A byte for each block, which the library's own code sets. It may register them before main.
constinit std::vector<std::span<uint8_t>>* counters = nullptr;

void add_counters(uint8_t* start, uint8_t* end) {
  const std::lock_guard lock(mutex);
  if (counters == nullptr) counters = new std::vector<std::span<uint8_t>>;
  counters->emplace_back(start, end);
}

void record_block(void* address) {
  if (!recording.load(std::memory_order_relaxed)) return;
  blocks.find_or_add(reinterpret_cast<uintptr_t>(address));
}

[[gnu::always_inline]] inline void record_pair(void* address, Operands operands, int64_t left,
                                               int64_t right, const uint64_t* cases = nullptr) {
  if (!recording.load(std::memory_order_relaxed)) return;
  ComparisonSite* const site = comparison_sites.find_or_add(reinterpret_cast<uintptr_t>(address));
  if (site == nullptr) return;
  const uint64_t mixed = static_cast<uint64_t>(left) * 0xbf58476d1ce4e5b9U + right;
  const uint64_t rank = ((mixed ^ (mixed >> 31)) * 0x94d049bb133111ebU) | 1;
  Sample& sample = site->samples[rank >> (64 - ComparisonSite::bucket_bits)];
  if (rank <= sample.rank.load(std::memory_order_relaxed)) return;

  const std::lock_guard lock(mutex);
  if (rank <= sample.rank) return;
  sample.rank = rank;
  sample.left = left;
  sample.right = right;
  site->operands = operands;
  site->cases = cases;
}

// Addresses differ from one worker to the next, and no size is so large.
bool may_be_address(int64_t value) { return value >= int64_t{1} << 32; }

// The callbacks do not say whether operands have a sign. Narrow ones are taken both ways.
template <typename Unsigned>
[[gnu::always_inline]] inline void record_integers(void* address, Operands operands, Unsigned left,
                                                   Unsigned right) {
  const int64_t signed_left = static_cast<std::make_signed_t<Unsigned>>(left);
  const int64_t signed_right = static_cast<std::make_signed_t<Unsigned>>(right);
  if (may_be_address(signed_left) || may_be_address(signed_right)) return;
  record_pair(address, operands, signed_left, signed_right);
  if constexpr (sizeof(Unsigned) < sizeof(int32_t)) {
    if (signed_left < 0 || signed_right < 0) record_pair(address, operands, left, right);
  }
}

double as_number(int64_t bits, Operands operands) {
  if (operands == Operands::floats) return std::bit_cast<float>(static_cast<int32_t>(bits));
  if (operands == Operands::doubles) return std::bit_cast<double>(bits);
  return static_cast<double>(bits);
}

// A switch compares its value with each of its cases.
void add_cases(protocol::Comparison comparison, int64_t value, const uint64_t* cases,
               std::vector<protocol::Comparison>& into) {
  constexpr uint64_t most_cases = 256;
  const auto extended = [&](uint64_t bits) -> double {
    if (cases[1] == 32) return static_cast<int32_t>(bits);
    return static_cast<double>(static_cast<int64_t>(bits));
  };
  comparison.left = extended(value);
  for (const uint64_t label : std::span(cases + 2, std::min(cases[0], most_cases))) {
    comparison.right = extended(label);
    into.push_back(comparison);
  }
}

void take_samples(uintptr_t address, ComparisonSite& site,
                  std::vector<protocol::Comparison>& into) {
  constexpr int most_of_a_few = 4;
  const auto is_taken = [](const Sample& sample) { return sample.rank != 0; };
  const bool has_many = std::ranges::count_if(site.samples, is_taken) > most_of_a_few;
  const bool is_real = site.operands == Operands::floats || site.operands == Operands::doubles;
  for (Sample& sample : site.samples) {
    if (sample.rank.exchange(0) == 0) continue;
    const protocol::Comparison comparison{
        .site = address,
        .left = as_number(sample.left, site.operands),
        .right = as_number(sample.right, site.operands),
        .right_is_constant = !is_real && site.operands != Operands::integers,
        .is_real = is_real,
        .is_one_of_many = has_many};
    if (site.operands == Operands::switched) {
      add_cases(comparison, sample.left, site.cases, into);
    } else if (std::isfinite(comparison.left) && std::isfinite(comparison.right)) {
      into.push_back(comparison);
    }
  }
}

}  // namespace

void start_recording() {
  const std::lock_guard lock(mutex);
  if (counters != nullptr) {
    for (const std::span<uint8_t> library : *counters) std::ranges::fill(library, 0);
  }
  recording = true;
}

protocol::Trace finish_recording() {
  recording = false;
  protocol::Trace trace;
  const std::lock_guard lock(mutex);
  blocks.drain([&](uintptr_t address, Reached) { trace.blocks.push_back(address); });
  comparison_sites.drain([&](uintptr_t address, ComparisonSite& site) {
    take_samples(address, site, trace.comparisons);
  });
  if (counters == nullptr) return trace;
  for (const std::span<uint8_t> library : *counters) {
    for (const uint8_t& counter : library) {
      if (counter != 0) trace.blocks.push_back(reinterpret_cast<uintptr_t>(&counter));
    }
  }
  return trace;
}

#define CALLER __builtin_return_address(0)

extern "C" {

void __sanitizer_cov_trace_pc() { record_block(CALLER); }
void __sanitizer_cov_trace_pc_guard(uint32_t*) { record_block(CALLER); }
void __sanitizer_cov_trace_pc_guard_init(uint32_t* start, uint32_t* end) {
  std::fill(start, end, 1);
}
void __sanitizer_cov_8bit_counters_init(uint8_t* start, uint8_t* end) { add_counters(start, end); }
void __sanitizer_cov_bool_flag_init(uint8_t* start, uint8_t* end) { add_counters(start, end); }

void __sanitizer_cov_trace_cmp1(uint8_t left, uint8_t right) {
  record_integers(CALLER, Operands::integers, left, right);
}
void __sanitizer_cov_trace_cmp2(uint16_t left, uint16_t right) {
  record_integers(CALLER, Operands::integers, left, right);
}
void __sanitizer_cov_trace_cmp4(uint32_t left, uint32_t right) {
  record_integers(CALLER, Operands::integers, left, right);
}
void __sanitizer_cov_trace_cmp8(uint64_t left, uint64_t right) {
  record_integers(CALLER, Operands::integers, left, right);
}
void __sanitizer_cov_trace_const_cmp1(uint8_t constant, uint8_t value) {
  record_integers(CALLER, Operands::integer_and_constant, value, constant);
}
void __sanitizer_cov_trace_const_cmp2(uint16_t constant, uint16_t value) {
  record_integers(CALLER, Operands::integer_and_constant, value, constant);
}
void __sanitizer_cov_trace_const_cmp4(uint32_t constant, uint32_t value) {
  record_integers(CALLER, Operands::integer_and_constant, value, constant);
}
void __sanitizer_cov_trace_const_cmp8(uint64_t constant, uint64_t value) {
  record_integers(CALLER, Operands::integer_and_constant, value, constant);
}
void __sanitizer_cov_trace_cmpf(float left, float right) {
  record_pair(CALLER, Operands::floats, std::bit_cast<int32_t>(left),
              std::bit_cast<int32_t>(right));
}
void __sanitizer_cov_trace_cmpd(double left, double right) {
  record_pair(CALLER, Operands::doubles, std::bit_cast<int64_t>(left),
              std::bit_cast<int64_t>(right));
}
void __sanitizer_cov_trace_switch(uint64_t value, const uint64_t* cases) {
  record_pair(CALLER, Operands::switched, static_cast<int64_t>(value), 0, cases);
}
// A divisor is worth trying as 0.
void __sanitizer_cov_trace_div4(uint32_t divisor) {
  record_integers(CALLER, Operands::integer_and_constant, divisor, uint32_t{0});
}
void __sanitizer_cov_trace_div8(uint64_t divisor) {
  record_integers(CALLER, Operands::integer_and_constant, divisor, uint64_t{0});
}

// These tell nothing that guides, but a plugin must load whatever it was built with.
thread_local uintptr_t __sancov_lowest_stack = 0;
void __sanitizer_cov_pcs_init(const uintptr_t*, const uintptr_t*) {}
void __sanitizer_cov_cfs_init(const uintptr_t*, const uintptr_t*) {}
void __sanitizer_cov_trace_pc_indir(uintptr_t) {}
void __sanitizer_cov_trace_gep(uintptr_t) {}
void __sanitizer_cov_stack_depth() {}
void __sanitizer_cov_load1(void*) {}
void __sanitizer_cov_load2(void*) {}
void __sanitizer_cov_load4(void*) {}
void __sanitizer_cov_load8(void*) {}
void __sanitizer_cov_load16(void*) {}
void __sanitizer_cov_store1(void*) {}
void __sanitizer_cov_store2(void*) {}
void __sanitizer_cov_store4(void*) {}
void __sanitizer_cov_store8(void*) {}
void __sanitizer_cov_store16(void*) {}

}  // extern "C"

}  // namespace assay::worker
