#include "tests/score/language/language.h"

namespace score::language {

void add_in_f32(Kernels& kernels, const char* name, const char* op, const Run& run,
                uint64_t inputs) {
  kernels.add({.name = name, .op = op, .dtypes = f32, .traits = ASSAY_FINITE_ONLY},
              Prepare([=](const Call& call) {
                for (int i = 0; i < call.input_count(); ++i) {
                  require(has_dtype(call.input(i), inputs), "an input's dtype");
                }
                return run;
              }));
}

}  // namespace score::language

const AssayPlugin* assay_plugin() {
  namespace language = score::language;
  static assay::plugin::Plugin plugin("score_language");
  score::Kernels kernels(plugin);
  for (const auto add : {language::add_products, language::add_conversions, language::add_attention,
                         language::add_layers, language::add_scans, language::add_scatters})
    add(kernels);
  return plugin.get();
}
