// Validation as GoogleTest tests: one for each case and backend, named OP.BACKEND_DTYPE_DIGEST.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "framework/results/result_sink.h"
#include "validation/validator.h"

namespace assay {

// Is given the cases that GoogleTest's filter has left, once their workers have ended. It gives a
// sentence for each thing that is wrong with the run and with no one test.
using Closing = std::function<std::vector<std::string>(std::span<const PlannedCase>)>;

// Call it once in a process, after use_googletest_flags.
void run_tests(const Plan& plan, Validator& validator, int jobs, ResultSink& sink,
               const Closing& closing);

}  // namespace assay
