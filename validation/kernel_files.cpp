#include "validation/kernel_files.h"

#include <set>
#include <utility>

#include "framework/backend/call_spec.h"
#include "framework/backend/connection.h"
#include "framework/backend/plugin_tables.h"
#include "framework/backend/worker_source.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// A runner's message has this before a cause that lies in the file, and not in one case.
constexpr std::string_view bad_file_mark = "bad file: ";

std::vector<DType> dtypes_of(const Signature& signature) {
  std::vector<DType> dtypes;
  for (const TensorType& input : signature.inputs) dtypes.push_back(input.dtype);
  for (const TensorType& output : signature.outputs) dtypes.push_back(output.dtype);
  return dtypes;
}

// Only the prepare step, for which a runner needs no values. Throws WorkerFault.
void prepare(const Task& task, Connection& worker) {
  protocol::RunChecked request;
  request.call = call_spec(*task.test_case, task.kernel, task.settings->threads, task.tuning);
  request.data_sets = 0;
  request.sessions.emplace_back();
  for (protocol::TensorSpec& input : request.call.inputs) input.constant = false;
  worker.exchange(timeout_for(task.kernel_info(), task.settings->timeout_seconds), [&] {
    worker.send(request);
    worker.receive_ok();
  });
}

enum class Attempt : uint8_t { compiled, not_compiled, worker_lost };

// Any fault but the file's own is left for the run to find and record.
Attempt try_to_compile(const Task& task) {
  WorkerSource& workers = *task.backend->workers;
  std::unique_ptr<Connection> worker;
  Attempt attempt = Attempt::compiled;
  try {
    worker = workers.take();
    prepare(task, *worker);
  } catch (const WorkerFault& fault) {
    const std::string_view message = fault.what();
    if (const size_t mark = message.find(bad_file_mark); mark != message.npos) {
      refuse("{}", message.substr(mark + bad_file_mark.size()));
    }
    if (!worker || !worker->usable()) return Attempt::worker_lost;
    attempt = Attempt::not_compiled;
  }
  workers.keep(std::move(worker));
  return attempt;
}

}  // namespace

void compile_kernel_files(const Plan& plan) {
  // A file may decline a case before it is compiled, so cases are tried until one is accepted.
  std::set<std::pair<const Backend*, std::vector<DType>>> compiled;
  for (const PlannedCase& planned : plan.cases) {
    for (const TaskGroup& group : planned.groups) {
      if (group.tasks.empty() || !kind_of_plugin(group.backend->plugin).has_runner()) continue;
      const std::pair program(group.backend, dtypes_of(group.test_case->signature));
      if (compiled.contains(program)) continue;
      const Attempt attempt = try_to_compile(group.tasks.front());
      if (attempt == Attempt::worker_lost) return;
      if (attempt == Attempt::compiled) compiled.insert(program);
    }
  }
}

}  // namespace assay
