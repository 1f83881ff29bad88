// A case of attention or masked_attention, as all their kernels see it.
#pragma once

#include <cmath>
#include <vector>

#include "opencl/common/divisor.h"
#include "opencl/runtime/runtime.h"

namespace assay::opencl::attention {

// ABSENT and Q8_0 in problem.cl.
inline constexpr int32_t absent = -1;
inline constexpr int32_t q8_0_storage = -2;

// Shape in problem.cl.
struct Shape {
  Divisor sharing;    // heads of q for each head of k
  int32_t key_heads;  // over the whole batch; 0 if there is no output
  int32_t tokens;     // of one head of q
  int32_t keys;
  int32_t key_size;
  int32_t value_size;
  int32_t causal;
  int32_t offset = 0;
  int32_t window = 0;
  int32_t storage;
  int32_t key_storage;
  int32_t value_storage;
  int32_t y_storage;

  // The queries that share a head of k.
  int64_t rows() const { return sharing.value * tokens; }
  int64_t all_rows() const { return key_heads * rows(); }
  int64_t largest_size() const { return std::max(key_size, value_size); }
  // Of one key and its value.
  double pair_bytes() const;
};

// Masking in problem.cl.
struct Masking {
  Divisor heads;  // of q, in one batch
  // In elements, and 0 along an axis that the mask lacks.
  int64_t mask_batch_stride = 0;
  int64_t mask_head_stride = 0;
  int64_t mask_token_stride = 0;
  int32_t mask_key_stride = 0;
  int32_t mask_storage;
  int32_t sinks_storage;
  // A logit in base 2 is product * scale, or if there is a cap, cap * tanh of that.
  float scale;
  float cap = 0;
  // The result where every logit is -inf.
  float of_no_keys = NAN;
};

struct Problem {
  // Declines the dtypes that problem.cl cannot read.
  explicit Problem(const Call& call);

  // The macros of a program. A specialized one has the dtypes and head sizes as constants.
  std::vector<Define> defines(bool specialized) const;
  // Whether a portable kernel gets a specialized program, in which it moves `lanes` elements at
  // once.
  bool suits_vectors_of(int lanes) const;
  Address mask(const Call& call) const;
  Address sinks(const Call& call) const;

  Shape shape;
  Masking masking;
  bool is_masked;  // whether the op is masked_attention
  bool is_worth_specializing;
};

}  // namespace assay::opencl::attention
