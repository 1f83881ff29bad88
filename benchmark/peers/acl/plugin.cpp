#include "function.h"

namespace assay::peers::acl {
// These f32 ops compare or clamp in a way that loses a NaN, or start from the largest finite value.
plugin::Description needs(const std::string& op, uint32_t kind) {
  const bool finite_only =
      kind == f32 && is_one_of(op, {"relu", "clamp", "min", "max", "reduce_min", "reduce_max",
                                    "arg_min", "arg_max"});
  return {.traits = finite_only ? uint32_t{ASSAY_FINITE_ONLY} : 0};
}

void add_kernel(Plugin& plugin, const std::string& op, uint32_t mask,
                const std::function<Function(const Call&)>& prepare) {
  add_by_kind(plugin, op, mask, needs, prepare);
}

}  // namespace assay::peers::acl

const AssayPlugin* assay_plugin() {
  using namespace assay::peers::acl;
  static assay::plugin::Plugin plugin(PEER_NAME);
  static const AssayPlugin* const described = [] {
    add_layers(plugin);
    add_elementwise(plugin);
    add_reductions(plugin);
    return plugin.get();
  }();
  return described;
}
