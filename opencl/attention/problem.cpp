#include "opencl/attention/problem.h"

#include <numbers>

#include "opencl/common/family.h"
#include "opencl/layer/variants.h"

namespace assay::opencl::attention {
namespace {

constexpr int mask_input = 3;
constexpr int sinks_input = 4;

int32_t cache_storage(const Tensor& cache) {
  if (cache.dtype() == ASSAY_Q8_0) return q8_0_storage;
  require_dtype(cache, float_dtypes);
  return storage_of(cache.dtype());
}

double element_bytes(int32_t storage) {
  if (storage == q8_0_storage) return 34.0 / 32;
  return storage == ASSAY_F32 ? 4 : 2;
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

bool has_masking(const Call& call) { return call.op() != "attention"; }

Shape shape_of(const Call& call) {
  const Tensor q = call.input(0);
  const Tensor v = call.input(2);
  require(has_dtype(q, float_dtypes) && has_dtype(call.output(), float_dtypes),
          "needs queries and results of floats");
  Shape shape{.sharing = Divisor(narrowed(q.dim(1) / v.dim(1))),
              .key_heads = call.output().size() == 0 ? 0 : narrowed(v.dim(0) * v.dim(1)),
              .tokens = narrowed(q.dim(2)),
              .keys = narrowed(v.dim(2)),
              .key_size = narrowed(q.dim(3)),
              .value_size = narrowed(v.dim(3)),
              .causal = call.flag("causal") ? 1 : 0,
              .storage = storage_of(q.dtype()),
              .key_storage = cache_storage(call.input(1)),
              .value_storage = cache_storage(v),
              .y_storage = storage_of(call.output().dtype())};
  narrowed(shape.rows());
  narrowed(shape.key_heads * shape.sharing.value);
  if (has_masking(call)) {
    // The op keeps both within 30 bits.
    shape.offset = static_cast<int32_t>(call.integer("offset"));
    shape.window = static_cast<int32_t>(call.integer("window"));
  }
  return shape;
}

Masking masking_of(const Call& call) {
  const double scale = call.real("scale");
  Masking masking{
      .heads = Divisor(call.input(0).dim(1)),
      .mask_storage = optional_storage(call, mask_input, float_dtypes | plugin::dtypes(ASSAY_BOOL)),
      .sinks_storage = optional_storage(call, sinks_input, float_dtypes),
      .scale = static_cast<float>(scale * std::numbers::log2e)};
  if (!has_masking(call)) return masking;

  masking.of_no_keys = 0;
  if (const double cap = call.real("softcap"); cap != 0) {
    masking.scale = static_cast<float>(scale / cap);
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

// These programs are slow to build, so a shape that no model has needs more work to get one.
bool repays_own_program(const Call& call, const Shape& shape) {
  constexpr int32_t least_usual_size = 32;
  constexpr int32_t long_context = 256;  // whose reading takes longer than its multiplications
  const bool is_usual =
      shape.key_size % 8 == 0 && shape.value_size % 8 == 0 &&
      std::min({shape.key_size, shape.value_size, shape.keys}) >= least_usual_size;
  double work = static_cast<double>(call.input(0).size()) * shape.keys;
  if (!is_usual) work /= 16;
  if (is_usual && shape.keys >= long_context) work *= 4;
  return worth_specializing(call, work);
}

}  // namespace

double Shape::pair_bytes() const {
  return key_size * element_bytes(key_storage) + value_size * element_bytes(value_storage);
}

Problem::Problem(const Call& call)
    : shape(shape_of(call)),
      masking(masking_of(call)),
      is_masked(has_masking(call)),
      is_worth_specializing(repays_own_program(call, shape)) {}

std::vector<Define> Problem::defines(bool specialized) const {
  if (!specialized) return {{"SPECIALIZED", 0}};
  return {{"SPECIALIZED", 1},
          {"STORAGE", shape.storage},
          {"KEY_STORAGE", shape.key_storage},
          {"VALUE_STORAGE", shape.value_storage},
          {"Y_STORAGE", shape.y_storage},
          {"KEY_SIZE", shape.key_size},
          {"VALUE_SIZE", shape.value_size},
          {"MASK_STORAGE", masking.mask_storage},
          {"MASK_KEY_STRIDE", masking.mask_key_stride},
          {"WINDOWED", shape.window != 0 ? 1 : 0},
          {"CAPPED", masking.cap != 0 ? 1 : 0}};
}

bool Problem::suits_vectors_of(int lanes) const {
  return is_worth_specializing && shape.key_size % lanes == 0 && shape.value_size % lanes == 0;
}

Address Problem::mask(const Call& call) const {
  return masking.mask_storage == absent ? Address() : call.input(mask_input);
}

Address Problem::sinks(const Call& call) const {
  return masking.sinks_storage == absent ? Address() : call.input(sinks_input);
}

}  // namespace assay::opencl::attention
