#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "benchmark/input_pools.h"
#include "datasets/fills.h"
#include "framework/backend/worker_client.h"
#include "validation/expectation.h"

namespace assay {

// A case with its inputs and the oracle's work, which the kernels that are timed on it share.
class Workload {
 public:
  Workload(const Case& test_case, uint64_t seed) : fitted_(fitted_copy(test_case)), seed_(seed) {}
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  const Case& fitted() const { return fitted_; }

  // Valid until the workload is used under a contract that withholds other values.
  const InputPools& pools(const Contract& contract);
  // The first failure among a timing's outputs, or else the worst pass.
  Verdict judge(const Contract& contract, TimedOutputs outputs);

 private:
  struct Judged {
    std::vector<Tensor> outputs;
    Verdict verdict;
  };

  void use(const Contract& contract);
  Verdict judge_checked(std::vector<Tensor> outputs);
  Verdict judge_quickest(const TimedOutputs& outputs) const;

  Case fitted_;
  uint64_t seed_;
  Contract contract_;
  std::optional<Expectation> expectation_;
  std::optional<InputPools> pools_;
  std::optional<Judged> last_passed_;  // the same bytes need no oracle again
};

}  // namespace assay
