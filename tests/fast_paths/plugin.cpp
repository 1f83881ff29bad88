// Kernels with a slip in a fast path, named SET.faulty.WHAT.OP, and their correct twins.
#include "tests/fast_paths/layers/kernels.h"
#include "tests/fast_paths/mobile/kernels.h"
#include "tests/fast_paths/server/kernels.h"
#include "tests/fast_paths/tensors/kernels.h"

const AssayPlugin* assay_plugin() {
  static assay::plugin::Plugin plugin("fast_paths");
  const auto add_set = [](const std::string& name, void (*add_kernels)(score::Kernels&)) {
    score::Kernels kernels(plugin, name + ".");
    add_kernels(kernels);
  };
  add_set("layers", score::layers::add_kernels);
  add_set("tensors", score::tensors::add_kernels);
  add_set("mobile", score::mobile::add_kernels);
  add_set("server", score::server::add_kernels);
  return plugin.get();
}
