// Runs a kernel on chosen inputs, under the worker's memory checks.
#pragma once

#include <span>
#include <vector>

#include "benchmark/accuracy/input_order.h"
#include "framework/backend/worker_client.h"
#include "validation/task.h"

namespace assay {

// For each input of the op, equally many ranks.
using Operands = std::vector<std::span<const Rank>>;

// All are flat, with an element for each rank.
struct Evaluation {
  std::vector<Tensor> inputs;
  Tensor outputs;
};

// Makes as many runs of the fitted case's shape as the ranks need. Throws WorkerFault for a crash,
// a hang, a stray access or an output that is not written, with the inputs that it happens on, and
// after Ctrl-C.
Evaluation evaluate(const Task& task, const Case& fitted, const Operands& operands,
                    WorkerClient& worker);

// How many ranks to give it at a time.
int64_t batch_size(const Case& fitted);

}  // namespace assay
