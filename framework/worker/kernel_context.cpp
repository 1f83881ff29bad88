#include "framework/worker/kernel_context.h"

#include <algorithm>

namespace assay::worker {

InputData::InputData(protocol::Channel& channel, const protocol::TensorSpec& spec)
    : size_(Layout(spec, 0).dense_bytes()),
      bytes_(std::make_unique_for_overwrite<std::byte[]>(size_)) {
  channel.read_data(channel.next_frame(), {bytes_.get(), size_});
}

PlacementRules KernelContext::placement_rules(const protocol::CallSpec& call, size_t slot,
                                              const Run& run) const {
  const bool input = slot < call.inputs.size();
  const auto& spec = input ? call.inputs[slot] : call.outputs[slot - call.inputs.size()];
  const bool is_spared =
      run.misaligned_tensor >= 0 && run.misaligned_tensor != static_cast<int>(slot);
  return {.placement = is_spared ? Placement::start_guard : run.placement,
          .alignment = std::max(kernel.alignment, run.alignment),
          .overread_bytes = input ? kernel.overread_bytes : 0,
          .canary = Canary(spec.canary, run.nan_canaries, slot)};
}

// Tensors get different gaps, to catch a kernel that uses one's strides for another. An output
// that is to lie on an input has to share its strides, though.
std::vector<Layout> layouts_of(const protocol::CallSpec& call, const Session& session) {
  const bool in_place =
      std::ranges::any_of(session.runs, [](const Run& run) { return run.in_place_input >= 0; });
  constexpr int64_t gaps[] = {3, 1, 5, 2, 7};
  std::vector<Layout> layouts;
  layouts.reserve(call.inputs.size() + call.outputs.size());
  for (const auto* specs : {&call.inputs, &call.outputs}) {
    for (const protocol::TensorSpec& spec : *specs) {
      const int64_t gap = gaps[in_place ? 0 : layouts.size() % std::size(gaps)];
      layouts.emplace_back(spec, session.padded ? gap : 0);
    }
  }
  return layouts;
}

}  // namespace assay::worker
