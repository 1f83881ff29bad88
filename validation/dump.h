#pragma once

#include <string>

#include "framework/case/case.h"
#include "validation/verdict.h"

namespace assay {

// Saves a failure's tensors as .npy files in a folder of their own inside `folder`. After a crash
// there are only the inputs. Gives a sentence that says where they are, or why they are not.
std::string dump_failure(const std::string& folder, const Case& fitted, uint64_t seed,
                         const Verdict& verdict, const Result& result);

}  // namespace assay
