// The dtypes that the tensors of an op may have, in the cases of one dtype.
#pragma once

#include <optional>
#include <vector>

#include "framework/op/catalogue.h"

namespace assay {

// Each list starts with the usual dtype.
struct OperandDTypes {
  std::vector<std::vector<DType>> inputs;   // for each of the schema's
  std::vector<std::vector<DType>> outputs;  // for those that `out=` must or may name
};

// Those that `resolve` accepts and that real models combine. Nothing if the op has no case of
// this dtype. Throws InputError.
std::optional<OperandDTypes> find_operand_dtypes(const Op& op, DType dtype,
                                                 const Catalogue& catalogue);

}  // namespace assay
