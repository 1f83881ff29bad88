#include "benchmark/measurement.h"

#include "framework/support/statistics.h"
#include "validation/task_result.h"

namespace assay {

Measurement combined(const Measurement& earlier, Measurement later) {
  if (!earlier.passed()) return earlier;
  if (!later.has_figures()) return later;
  if (!earlier.has_figures()) return earlier;
  for (const auto list :
       {&Measurement::samples_ns, &Measurement::wall_samples_ns, &Measurement::load_samples_ns,
        &Measurement::store_samples_ns, &Measurement::python_samples_ns}) {
    (later.*list).insert((later.*list).begin(), (earlier.*list).begin(), (earlier.*list).end());
  }
  later.started = earlier.started;
  return later;
}

Result measured_result(const Task& task, const Case& fitted, const Measurement& measured) {
  Result result = task_result(task.with_tuning(measured.tuning), fitted, measured.verdict);
  if (!measured.has_figures()) return result;
  const Cost cost = case_cost(fitted);
  result.flops = cost.flops;
  result.bytes = cost.bytes;
  result.samples_ns = measured.samples_ns;
  result.median_ns = median(measured.samples_ns);
  result.instructions = measured.instructions;
  result.cycles = measured.cycles;
  result.workspace_bytes = measured.started.workspace_bytes;
  result.device_bytes = measured.started.device_bytes;
  if (measured.samples_ns.empty()) return result;
  result.prepare_ns = measured.started.prepare_ns;
  result.load_ns = median(measured.load_samples_ns);
  result.store_ns = median(measured.store_samples_ns);
  result.python_ns = median(measured.python_samples_ns);
  if (task.kernel_info().target.uses_device) result.wall_ns = median(measured.wall_samples_ns);
  return result;
}

}  // namespace assay
