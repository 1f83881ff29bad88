// The host side of masking.cl.
#pragma once

#include <cmath>

#include "opencl/runtime/runtime.h"

namespace assay::opencl {

// Masking in masking.cl.
struct Masking {
  // In elements, and 0 along an axis that the mask lacks.
  int64_t mask_batch_stride = 0;
  int64_t mask_head_stride = 0;
  int64_t mask_token_stride = 0;
  int32_t mask_key_stride = 0;
  int32_t mask_storage;
  int32_t sinks_storage;
  int32_t key_storage;
  int32_t value_storage;
  int32_t heads;   // of q, in one batch
  int32_t tokens;  // of one such head
  int32_t causal;
  int32_t offset = 0;
  int32_t window = 0;
  // A logit in base 2 is product * product_scale, or if there is a cap, cap * tanh of that.
  float product_scale;
  float cap = 0;
  // The result where every logit is -inf.
  float of_no_keys = NAN;

  Address mask(const Call& call) const;
  Address sinks(const Call& call) const;
};

// Whether the case is more than plain attention in one dtype.
bool needs_masking(const Call& call);

// Declines the dtypes that masking.cl cannot read.
Masking masking_of(const Call& call);

}  // namespace assay::opencl
