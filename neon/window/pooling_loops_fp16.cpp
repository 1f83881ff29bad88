#include "neon/window/pooling_tiles.h"

namespace assay::neon {
namespace {

struct LargestHalf {
  using State = float16x8_t;

  explicit LargestHalf(const PoolingRun& /*run*/) {}

  static State start() { return vdupq_n_f16(static_cast<Half>(-__builtin_inff())); }
  static void add(State& largest, uint8x16_t bytes) { largest = vmaxq_f16(largest, State(bytes)); }
  static uint8x16_t finish(State largest) { return uint8x16_t(largest); }
};

struct HalfAverage {
  using State = float16x8_t;

  explicit HalfAverage(const PoolingRun& run)
      : share(vdupq_n_f16(static_cast<Half>(1 / run.divisor))) {}

  static State start() { return vdupq_n_f16(0); }
  static void add(State& sum, uint8x16_t bytes) { sum = vaddq_f16(sum, State(bytes)); }
  uint8x16_t finish(State sum) const { return uint8x16_t(vmulq_f16(sum, share)); }

  float16x8_t share;
};

}  // namespace

PoolingLoop half_max_loop() { return pool<LargestHalf>; }
PoolingLoop half_average_loop() { return pool<HalfAverage>; }

}  // namespace assay::neon
