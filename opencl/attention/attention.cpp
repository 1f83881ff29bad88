// Registers the kernels of attention.
#include "opencl/attention/kernels.h"
#include "opencl/kernels.h"
#include "opencl/layer/variants.h"

namespace assay::opencl {
namespace attention {
namespace {

void add_kernels(plugin::Plugin& plugin, const std::string& op) {
  const auto add = [&](const std::string& variant, uint64_t dtypes, const Prepare& prepare,
                       std::vector<plugin::Tunable> tunables) {
    plugin::Description description = describe(op + "_" + variant, op, dtypes);
    const bool uses_tensor_cores = dtypes != float_dtypes;
    if (uses_tensor_cores) description.alignment = 16;
    tunables.insert(tunables.begin(), {"splits", {0, 1, 3, 8, 32}});
    description.tunables = std::move(tunables);
    plugin.add(description, fitted(prepare));
  };
  add("lanes", float_dtypes, prepare_lanes, {});
  add("tiled", float_dtypes, prepare_tiled,
      {{"across", {0, 8, 16}}, {"item_rows", {0, 4, 8}}, {"item_keys", {0, 4, 8}}});
  add("streamed", float_dtypes, prepare_streamed, {{"item_keys", {0, 4, 8}}});
  const uint64_t of_16_bits = plugin::dtypes(ASSAY_F16, ASSAY_BF16);
  add("mma", of_16_bits, prepare_mma, {{"keys", {0, 64, 32}}, {"fragments", {0, 1, 2}}});
  add("wgmma", of_16_bits, prepare_wgmma,
      {{"keys", {0, 64, 96, 128, 192}}, {"consumers", {0, 1, 2, 3}}, {"copies", {0, 1, 2}}});
  add("tf32x3", plugin::dtypes(ASSAY_F32), prepare_tf32x3, {{"warps", {0, 4, 8}}});
}

}  // namespace
}  // namespace attention

void add_attention(plugin::Plugin& plugin) {
  attention::add_kernels(plugin, "attention");
  attention::add_kernels(plugin, "masked_attention");
}

}  // namespace assay::opencl
