// Runs and times kernels in a worker process.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/backend/worker_fault.h"
#include "framework/case/case.h"
#include "framework/protocol/messages.h"
#include "framework/protocol/session.h"
#include "framework/results/results.h"
#include "framework/support/interrupts.h"

namespace assay {

class Connection;

struct Job {
  size_t kernel = 0;  // its index in Backend::kernels
  const Case* test_case = nullptr;
  // Each is a value for every input. Constant inputs are taken from the first.
  std::vector<std::span<const Tensor>> data_sets = {};
  std::vector<Session> sessions = {};
  int threads = 1;
  std::vector<int64_t> tuning = {};  // empty: the defaults
  double timeout_seconds = 60;
};

struct Outcome {
  // `pass` means only that every run ended without a memory fault or a sanitizer's finding.
  Status status = Status::pass;
  std::string message = {};
  // Dense, for every run of every session in order, up to the one that went wrong.
  std::vector<std::vector<Tensor>> outputs = {};
  // No worker can be started any more, as when a board is gone. Every later job ends so, at once.
  bool backend_lost = false;
};

// What a timing leaves to be judged.
struct TimedOutputs {
  std::vector<std::vector<Tensor>> checked;  // of runs on the case's own inputs; no two are alike
  // Of the quickest sample, or none if that needs no judgement.
  std::vector<Tensor> quickest;
  std::vector<uint64_t> quickest_offsets;  // of its inputs in their pools
};

struct KernelTrace {
  size_t kernel = 0;  // its index in Backend::kernels
  protocol::Trace trace;
};

// From start_timing: no worker can be started any more.
struct BackendLost : WorkerFault {
  explicit BackendLost(const WorkerFault& cause) : WorkerFault(cause) {}
};

// The values of a timing's inputs.
struct PoolData {
  uint64_t identity = 0;  // other values have another, so a worker is sent the same ones only once
  std::vector<protocol::InputPool> descriptions = {};
  std::vector<std::span<const std::byte>> bytes = {};
};

// Starts its worker when first needed, and again after a crash or a hang. For one thread at a time.
class WorkerClient {
 public:
  explicit WorkerClient(const Backend& backend);
  ~WorkerClient();

  const Backend& backend() const { return backend_; }

  // Makes the job's runs under the memory checks.
  Outcome run(const Job& job);
  // Why the job's kernel must not get its case, if it is blind to an operand's dtype: see decoy.h.
  // `run` asks this itself.
  std::optional<std::string> reason_to_spare(const Job& job);

  // Traces the next job, and those that follow with the same Case object: so not the cases that
  // shrink a failure. A job that ends its worker leaves no trace.
  void start_tracing() { tracing_.emplace(); }
  std::vector<KernelTrace> finish_tracing();

  // These time one kernel. Each throws WorkerFault, after which that timing is over.
  // Prepares the kernel and makes the first run. The timeout holds for all of them.
  protocol::TimingStarted start_timing(const protocol::StartTiming& request, const PoolData& pools,
                                       double timeout_seconds);
  std::vector<protocol::Sample> take_samples(const protocol::TakeSamples& request);
  // Gives the core that the worker took.
  int pin(const protocol::Pin& request);
  TimedOutputs finish_timing(std::span<const TensorType> outputs);
  // Frees the memory of the last timing's pools. The next timing is sent its own afresh.
  void drop_pools();

  // The next job or timing gets a new process, with its own addresses and pages.
  void replace_worker();
  // How many jobs the present process has been given.
  size_t jobs_in_worker() const { return jobs_in_worker_; }

 private:
  struct Tracing {
    const Case* test_case;
    std::vector<KernelTrace> traces;
  };

  // `doubted` has declined a decoy, which may have been for its shape.
  enum class Sight : uint8_t { unknown, doubted, sees_dtypes, blind };

  void give_pools(const PoolData& pools);
  void note_acceptance(size_t kernel);
  bool is_to_trace(const Job& job);
  void receive_trace(const Job& job, Outcome& outcome);
  Outcome run_once(const Job& job);
  // As run_once, and then under each further tool of the sanitizer.
  Outcome run_under_each_tool(const Job& job);
  void take_finding(Outcome& outcome);
  // Gives each run a worker that has run nothing else.
  Outcome run_each_afresh(const Job& job) const;
  void exchange(const std::function<void()>& talk);

  const Backend& backend_;
  std::unique_ptr<Connection> worker_;
  std::unique_ptr<WorkerClient> under_next_sanitizer_;
  size_t jobs_in_worker_ = 0;
  std::optional<uint64_t> pools_in_worker_;  // their identity, if it is known
  double timeout_seconds_ = 0;
  std::optional<Tracing> tracing_;
  std::map<size_t, Sight> sights_;  // by kernel
};

}  // namespace assay
