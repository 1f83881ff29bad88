#include "tests/score/score.h"

const AssayPlugin* assay_plugin() {
  static assay::plugin::Plugin plugin("score");
  score::Kernels kernels(plugin);
#ifdef SCORE_OPENCL
  score::add_opencl(kernels);
#else
  for (const auto add :
       {score::add_convolutions, score::add_elementwise, score::add_memory, score::add_movement,
        score::add_normalization, score::add_products, score::add_quantized, score::add_reductions,
        score::add_suppression, score::add_windows}) {
    add(kernels);
  }
#endif
  return plugin.get();
}
