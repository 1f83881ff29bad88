#pragma once

#include <assay/result.h>
#include <assay/tensor.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "validation/contract.h"
#include "validation/variant.h"

namespace assay {

// What --dump needs of a run that gave wrong values. The rest can be made again.
struct Evidence {
  Contract contract;
  int draw = 0;
  std::vector<Tensor> actual;
  std::vector<Tensor> turn_inputs = {};  // in place of the draw's, if it was a turn
};

// The judgement of a kernel's outputs. With the names of its task, it becomes a Result.
struct Verdict {
  Status status = Status::pass;
  std::string message = {};
  std::optional<double> error_ratio = {};
  int64_t wrong_elements = 0;
  bool vacuous = false;  // a useless output would have passed too
  int64_t sampled = 0;
  std::string error_map = {};
  std::shared_ptr<const Evidence> evidence = {};
  bool backend_lost = false;
  Omission omission = Omission::declined;
  Variant variant = {};       // that failed
  int64_t worst_element = 0;  // of an output that failed
  std::string note = {};
};

}  // namespace assay
