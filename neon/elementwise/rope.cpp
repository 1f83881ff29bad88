// rope and rope_table. A token's cosines and sines are found once, for all of its heads.
#include <algorithm>
#include <cmath>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/convert.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

using Lanes = float32x4_t;

struct Token {
  int64_t batch;
  int64_t number;

  // In a tensor that starts with [B, T] or [1, T].
  int64_t index_in(const Tensor& tensor) const {
    return (tensor.dim(0) == 1 ? 0 : batch) * tensor.dim(1) + number;
  }
  int64_t position_in(const Tensor& positions) const {
    const int64_t index = index_in(positions);
    if (positions.dtype() == ASSAY_S64) return positions.data<const int64_t>()[index];
    return positions.data<const int32_t>()[index];
  }
};

void require_positions(const Tensor& positions) {
  encoding_of(positions, dtypes(ASSAY_S32, ASSAY_S64));
}

class ComputedAngles {
 public:
  explicit ComputedAngles(const Call& call)
      : frequencies_(call.integer("dims") / 2), gain_(static_cast<float>(call.real("gain"))) {
    require_positions(call.input(1));
    if (call.input_count() > 2) encoding_of(call.input(2), dtypes(ASSAY_F32));
    for (int64_t pair = 0; pair < pairs(); ++pair) {
      const double exponent = -static_cast<double>(pair) / static_cast<double>(pairs());
      frequencies_[pair] =
          static_cast<float>(call.real("position_scale") * std::pow(call.real("base"), exponent));
    }
  }

  int64_t pairs() const { return std::ssize(frequencies_); }

  void find(const Call& call, Token token, float* cosines, float* sines) const {
    const auto position = static_cast<float>(token.position_in(call.input(1)));
    const float* factors = call.input_count() > 2 ? call.input(2).data<const float>() : nullptr;
    for_each_vector(pairs(), [&](int64_t i, auto lanes) {
      Lanes angles = lanes.load(frequencies_.data() + i) * position;
      if (factors != nullptr) angles /= lanes.pad(lanes.load(factors + i), 1);
      lanes.store(cosines + i, cos(angles) * gain_);
      lanes.store(sines + i, sin(angles) * gain_);
    });
  }

 private:
  std::vector<float> frequencies_;
  float gain_;
};

class GivenAngles {
 public:
  explicit GivenAngles(const Call& call)
      : cos_(encoding_of(call.input(1), float_dtypes)),
        sin_(encoding_of(call.input(2), float_dtypes)),
        pairs_(call.input(1).dim(-1)) {
    if (call.input_count() > 3) require_positions(call.input(3));
  }

  int64_t pairs() const { return pairs_; }

  void find(const Call& call, Token token, float* cosines, float* sines) const {
    const int64_t first = row_of(call, token) * pairs_;
    cos_.decode(cos_.at(source_of(call, 1), first), cosines, pairs_);
    sin_.decode(sin_.at(source_of(call, 2), first), sines, pairs_);
  }

 private:
  static int64_t row_of(const Call& call, Token token) {
    const Tensor table = call.input(1);
    if (call.input_count() <= 3) return token.index_in(table);
    return std::clamp<int64_t>(token.position_in(call.input(3)), 0, table.dim(0) - 1);
  }

  Encoding cos_;
  Encoding sin_;
  int64_t pairs_;
};

// In both, y may be x.
[[gnu::flatten]] void turn_halves(const float* x, const float* cosines, const float* sines,
                                  float* y, int64_t pairs) {
  for_each_vector(pairs, [=](int64_t i, auto lanes) {
    const Lanes a = lanes.load(x + i), b = lanes.load(x + pairs + i);
    const Lanes c = lanes.load(cosines + i), s = lanes.load(sines + i);
    lanes.store(y + i, vfmsq_f32(a * c, b, s));
    lanes.store(y + pairs + i, vfmaq_f32(b * c, a, s));
  });
}

[[gnu::flatten]] void turn_adjacent(const float* x, const float* cosines, const float* sines,
                                    float* y, int64_t pairs) {
  int64_t i = 0;
  for (; i + 4 <= pairs; i += 4) {
    const float32x4x2_t both = vld2q_f32(x + 2 * i);
    const Lanes a = both.val[0], b = both.val[1], c = load4(cosines + i), s = load4(sines + i);
    vst2q_f32(y + 2 * i, (float32x4x2_t{vfmsq_f32(a * c, b, s), vfmaq_f32(b * c, a, s)}));
  }
  for (; i < pairs; ++i) {
    const float32x2_t pair = vld1_f32(x + 2 * i), signed_sines = {-sines[i], sines[i]};
    vst1_f32(y + 2 * i, vfma_f32(pair * cosines[i], vrev64_f32(pair), signed_sines));
  }
}

template <typename Angles>
class Rope {
 public:
  explicit Rope(const Call& call)
      : from_(encoding_of(call.input(0), float_dtypes)),
        to_(encoding_of(call.output(), float_dtypes)),
        angles_(call),
        turn_(call.word("pairing") == "adjacent" ? turn_adjacent : turn_halves),
        share_(4 * angles_.pairs()),
        scratch_(call.threads() * share_) {
    call.report_workspace(scratch_.size() * sizeof(float));
  }

  void run(const Call& call) {
    const Tensor x = call.input(0);
    if (x.size() == 0) return;
    const int64_t tokens = x.dim(2);
    parallel_for(call.threads(), x.dim(0) * tokens, grain_for(x.dim(1) * x.dim(3)),
                 [&](int64_t begin, int64_t end, int thread) {
                   for (int64_t i = begin; i < end; ++i) {
                     run_token(call, {i / tokens, i % tokens}, scratch_.data() + thread * share_);
                   }
                 });
  }

 private:
  void run_token(const Call& call, Token token, float* scratch) const {
    const Tensor input = call.input(0);
    const int64_t heads = input.dim(1), tokens = input.dim(2), size = input.dim(3);
    const int64_t pairs = angles_.pairs(), turned = 2 * pairs;
    float *cosines = scratch, *sines = scratch + pairs, *buffer = scratch + turned;
    angles_.find(call, token, cosines, sines);
    for (int64_t head = 0; head < heads; ++head) {
      const int64_t first = ((token.batch * heads + head) * tokens + token.number) * size;
      const std::byte* x = from_.at(source_of(call), first);
      std::byte* y = to_.at(target_of(call), first);
      float* result = to_.staging(y, buffer);
      turn_(from_.read(x, buffer, turned), cosines, sines, result, pairs);
      to_.write(result, y, turned);
      if (turned < size) convert(from_, from_.at(x, turned), to_, to_.at(y, turned), size - turned);
    }
  }

  Encoding from_;
  Encoding to_;
  Angles angles_;
  decltype(&turn_halves) turn_;
  int64_t share_;
  std::vector<float> scratch_;
};

}  // namespace

void add_rope_kernels(Plugin& plugin) {
  add_variant(plugin, "rope", "tokens", float_dtypes, ASSAY_IN_PLACE,
              prepare_class<Rope<ComputedAngles>>());
  add_variant(plugin, "rope_table", "tokens", float_dtypes, 0, prepare_class<Rope<GivenAngles>>());
}

}  // namespace assay::neon
