// Everything that a kernel is put through on one case.
#pragma once

#include <deque>
#include <span>
#include <vector>

#include "framework/backend/worker_client.h"
#include "validation/expectation.h"
#include "validation/size_class.h"
#include "validation/task.h"
#include "validation/turns.h"

namespace assay {

// Kernels that declare the same contract share inputs and the oracle's work.
class CaseChecker {
 public:
  // `fitted` must outlive this.
  CaseChecker(const Case& fitted, uint64_t seed)
      : case_(fitted), size_(size_class(fitted)), seed_(seed) {}

  // Runs the task's kernel, with its tuning and settings, on this checker's case.
  Verdict check(WorkerClient& worker, const Task& task);
  // The same, as if the kernel had declared this.
  Verdict check_under(const Contract& contract, WorkerClient& worker, const Task& task);

 private:
  struct InputSets {
    Contract contract;
    std::vector<Expectation> expectations = {};
  };

  std::vector<Expectation>& expectations_under(const Contract& contract);
  Verdict run_and_judge(WorkerClient& worker, const Task& task, const Contract& contract);
  // It has no sessions yet.
  Job job_for(const Task& task, std::span<const Expectation> data_sets) const;
  // `passed` is the verdict on the runs that every case gets, and `first` what the first gave.
  Verdict check_variants(WorkerClient& worker, const Task& task, const Contract& contract,
                         Expectation& expectation, std::span<const Tensor> first, Verdict passed);
  Verdict check_turns(WorkerClient& worker, const Task& task, const Contract& contract,
                      Verdict passed);
  void keep_evidence(Verdict& verdict, Evidence evidence) const;
  // For a failure on the inputs of a turn.
  Verdict in_turn(Verdict verdict, int64_t number, const Turns& turns) const;

  const Case& case_;
  SizeClass size_;
  uint64_t seed_;
  std::deque<InputSets> input_sets_;
};

}  // namespace assay
