#include "opencl/attention/masking.h"

#include <numbers>

#include "opencl/common/divisor.h"
#include "opencl/common/family.h"

namespace assay::opencl {
namespace {

constexpr int mask_input = 3;
constexpr int sinks_input = 4;
// ABSENT and Q8_0 in masking.cl.
constexpr int32_t absent = -1;
constexpr int32_t q8_0_storage = -2;

int32_t cache_storage(const Tensor& cache) {
  if (cache.dtype() == ASSAY_Q8_0) return q8_0_storage;
  require_dtype(cache, float_dtypes);
  return storage_of(cache.dtype());
}

int32_t optional_storage(const Call& call, int input, uint64_t dtypes) {
  if (input >= call.input_count() || call.input(input).size() == 0) return absent;
  require_dtype(call.input(input), dtypes);
  return storage_of(call.input(input).dtype());
}

// `axis` counts from the end.
int64_t broadcast_stride(const Tensor& mask, int axis) {
  return -axis > mask.rank() || mask.dim(axis) == 1 ? 0 : mask.stride(axis);
}

}  // namespace

Address Masking::mask(const Call& call) const {
  return mask_storage == absent ? Address() : call.input(mask_input);
}

Address Masking::sinks(const Call& call) const {
  return sinks_storage == absent ? Address() : call.input(sinks_input);
}

bool needs_masking(const Call& call) {
  const AssayDType dtype = call.input(0).dtype();
  return call.op() != "attention" || call.input(1).dtype() != dtype ||
         call.input(2).dtype() != dtype;
}

Masking masking_of(const Call& call) {
  const double scale = call.real("scale");
  Masking masking{
      .mask_storage = optional_storage(call, mask_input, float_dtypes | plugin::dtypes(ASSAY_BOOL)),
      .sinks_storage = optional_storage(call, sinks_input, float_dtypes),
      .key_storage = cache_storage(call.input(1)),
      .value_storage = cache_storage(call.input(2)),
      .heads = narrowed(call.input(0).dim(1)),
      .tokens = narrowed(call.input(0).dim(2)),
      .causal = call.flag("causal") ? 1 : 0,
      .product_scale = static_cast<float>(scale * std::numbers::log2e)};
  if (call.op() == "attention") return masking;

  masking.of_no_keys = 0;
  // The op keeps both within 30 bits.
  masking.offset = static_cast<int32_t>(call.integer("offset"));
  masking.window = static_cast<int32_t>(call.integer("window"));
  if (const double cap = call.real("softcap"); cap != 0) {
    masking.product_scale = static_cast<float>(scale / cap);
    masking.cap = static_cast<float>(cap * std::numbers::log2e);
  }
  if (masking.mask_storage != absent) {
    const Tensor mask = call.input(mask_input);
    masking.mask_batch_stride = broadcast_stride(mask, -4);
    masking.mask_head_stride = broadcast_stride(mask, -3);
    masking.mask_token_stride = broadcast_stride(mask, -2);
    masking.mask_key_stride = narrowed(broadcast_stride(mask, -1));
  }
  return masking;
}

}  // namespace assay::opencl
