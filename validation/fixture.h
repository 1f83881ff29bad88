// Validation as GoogleTest tests: one for each case and backend, named OP.BACKEND_DTYPE_DIGEST.
#pragma once

#include <string>
#include <vector>

#include "datasets/shards.h"
#include "framework/results/result_sink.h"
#include "validation/validator.h"

namespace assay {

// `flags` are the --gtest_* arguments. Call it once in a process. Gives false if a flag made
// GoogleTest do something else than run the tests, such as list them.
bool run_tests(const Plan& plan, Validator& validator, int jobs, std::vector<std::string> flags,
               ResultSink& sink);

// The shard that GoogleTest's variables choose, if they are set.
Shard googletest_shard();

}  // namespace assay
