// Kernels that score the checks of the ops of language models. They are written from the ops'
// definitions, and name their faults as planted_in_language.py does.
#pragma once

#include <numeric>

#include "tests/score/score.h"

namespace score::language {

inline bool has_dtype(const Tensor& tensor, uint64_t mask) {
  return (dtypes(tensor.dtype()) & mask) != 0;
}

// An optional input that precedes a given one is left out by being empty.
inline bool has_input(const Call& call, int index) {
  return index < call.input_count() && call.input(index).size() > 0;
}

// Empty if it is left out.
inline Floats optional_input(const Call& call, int index) {
  return has_input(call, index) ? load(call.input(index)) : Floats();
}

// Adds a kernel for f32, which declines a case with an input of a dtype outside `inputs`.
void add_in_f32(Kernels& kernels, const char* name, const char* op, const Run& run,
                uint64_t inputs = floats | dtypes(ASSAY_S32));

inline float sum_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0F);
}

void add_products(Kernels& kernels);
void add_conversions(Kernels& kernels);
void add_attention(Kernels& kernels);
void add_layers(Kernels& kernels);
void add_scans(Kernels& kernels);
void add_scatters(Kernels& kernels);

}  // namespace score::language
