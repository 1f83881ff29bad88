#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/case/case.h"
#include "framework/results/results.h"

namespace assay {

// The tensors of a run that gave wrong values.
struct Evidence {
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  std::vector<Tensor> actual;
};

struct Verdict {
  Status status = Status::pass;
  std::string message = {};
  std::optional<double> error_ratio = {};
  bool vacuous = false;
  int64_t sampled = 0;
  std::string error_map = {};
  std::shared_ptr<const Evidence> evidence = {};
  bool backend_lost = false;
};

// A result that says which case, backend and kernel it is for. `kernel` may be null.
Result blank_result(const Case& fitted, const Backend& backend, const KernelInfo* kernel);
void apply(const Verdict& verdict, Result& result);

// The start of a command that runs one case again: "assay validate --case '...' --backend neon".
std::string reproducer(const std::string& command, const Case& fitted, uint64_t seed,
                       const Backend& backend, const KernelInfo* kernel);

// What a kernel declares that spares it a check or widens a bound.
std::vector<std::string> allowances(const KernelInfo& kernel);

// The kernels that may accept a case and match one of the globs, if there are any.
std::vector<size_t> candidate_kernels(const Backend& backend, const Case& test_case,
                                      std::span<const std::string> globs);

}  // namespace assay
