#include "framework/backend/worker_client.h"

#include <cmath>
#include <utility>

#include "framework/backend/call_spec.h"
#include "framework/backend/connection.h"
#include "framework/backend/decoy.h"
#include "framework/backend/python_plugin.h"
#include "framework/backend/worker_source.h"

namespace assay {
namespace {

void send_job(Connection& worker, const Job& job, bool traced) {
  const protocol::RunChecked request{
      .call = call_spec(*job.test_case, job.kernel, job.threads, job.tuning),
      .data_sets = static_cast<uint32_t>(job.data_sets.size()),
      .sessions = job.sessions,
      .traced = traced};
  worker.send(request);
  for (size_t set = 0; set < job.data_sets.size(); ++set) {
    for (size_t input = 0; input < request.call.inputs.size(); ++input) {
      if (set > 0 && request.call.inputs[input].constant) continue;
      worker.send_data(job.data_sets[set][input].bytes());
    }
  }
}

std::vector<Tensor> receive_tensors(Connection& worker, std::span<const TensorType> types) {
  std::vector<Tensor> tensors;
  for (const TensorType& type : types) worker.receive_data(tensors.emplace_back(type).bytes());
  return tensors;
}

}  // namespace

WorkerClient::WorkerClient(const Backend& backend) : backend_(backend) {}
WorkerClient::~WorkerClient() { replace_worker(); }

std::optional<std::string> WorkerClient::reason_to_spare(const Job& job) {
  const KernelInfo& kernel = backend_.kernels.at(job.kernel);
  if (kernel.is_python) return unseen_setting(*job.test_case, kernel);
  Sight& sight = sights_[job.kernel];
  if (backend_.comes_with_assay || sight == Sight::sees_dtypes) return std::nullopt;
  if (sight == Sight::doubted) sight = Sight::unknown;
  const std::optional<Decoy> decoy = decoy_for(*job.test_case, kernel);
  if (!decoy) return std::nullopt;
  const Signature& signature = decoy->test_case.signature;
  constexpr double most_bytes = 1 << 28;
  // A kernel may accept an empty case before it looks at anything else.
  const bool is_empty = signature.inputs[0].size() == 0 || signature.outputs[0].size() == 0;
  if (sight == Sight::unknown && !is_empty && tensor_bytes(signature) <= most_bytes) {
    const std::vector<Tensor> zeros(signature.inputs.begin(), signature.inputs.end());
    Job asked = job;
    asked.test_case = &decoy->test_case;
    asked.data_sets = {zeros};
    asked.sessions = {Session{}};
    std::optional<Tracing> paused = std::exchange(tracing_, std::nullopt);
    sight = run_once(asked).status == Status::pass ? Sight::blind : Sight::doubted;
    tracing_ = std::move(paused);
  }
  if (sight != Sight::blind) return std::nullopt;
  return decoy->why_unsupported;
}

void WorkerClient::note_acceptance(size_t kernel) {
  if (sights_[kernel] == Sight::doubted) sights_[kernel] = Sight::sees_dtypes;
}

Outcome WorkerClient::run(const Job& job) {
  if (std::optional<std::string> reason = reason_to_spare(job)) {
    return {.status = Status::unsupported, .message = std::move(*reason)};
  }
  Outcome outcome = run_under_each_tool(job);
  if (outcome.status == Status::pass) note_acceptance(job.kernel);
  const Sanitizer* const sanitizer = backend_.machine.sanitizer;
  const bool sanitizer_may_err =
      sanitizer != nullptr && sanitizer->is_doubtful != nullptr && outcome.status == Status::fail;
  if (sanitizer_may_err && sanitizer->is_doubtful(outcome.message)) return run_each_afresh(job);
  return outcome;
}

Outcome WorkerClient::run_under_each_tool(const Job& job) {
  Outcome outcome = run_once(job);
  const Backend* const next = backend_.under_next_sanitizer.get();
  if (next == nullptr || outcome.status != Status::pass || outcome.outputs.empty()) return outcome;
  if (!under_next_sanitizer_) under_next_sanitizer_ = std::make_unique<WorkerClient>(*next);
  Outcome further = under_next_sanitizer_->run_under_each_tool(job);
  return further.status == Status::pass ? std::move(outcome) : std::move(further);
}

void WorkerClient::take_finding(Outcome& outcome) {
  const Sanitizer* const sanitizer = backend_.machine.sanitizer;
  if (sanitizer == nullptr || sanitizer->first_finding == nullptr || !worker_) return;
  std::string finding = sanitizer->first_finding(worker_->process().printed());
  if (finding.empty()) return;
  outcome.status = Status::fail;
  outcome.message = std::move(finding);
  replace_worker();  // it tells of no second one
}

Outcome WorkerClient::run_once(const Job& job) {
  Outcome outcome;
  try {
    if (!worker_) worker_ = backend_.workers->take();
  } catch (const WorkerFault& fault) {
    return {.status = fault.status, .message = fault.what(), .backend_lost = true};
  }
  ++jobs_in_worker_;
  timeout_seconds_ = timeout_for(backend_.kernels.at(job.kernel), job.timeout_seconds);
  const bool traced = is_to_trace(job);
  try {
    exchange([&] {
      send_job(*worker_, job, traced);
      for (const Session& session : job.sessions) {
        for (size_t run = 0; run < session.runs.size(); ++run) {
          outcome.outputs.push_back(receive_tensors(*worker_, job.test_case->signature.outputs));
        }
      }
      worker_->receive_ok();
    });
  } catch (const WorkerFault& fault) {
    outcome.status = fault.status;
    outcome.message = fault.what();
  }
  take_finding(outcome);
  if (traced && worker_) receive_trace(job, outcome);
  return outcome;
}

bool WorkerClient::is_to_trace(const Job& job) {
  if (!tracing_) return false;
  if (tracing_->test_case == nullptr) tracing_->test_case = job.test_case;
  return tracing_->test_case == job.test_case;
}

void WorkerClient::receive_trace(const Job& job, Outcome& outcome) {
  try {
    exchange([&] {
      protocol::Trace trace = worker_->receive<protocol::Trace>();
      tracing_->traces.push_back({job.kernel, std::move(trace)});
    });
  } catch (const WorkerFault& fault) {
    if (is_failure(outcome.status)) return;
    outcome.status = fault.status;
    outcome.message = fault.what();
  }
}

std::vector<KernelTrace> WorkerClient::finish_tracing() {
  return std::exchange(tracing_, std::nullopt).value().traces;
}

Outcome WorkerClient::run_each_afresh(const Job& job) const {
  Outcome whole;
  for (const Session& session : job.sessions) {
    for (const Run& run : session.runs) {
      Job part = job;
      part.sessions = {{.padded = session.padded, .runs = {run}}};
      Outcome outcome = WorkerClient(backend_).run_once(part);
      if (outcome.status != Status::pass) {
        outcome.outputs = std::move(whole.outputs);
        return outcome;
      }
      whole.outputs.push_back(std::move(outcome.outputs.front()));
    }
  }
  return whole;
}

void WorkerClient::give_pools(const PoolData& pools) {
  if (pools_in_worker_ == pools.identity) return;
  pools_in_worker_.reset();
  exchange([&] {
    worker_->send(protocol::GivePools{pools.descriptions});
    for (const std::span<const std::byte> pool : pools.bytes) worker_->lend_data(pool);
    worker_->receive_ok();
  });
  pools_in_worker_ = pools.identity;
}

void WorkerClient::drop_pools() {
  if (!pools_in_worker_) return;
  try {
    give_pools({});
  } catch (const WorkerFault&) {
    if (worker_) replace_worker();  // which frees them as well
  }
}

protocol::TimingStarted WorkerClient::start_timing(const protocol::StartTiming& request,
                                                   const PoolData& pools, double timeout_seconds) {
  try {
    if (!worker_) worker_ = backend_.workers->take();
  } catch (const WorkerFault& fault) {
    throw BackendLost(fault);
  }
  timeout_seconds_ = timeout_seconds;
  give_pools(pools);
  protocol::TimingStarted started;
  exchange([&] {
    worker_->send(request);
    started = worker_->receive<protocol::TimingStarted>();
  });
  note_acceptance(request.call.kernel);
  // A request for one sample may bring a check with it, and the last request an audit too.
  constexpr double most_extra_runs = 2;
  timeout_seconds_ += std::floor(most_extra_runs * started.first_run_ns * 1e-9);
  return started;
}

std::vector<protocol::Sample> WorkerClient::take_samples(const protocol::TakeSamples& request) {
  std::vector<protocol::Sample> samples;
  exchange([&] {
    worker_->send(request);
    samples = worker_->receive<protocol::Samples>().samples;
    if (samples.size() != request.count) throw protocol::Garbage("the wrong number of samples");
  });
  return samples;
}

int WorkerClient::pin(const protocol::Pin& request) {
  protocol::Pin taken;
  exchange([&] {
    worker_->send(request);
    taken = worker_->receive<protocol::Pin>();
  });
  return taken.core;
}

TimedOutputs WorkerClient::finish_timing(std::span<const TensorType> outputs) {
  TimedOutputs timed;
  exchange([&] {
    worker_->send(protocol::FinishTiming{});
    const auto finished = worker_->receive<protocol::TimingFinished>();
    if (finished.checked_runs == 0 && !outputs.empty()) throw protocol::Garbage("no checked run");
    for (uint32_t run = 0; run < finished.checked_runs; ++run) {
      timed.checked.push_back(receive_tensors(*worker_, outputs));
    }
    if (finished.has_quickest) timed.quickest = receive_tensors(*worker_, outputs);
    timed.quickest_offsets = finished.quickest_offsets;
    worker_->receive_ok();
  });
  return timed;
}

void WorkerClient::replace_worker() {
  jobs_in_worker_ = 0;
  pools_in_worker_.reset();
  backend_.workers->retire(std::move(worker_));
}

void WorkerClient::exchange(const std::function<void()>& talk) {
  try {
    worker_->exchange(timeout_seconds_, talk);
  } catch (const WorkerFault&) {
    if (!worker_->usable()) replace_worker();
    throw;
  }
}

}  // namespace assay
