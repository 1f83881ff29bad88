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

// Some memory is written faster than it is read, which helps only a case that mostly writes.
std::string main_memory_ceiling(const Demand& demand, Ceilings& ceilings) {
  const bool mostly_writes = demand.written_bytes > 0.52 * demand.bytes;
  if (!mostly_writes) return memory_ceiling;
  const bool writes_faster = ceilings.rate(memory_writes_ceiling) > ceilings.rate(memory_ceiling);
  return writes_faster ? memory_writes_ceiling : memory_ceiling;
}

Limit cold_memory_limit(const Demand& demand, Ceilings& ceilings) {
  const std::vector<CacheLevel> caches = ceilings.caches();
  const uint64_t cache_bytes = caches.empty() ? 0 : caches.back().bytes;
  // What is written need not have left the cache when the run ends.
  const double kept = std::min(demand.written_bytes, resident_bytes(demand.bytes, cache_bytes));
  const std::string ceiling = main_memory_ceiling(demand, ceilings);
  return {1e9 * (demand.bytes - kept) / ceilings.rate(ceiling), ceiling};
}

// Each level must supply whatever the nearer ones cannot hold, and the slowest to do so decides.
Limit warm_memory_limit(const Demand& demand, Ceilings& ceilings) {
  const std::vector<CacheLevel> caches = ceilings.caches();
  Limit slowest;
  double rate = 0;
  for (size_t level = caches.size() + 1; level-- > 0;) {
    const double nearer = level == 0 ? 0 : resident_bytes(demand.bytes, caches[level - 1].bytes);
    const double supplied = demand.bytes - nearer;
    if (supplied == 0) continue;
    const bool is_cache = level < caches.size();
    const std::string name = is_cache ? caches[level].name : main_memory_ceiling(demand, ceilings);
    // All that comes from further away passes through this level.
    rate = std::max(rate, ceilings.rate(name));
    const double ns = 1e9 * supplied / rate;
    if (ns > slowest.ns) slowest = {ns, name};
    if (nearer == 0) break;  // the nearer levels carry no more, and are faster
  }
  return slowest;
}

std::string arithmetic_of(DType dtype) {
  if (float_dtypes.contains(dtype)) return std::string(name_of(dtype));
  if (!is_float(dtype) && info_of(dtype).bytes_for(2) == 2) return "int8";
  throw NoCeiling(fmt::format("assay has no probe for arithmetic in {}", name_of(dtype)));
}

std::string fastest_within_reach(const Demand& demand, Ceilings& ceilings) {
  const bool is_reduced = demand.units >= Units::reduced_precision;
  const std::string own = arithmetic_of(is_reduced ? demand.reduced_dtype : demand.dtype);
  const std::string matrix = own + " matrix";
  const std::string tf32 = "tf32 matrix";
  const bool may_use_tf32 = is_reduced && own == f32_ceiling;
  if (may_use_tf32 && ceilings.rate(tf32) > 0) return tf32;
  if (demand.units >= Units::matrix && ceilings.rate(matrix) > 0) return matrix;
  // Any kernel may widen its operands to f32.
  return ceilings.rate(own) > ceilings.rate(f32_ceiling) ? own : f32_ceiling;
}

Limit arithmetic_limit(const Demand& demand, Ceilings& ceilings) {
  const std::string fastest = fastest_within_reach(demand, ceilings);
  return {
      .ns = 1e9 * demand.flops / ceilings.rate(fastest), .ceiling = fastest, .is_arithmetic = true};
}

// Coded weights count as int8, and 8-bit floats as f16.
DType narrowest_operand(const Case& test_case) {
  const DType own = case_dtype(test_case);
  const std::vector<TensorType>& inputs = test_case.signature.inputs;
  if (inputs.size() < 2 || !has_other_dtype(test_case, 1)) return own;
  const DType other = inputs[1].dtype;
  if (!is_float(other)) return DType::s8;
  if (storage_float_dtypes.contains(other)) return DType::f16;
  return own == DType::f32 ? other : own;
}

}  // namespace

Demand demand_of(const Case& test_case, bool cold) {
  const Cost cost = case_cost(test_case);
  double output_bytes = 0;
  for (const TensorType& output : test_case.signature.outputs) {
    output_bytes += static_cast<double>(output.byte_size());
  }
  return {.dtype = case_dtype(test_case),
          .reduced_dtype = narrowest_operand(test_case),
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
