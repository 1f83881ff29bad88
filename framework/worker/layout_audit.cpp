#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "framework/support/stopwatch.h"
#include "framework/worker/output_copy.h"
#include "framework/worker/stop.h"
#include "framework/worker/timing_audits.h"

namespace assay::worker {
namespace {

using Bytes = std::span<const std::byte>;

std::string_view block_at(Bytes bytes, size_t block, size_t block_bytes) {
  return {reinterpret_cast<const char*>(bytes.data()) + block * block_bytes, block_bytes};
}

// One output, three times over.
struct Versions {
  Bytes before;       // of a run on other inputs
  Bytes without_run;  // of load and store alone
  Bytes with_run;
};

// A kernel that works in place gets some elements right by copying its input, as relu's positive
// ones, or by clearing its output. Any other right value was computed.
size_t count_computed(std::unordered_map<std::string_view, size_t> right_values, size_t block_bytes,
                      std::span<const Bytes> inputs) {
  right_values.erase(std::string(block_bytes, '\0'));
  for (const Bytes input : inputs) {
    for (size_t block = 0; block < input.size() / block_bytes && !right_values.empty(); ++block) {
      right_values.erase(block_at(input, block, block_bytes));
    }
  }
  size_t count = 0;
  for (const auto& [value, occurrences] : right_values) count += occurrences;
  return count;
}

// As when the op has nothing to do to these values. A pool is a ring, so any start will do.
bool is_a_copy(Bytes output, std::span<const Bytes> pools, std::span<const uint64_t> offsets) {
  for (size_t input = 0; input < pools.size(); ++input) {
    if (pools[input].size() != output.size()) continue;
    const Bytes head = pools[input].subspan(offsets[input]);
    const Bytes tail = pools[input].first(offsets[input]);
    if (std::ranges::equal(output.first(head.size()), head) &&
        std::ranges::equal(output.last(tail.size()), tail)) {
      return true;
    }
  }
  return false;
}

// Only elements that the new inputs changed can tell, since the others are right if left alone.
void require_dependence(const Versions& output, const Layout& layout, const TimedTensors& tensors) {
  constexpr size_t most_looked_at = 4096;
  constexpr size_t beyond_luck = 32;  // elements
  constexpr size_t beyond_luck_bytes = 4;
  const size_t block_bytes = layout.spec().block_bytes;
  const size_t blocks = layout.extent() / block_bytes;
  const size_t stride = blocks / most_looked_at | 1;
  size_t changed = 0;
  size_t right = 0;
  std::unordered_map<std::string_view, size_t> right_values;
  for (size_t block = 0; block < blocks; block += stride) {
    const std::string_view value = block_at(output.with_run, block, block_bytes);
    if (block_at(output.before, block, block_bytes) == value) continue;
    ++changed;
    if (block_at(output.without_run, block, block_bytes) != value) continue;
    ++right;
    ++right_values[value];
  }
  const auto is_much = [&](size_t count) { return 4 * count >= changed; };
  if (right == 0 || !is_much(right)) return;

  const std::vector<Bytes> pools = tensors.pools();
  const bool all_is_right = right == changed && changed >= beyond_luck;
  if (all_is_right && !is_a_copy(output.without_run, pools, tensors.offsets())) {
    fail(layout.spec().name +
         " does not depend on run: load and store, which are not timed, give it alone");
  }
  const size_t computed = count_computed(std::move(right_values), block_bytes, pools);
  if (is_much(computed) && computed * block_bytes >= beyond_luck_bytes) {
    fail(std::to_string(100 * right / changed) + "% of " + layout.spec().name +
         " does not depend on run: load and store, which are not timed, compute it alone");
  }
}

// The time of a store that follows no run, or nothing if the kernel refuses to make one.
std::optional<double> store_without_run(Invocation& invocation, TimedTensors& tensors) {
  tensors.stage_new_inputs(invocation);
  invocation.timed_load();
  try {
    return invocation.timed_store();
  } catch (const Stop& stop) {
    if (stop.completion.needs_replacing) throw;
    return {};
  }
}

struct StepTimes {
  double run_ns;
  double store_ns;
};

StepTimes store_after_run(Invocation& invocation, TimedTensors& tensors) {
  tensors.stage_again(invocation);
  invocation.timed_load();
  const Stopwatch stopwatch;
  invocation.run();
  invocation.wait();
  const double run_ns = stopwatch.nanoseconds();
  return {run_ns, invocation.timed_store()};
}

// A copy takes as long whether or not a run came before it, but for the caches. A store may also
// leave its copy out when there was no run.
bool store_finishes_run(StepTimes times, double idle_store_ns, const TimedTensors& tensors) {
  constexpr double cache_ratio = 4;
  constexpr double slow_copy_ns_per_byte = 0.5;
  double copy_ns = 1000;
  for (const Layout& layout : tensors.output_layouts()) {
    copy_ns += slow_copy_ns_per_byte * static_cast<double>(layout.extent());
  }
  return times.store_ns > cache_ratio * idle_store_ns + copy_ns + times.run_ns;
}

}  // namespace

void audit_own_layout(Invocation& invocation, TimedTensors& tensors) {
  OutputCopy before(tensors);
  OutputCopy without_run(tensors);
  OutputCopy with_run(tensors);
  before.take();
  std::optional<double> idle_store_ns = store_without_run(invocation, tensors);
  if (!idle_store_ns) return;
  without_run.take();
  StepTimes times = store_after_run(invocation, tensors);
  with_run.take();
  for (size_t output = 0; output < before.count(); ++output) {
    require_dependence({before.bytes(output), without_run.bytes(output), with_run.bytes(output)},
                       tensors.output_layouts()[output], tensors);
  }

  Tally tally;
  while (idle_store_ns) {
    tally.add(store_finishes_run(times, *idle_store_ns, tensors));
    if (tally.has_passed()) return;
    if (tally.has_failed()) {
      fail("store, which is not timed, finishes the work of run: it takes " +
           time_text(times.store_ns) + " after a run of " + time_text(times.run_ns) + ", but " +
           time_text(*idle_store_ns) + " after none");
    }
    idle_store_ns = store_without_run(invocation, tensors);
    times = store_after_run(invocation, tensors);
  }
}

}  // namespace assay::worker
