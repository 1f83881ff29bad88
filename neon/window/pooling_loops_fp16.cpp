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

}  // namespace

PoolingLoop half_max_loop() { return pool<LargestHalf>; }

}  // namespace assay::neon
