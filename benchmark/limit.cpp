#include "benchmark/limit.h"

#include <algorithm>

#include "framework/support/text.h"

namespace assay {
namespace {

// The most of a working set that a cache can still hold from the run before. A kernel that streams
// through several times the cache finds nothing left, so the allowance tapers off.
double resident_bytes(double working_set, uint64_t cache_bytes) {
  const auto capacity = static_cast<double>(cache_bytes);
  const double tapered = (times_past_cache * capacity - working_set) / 2;
  return std::clamp(tapered, 0.0, std::min(capacity, working_set));
}

Limit cold_memory_limit(const Demand& demand, Ceilings& ceilings) {
  const std::vector<CacheLevel> caches = ceilings.caches();
  const uint64_t cache_bytes = caches.empty() ? 0 : caches.back().bytes;
  // What is written need not have left the cache when the run ends.
  const double kept = std::min(demand.written_bytes, resident_bytes(demand.bytes, cache_bytes));
  return {1e9 * (demand.bytes - kept) / ceilings.rate(memory_ceiling), memory_ceiling};
}

// Each level must supply whatever the nearer ones cannot hold, and the slowest to do so decides.
Limit warm_memory_limit(const Demand& demand, Ceilings& ceilings) {
  std::vector<CacheLevel> levels = ceilings.caches();
  levels.push_back({.name = memory_ceiling});
  Limit slowest;
  double rate = 0;
  for (size_t level = levels.size(); level-- > 0;) {
    const double nearer = level == 0 ? 0 : resident_bytes(demand.bytes, levels[level - 1].bytes);
    const double supplied = demand.bytes - nearer;
    if (supplied == 0) continue;
    // All that comes from further away passes through this level.
    rate = std::max(rate, ceilings.rate(levels[level].name));
    const double ns = 1e9 * supplied / rate;
    if (ns > slowest.ns) slowest = {ns, levels[level].name};
    if (nearer == 0) break;  // the nearer levels carry no more, and are faster
  }
  return slowest;
}

std::string arithmetic_of(DType dtype) {
  if (float_dtypes.contains(dtype)) return std::string(name_of(dtype));
  if (!is_float(dtype) && info_of(dtype).bytes_for(2) == 2) return "int8";
  throw NoCeiling(fmt::format("assay has no probe for arithmetic in {}", name_of(dtype)));
}

// Any kernel may widen its operands to f32.
std::vector<std::string> ceilings_within_reach(const Demand& demand) {
  const std::string own = arithmetic_of(demand.dtype);
  std::vector<std::string> names = {f32_ceiling, own};
  if (demand.units >= Units::matrix) names.push_back(own + " matrix");
  if (demand.units >= Units::reduced_precision && own == f32_ceiling) {
    names.emplace_back("tf32 matrix");
  }
  return names;
}

Limit arithmetic_limit(const Demand& demand, Ceilings& ceilings) {
  const std::vector<std::string> names = ceilings_within_reach(demand);
  const std::string& fastest =
      *std::ranges::max_element(names, {}, [&](const auto& name) { return ceilings.rate(name); });
  return {
      .ns = 1e9 * demand.flops / ceilings.rate(fastest), .ceiling = fastest, .is_arithmetic = true};
}

}  // namespace

Demand demand_of(const Case& test_case, bool cold) {
  const Cost cost = case_cost(test_case);
  double output_bytes = 0;
  for (const TensorType& output : test_case.signature.outputs) {
    output_bytes += static_cast<double>(output.byte_size());
  }
  return {.dtype = case_dtype(test_case),
          .units = cost.suits_matrix_units ? Units::matrix : Units::vector,
          .flops = cost.flops - cost.avoidable_flops,
          .bytes = cost.bytes,
          .written_bytes = std::min(output_bytes, cost.bytes),
          .cold = cold};
}

Limit limit_of(const Demand& demand, Ceilings& ceilings) {
  const Limit memory =
      demand.cold ? cold_memory_limit(demand, ceilings) : warm_memory_limit(demand, ceilings);
  // Faster arithmetic than f32's cannot matter then, measurable or not.
  const double f32_ns = 1e9 * demand.flops / ceilings.rate(f32_ceiling);
  if (f32_ns <= memory.ns) return memory;
  const Limit arithmetic = arithmetic_limit(demand, ceilings);
  return arithmetic.ns > memory.ns ? arithmetic : memory;
}

}  // namespace assay
