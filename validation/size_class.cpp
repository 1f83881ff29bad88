#include "validation/size_class.h"

#include <algorithm>
#include <cmath>

#include "framework/support/parallel.h"
#include "validation/answers.h"
#include "validation/runs.h"

namespace assay {
namespace {

struct SizeLimit {
  SizeClass size;
  double bytes;  // of all tensors
  double flops = HUGE_VAL;
};

constexpr SizeLimit limits[] = {
    {.size = SizeClass::tiny, .bytes = 0x1p16, .flops = 1e5},
    {.size = SizeClass::cheap, .bytes = 4e5, .flops = 2e6},
    {.size = SizeClass::small, .bytes = 0x1p24, .flops = 2e7},
    {.size = SizeClass::medium, .bytes = 0x1p26 - 1},
    {.size = SizeClass::large, .bytes = 0x1p28},
    {.size = SizeClass::huge, .bytes = 0x1p30 - 1},
};

double padded_bytes(const Signature& signature) {
  constexpr double widest_gap = 7;
  double bytes = 0;
  for (const auto* types : {&signature.inputs, &signature.outputs}) {
    for (const TensorType& type : *types) {
      const double row = type.rank() > 1 ? static_cast<double>(type.shape.back()) : HUGE_VAL;
      bytes += static_cast<double>(type.byte_size()) * (1 + widest_gap / std::max(row, 1.0));
    }
  }
  return bytes;
}

// Of one thread: the blocks and panels of two oracles, and what they keep of whole rows.
double oracle_bytes(const Case& test_case, double output_bytes) {
  constexpr double most_for_blocks = 48 << 20;
  const double for_blocks = std::min(most_for_blocks, 64 * tensor_bytes(test_case.signature));
  int64_t longest_axis = 0;
  for (const TensorType& input : test_case.signature.inputs) {
    for (const int64_t size : input.shape) longest_axis = std::max(longest_axis, size);
  }
  const auto row = static_cast<double>(longest_axis);
  // A row's logits, in a vector that grows by doubling.
  if (test_case.op->family == "softmax") return for_blocks + 3 * sizeof(Bounded) * row;
  // A row's positions, and a small vector for each ranking.
  if (test_case.op->name == "top_k") return for_blocks + sizeof(int64_t) * row + 9 * output_bytes;
  return for_blocks;
}

}  // namespace

SizeClass size_class(const Case& test_case) {
  const double bytes = tensor_bytes(test_case.signature);
  const double flops = case_cost(test_case).flops;
  for (const SizeLimit& limit : limits) {
    if (bytes <= limit.bytes && flops <= limit.flops) return limit.size;
  }
  return SizeClass::enormous;
}

double memory_needed(const Case& test_case) {
  const Signature& signature = test_case.signature;
  const SizeClass size = size_class(test_case);
  double outputs = 0;
  double output_elements = 0;
  for (const TensorType& output : signature.outputs) {
    outputs += static_cast<double>(output.byte_size());
    output_elements += static_cast<double>(output.size());
  }
  const double tensors = tensor_bytes(signature);
  const double inputs = tensors - outputs;

  // Both sides hold each set of inputs, and assay the outputs of each run.
  const bool gets_further_runs = size <= SizeClass::large;
  const double data_sets = data_set_count(test_case);
  const double runs = gets_further_runs ? most_runs_kept : 2;
  const double kept_evidence = size <= SizeClass::huge ? outputs : 0;
  const double copies = 2 * data_sets * inputs + runs * outputs + kept_evidence;
  // The worker places tensors in two banks, unless they are large. Padded rows are wider, and are
  // gathered to be sent.
  const double placed = gets_further_runs ? 2 * padded_bytes(signature) + outputs : tensors;
  const double workspace = size <= SizeClass::huge ? tensors : 0;

  const double kept_answers =
      data_sets * sizeof(Bounded) * std::min<double>(output_elements, Answers::most_kept_elements);
  const auto threads = static_cast<double>(size <= SizeClass::cheap ? 1 : most_threads());
  const double oracles = threads * oracle_bytes(test_case, outputs);
  constexpr double margin = 1.0625;
  return margin * (copies + placed + workspace + kept_answers + oracles);
}

}  // namespace assay
