#include "function.h"

namespace assay::peers::acl {

constexpr Declaration contracts[] = {
    {"log", f32, "domain=1.2e-38,3.4e38 abs=9e-6"},
    {"softplus", f32, "domain=-inf,inf abs=9e-6"},
    {"log_softmax", f32, "abs=1e-5"},
    {"pow", f32, "domain=1e-9,1e9 domain.b=-4,4 ulp=640"},
    {"exp", f32, "domain=-inf,88.3"},
    {"tanh", f32, "abs=1.5e-7"},
    {"sin", f32, "domain=-128,128 abs=4.5e-6"},
    {"rsqrt", f32, "domain=1.2e-38,3.4e38"},
    {"floor", f32, "domain=-2.147e9,2.147e9"},
    {"gather", f32 | q8, "domain.indices=0,inf"},
};

// These f32 ops compare or clamp in a way that loses a NaN, or start from the largest finite value.
plugin::Description needs(const std::string& op, uint32_t kind) {
  const bool finite_only =
      kind == f32 && is_one_of(op, {"relu", "clamp", "min", "max", "reduce_min", "reduce_max",
                                    "arg_min", "arg_max", "log_softmax"});
  return {.traits = finite_only ? uint32_t{ASSAY_FINITE_ONLY} : 0,
          .contract = contract_among(contracts, op, kind)};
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
