#include "benchmark/roofline.h"

#include <set>

#include "framework/support/text.h"
#include "validation/contract.h"

namespace assay {
namespace {

// A kernel's own speed never becomes a ceiling: it only has the probes run again.
Limit confirmed_limit(const Demand& demand, double kernel_ns, MeasuredCeilings& ceilings) {
  std::set<std::string> doubted;
  Limit limit = limit_of(demand, ceilings);
  while (limit.ns > kernel_ns && doubted.insert(limit.ceiling).second &&
         ceilings.measure_again(limit.ceiling)) {
    limit = limit_of(demand, ceilings);
  }
  return limit;
}

const char* likely_cause(const Limit& limit, const Task& task) {
  if (!task.kernel_info().target.uses_device) {
    return "the kernel may use more threads than --threads or do less than the op's usual work, or "
           "the machine is busy";
  }
  if (limit.is_arithmetic) {
    return "the kernel may do fewer operations than the op's usual algorithm, or the device is "
           "busy";
  }
  return "the kernel may move fewer bytes than the op usually does, or the device is busy";
}

void place_under(MeasuredCeilings& ceilings, const Task& task, Result& result) {
  // Every device is described by these two.
  ceilings.rate(memory_ceiling);
  ceilings.rate(f32_ceiling);
  Demand demand = demand_of(*task.test_case, task.settings->cold);
  const bool quantizes = task.test_case->op->contract_words.activations &&
                         contract_of(task.kernel_info()).choices.contains("activations");
  if (quantizes) demand.dtype = demand.reduced_dtype = DType::s8;
  Limit limit = confirmed_limit(demand, result.median_ns, ceilings);

  // No noise explains this, so the kernel has found a faster unit, if the device has one.
  constexpr double far_above = 1.1;
  if (limit.is_arithmetic && limit.ns > far_above * result.median_ns) {
    demand.units = Units::reduced_precision;
    const Limit wider = limit_of(demand, ceilings);
    if (wider.ceiling != limit.ceiling) {
      add_note(result, fmt::format("faster than {} allows, so the limit is {}", limit.ceiling,
                                   wider.ceiling));
      limit = confirmed_limit(demand, result.median_ns, ceilings);
    }
  }
  if (limit.ns <= 0) return;
  result.limit = limit.ceiling;
  result.roofline_share = limit.ns / result.median_ns;
  if (result.roofline_share > 1) {
    add_note(result, fmt::format("above the limit: {}", likely_cause(limit, task)));
  }
}

}  // namespace

void Rooflines::place(const Task& task, Result& result, ResultSink& sink) {
  if (source_ == CeilingSource::none || task.backend->is_emulated() || result.median_ns <= 0)
    return;
  const std::pair device(device_of(task).name, task.settings->threads);
  MeasuredCeilings& ceilings = devices_.try_emplace(device, task, options_, source_).first->second;
  const std::vector<Ceiling> known = ceilings.described().ceilings;
  try {
    place_under(ceilings, task, result);
  } catch (const NoCeiling& missing) {
    add_note(result, fmt::format("no limit: {}", missing.what()));
  }
  ceilings.rest();
  const DeviceInfo described = ceilings.described();
  if (described.ceilings != known) sink.describe(described);
}

}  // namespace assay
