#include "framework/backend/worker_client.h"

#include "framework/backend/call_spec.h"
#include "framework/backend/worker_source.h"
#include "framework/support/text.h"

namespace assay {
namespace {

void send_job(Connection& worker, const Job& job) {
  const protocol::Job request{call_spec(*job.test_case, job.kernel, job.threads, job.tuning),
                              static_cast<uint32_t>(job.data_sets.size()), job.sessions};
  worker.send(request);
  for (size_t set = 0; set < job.data_sets.size(); ++set) {
    for (size_t input = 0; input < request.call.inputs.size(); ++input) {
      if (set > 0 && request.call.inputs[input].constant) continue;
      worker.send_data(job.data_sets[set][input].bytes());
    }
  }
}

void receive_outputs(Connection& worker, const Job& job, Outcome& outcome) {
  for (const Session& session : job.sessions) {
    for (size_t run = 0; run < session.runs.size(); ++run) {
      std::vector<Tensor> outputs;
      for (const TensorType& type : job.test_case->signature.outputs) {
        worker.receive_data(outputs.emplace_back(type).bytes());
      }
      outcome.outputs.push_back(std::move(outputs));
    }
  }
  worker.receive_ok();
}

Outcome run_on(std::unique_ptr<Connection>& worker, const Backend& backend, const Job& job) {
  Outcome outcome;
  try {
    if (!worker) worker = backend.workers->take();
    worker->exchange(patience_for(backend.kernels.at(job.kernel), job.timeout_seconds), [&] {
      send_job(*worker, job);
      receive_outputs(*worker, job, outcome);
    });
  } catch (const WorkerFault& fault) {
    outcome.status = fault.status;
    outcome.message = fault.what();
    outcome.backend_lost = !worker;
    if (worker && !worker->usable()) worker.reset();
  }
  return outcome;
}

Outcome run_each_afresh(const Backend& backend, const Job& job) {
  Outcome whole;
  for (const Session& session : job.sessions) {
    for (const Run& run : session.runs) {
      Job part = job;
      part.sessions = {{session.padded, {run}}};
      std::unique_ptr<Connection> worker;
      Outcome outcome = run_on(worker, backend, part);
      if (outcome.status != Status::pass) {
        outcome.outputs = std::move(whole.outputs);
        return outcome;
      }
      whole.outputs.push_back(std::move(outcome.outputs.front()));
    }
  }
  return whole;
}

}  // namespace

WorkerClient::WorkerClient(const Backend& backend) : backend_(backend) {}
WorkerClient::~WorkerClient() = default;

Outcome WorkerClient::run(const Job& job) {
  Outcome outcome = run_on(worker_, backend_, job);
  // Oclgrind tracks a new buffer with the record of a freed one, at that one's size, and then takes
  // written values for uninitialised. A process that has freed nothing settles it.
  const bool doubtful = backend_.sanitized && outcome.status == Status::fail &&
                        lower_case(outcome.message).find("uninitialized") != std::string::npos;
  if (doubtful) return run_each_afresh(backend_, job);
  return outcome;
}

}  // namespace assay
