// gated_activation.
#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/gelu.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

struct Gating {
  float alpha;
  float limit;
  float shift;
};

using GatedRow = void (*)(const float* gate, const float* up, float* y, int64_t count, Gating);

// `Activation` takes the gate and alpha.
template <typename Activation>
[[gnu::flatten]] void gated_row(const float* gate, const float* up, float* y, int64_t count,
                                Gating gating) {
  const Lanes limit = splat(gating.limit);
  const auto gated = [=](auto gates, auto ups) {
    const auto below = [=](Lanes x) { return vminq_f32(x, limit); };
    const auto factor = [=](Lanes x) {
      return vmaxq_f32(vminq_f32(x, limit), -limit) + gating.shift;
    };
    return Activation{}(lanewise(below, gates), gating.alpha) * lanewise(factor, ups);
  };
  map_vectors<Lanes>(y, count * sizeof(float), gated, gate, up);
}

template <typename Activation>
GatedRow row_with(Activation /*activation*/) {
  return gated_row<Activation>;
}

GatedRow row_for(std::string_view activation) {
  if (activation == "gelu") return row_with([](auto x, float) { return exact_gelu(x); });
  if (activation == "gelu_tanh") return row_with([](auto x, float) { return tanh_gelu(x); });
  if (activation == "relu")
    return row_with(
        [](auto x, float) { return lanewise([](Lanes v) { return vmaxq_f32(v, splat(0)); }, x); });
  if (activation == "sigmoid") return row_with([](auto x, float) { return sigmoid(x); });
  require(activation == "silu", "the activation is not one that this kernel has");
  return row_with([](auto x, float alpha) { return x * sigmoid(x * alpha); });
}

class GatedActivation {
 public:
  explicit GatedActivation(const Call& call)
      : gate_(encoding_of(call.input(0), float_dtypes)),
        up_(encoding_of(call.input(1), float_dtypes)),
        to_(encoding_of(call.output())),
        row_(row_for(call.word("activation"))),
        gating_{.alpha = static_cast<float>(call.real("alpha")),
                .limit = static_cast<float>(call.real("limit")),
                .shift = static_cast<float>(call.real("shift"))} {}

  void run(const Call& call) const {
    parallel_for(call.threads(), call.output().size(), block_size * grain_for(4 * block_size),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t first = begin; first < end; first += block_size) {
                     run_block(call, first, std::min(block_size, end - first));
                   }
                 });
  }

 private:
  void run_block(const Call& call, int64_t first, int64_t count) const {
    float gates[block_size], ups[block_size];
    std::byte* y = to_.at(target_of(call), first);
    float* result = to_.staging(y, gates);
    row_(gate_.read(gate_.at(source_of(call, 0), first), gates, count),
         up_.read(up_.at(source_of(call, 1), first), ups, count), result, count, gating_);
    to_.write(result, y, count);
  }

  Encoding gate_;
  Encoding up_;
  Encoding to_;
  GatedRow row_;
  Gating gating_;
};

}  // namespace

void add_gated_kernels(Plugin& plugin) {
  add_variant(plugin, "gated_activation", "float", float_dtypes, ASSAY_IN_PLACE,
              prepare_class<GatedActivation>());
}

}  // namespace assay::neon
