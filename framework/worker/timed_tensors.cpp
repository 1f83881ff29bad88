#include "framework/worker/timed_tensors.h"

#include <algorithm>

namespace assay::worker {
namespace {

size_t copies_for(const std::vector<Layout>& layouts, uint64_t cold_bytes) {
  constexpr size_t most_copies = 8;
  size_t bytes = 1;
  for (const Layout& layout : layouts) bytes += layout.spec().constant ? 0 : layout.extent();
  return cold_bytes == 0 ? 1 : std::min<size_t>(2 * cold_bytes / bytes + 1, most_copies);
}

// Visits every step but the first before it repeats one. It starts just past half way round, where
// the values have least in common with the case's own.
uint64_t step_of_turn(uint64_t turn, uint64_t steps) {
  constexpr uint64_t large_prime = 2654435761;
  if (turn == 0 || steps < 2) return 0;
  return 1 + (steps / 2 + (turn - 1) * large_prime) % (steps - 1);
}

}  // namespace

TimedTensors::TimedTensors(const KernelContext& context, const protocol::StartTiming& request,
                           Pools& pools)
    : context_(context),
      call_(request.call),
      layouts_(layouts_of(call_, {})),
      pools_(pools),
      rotated_copies_(copies_for(layouts_, request.cold_bytes)),
      positions_(rotated_copies_, std::vector<size_t>(layouts_.size())),
      offsets_(call_.inputs.size()) {
  placed_.reserve((rotated_copies_ + 1) * layouts_.size());
  if (pools.size() != call_.inputs.size()) throw protocol::Garbage("a pool is missing");
  for (size_t input = 0; input < pools.size(); ++input) {
    Pool& pool = pools[input];
    if (pool.bytes().size() < layouts_[input].extent()) throw protocol::Garbage("a short pool");
    pool.upload_to(context_.target);
    if (pool.steps() > 1) edited_.push_back(input);
  }
  // An input whose step is all of it is slow to edit, so it is spared if another will do.
  const auto changes_whole = [&](size_t input) {
    return pools_[input].step() == layouts_[input].extent();
  };
  if (!std::ranges::all_of(edited_, changes_whole)) std::erase_if(edited_, changes_whole);
}

size_t TimedTensors::bytes() const {
  size_t total = 0;
  for (const Layout& layout : layouts_) total += layout.extent();
  return total;
}

std::vector<std::span<const std::byte>> TimedTensors::pools() const {
  std::vector<std::span<const std::byte>> all;
  for (const Pool& pool : pools_) all.push_back(pool.bytes());
  return all;
}

std::span<const std::byte> TimedTensors::own_values(size_t input) const {
  return pools_[input].bytes().first(layouts_[input].extent());
}

void TimedTensors::place_tensor(size_t slot, size_t copy) {
  if (copy > 0 && layouts_[slot].spec().constant) {
    positions_[copy][slot] = positions_[0][slot];
    return;
  }
  const Run run{.nan_canaries = (context_.kernel.traits & ASSAY_FINITE_ONLY) == 0};
  PlacementRules rules = context_.placement_rules(call_, slot, run);
  rules.guarded = false;
  // Tensors that all start at one offset in their pages would compete for the same cache sets.
  rules.skew = slot % 4 * 1024;
  positions_[copy][slot] = placed_.size();
  PlacedTensor& placed =
      placed_.emplace_back(layouts_[slot], context_.arenas.at(slot, copy), rules);
  placed.lay_canaries();
  const size_t size = layouts_[slot].extent();
  if (slot >= pools_.size()) return placed.poison_again(/*offset=*/0, size);
  copy_to(placed, {0, size}, pools_[slot], /*origin=*/0);
}

void TimedTensors::place(bool constants, Invocation& invocation) {
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    if (layouts_[slot].spec().constant != constants) continue;
    for (size_t copy = 0; copy < rotated_copies_; ++copy) place_tensor(slot, copy);
    tensor(slot).bind(invocation.tensor(slot));
  }
  invocation.wait();
}

void TimedTensors::stage_spare(Invocation& invocation) {
  const size_t spare = rotated_copies_;
  if (positions_.size() == spare) {
    positions_.emplace_back(layouts_.size());
    for (size_t slot = 0; slot < layouts_.size(); ++slot) place_tensor(slot, spare);
  }
  stage(0, spare, invocation);
}

void TimedTensors::switch_to(size_t copy, Invocation& invocation) {
  copy_ = copy;
  for (size_t slot = 0; slot < layouts_.size(); ++slot) tensor(slot).bind(invocation.tensor(slot));
}

void TimedTensors::stage(uint64_t turn, size_t copy, Invocation& invocation) {
  switch_to(copy, invocation);
  change_inputs(turn);
  poison_outputs();
  invocation.wait();
}

void TimedTensors::change_inputs(uint64_t turn) {
  turn_ = turn;
  for (size_t input = 0; input < pools_.size(); ++input) {
    const Pool& pool = pools_[input];
    if (pool.steps() < 2) continue;
    offsets_[input] = step_of_turn(turn, pool.steps()) * pool.step();
    copy_from_pool(input, {0, layouts_[input].extent()}, offsets_[input]);
  }
}

void TimedTensors::poison_outputs() {
  for (size_t slot = pools_.size(); slot < layouts_.size(); ++slot) {
    tensor(slot).poison_again(/*offset=*/0, layouts_[slot].extent());
  }
}

void TimedTensors::copy_to(const PlacedTensor& tensor, Range range, const Pool& pool,
                           size_t origin) {
  for (size_t done = 0; done < range.size;) {
    const auto [buffer, values] = pool.piece_at(origin + done, range.size - done);
    tensor.overwrite(range.offset + done, buffer, values);
    done += values.size();
  }
}

TimedTensors::Range TimedTensors::range_of(Spot spot, size_t input) const {
  const size_t step = pools_[input].step();
  const size_t steps = layouts_[input].extent() / step;
  const size_t length = std::min<size_t>(spot.steps, (steps + 3) / 4);
  return {spot.position % (steps - length + 1) * step, length * step};
}

void TimedTensors::edit(Spot spot, uint64_t origin) {
  for (const size_t input : edited_) {
    const Pool& pool = pools_[input];
    copy_from_pool(input, range_of(spot, input), origin % pool.steps() * pool.step());
  }
}

void TimedTensors::restore(Spot spot) {
  for (const size_t input : edited_) {
    const Range range = range_of(spot, input);
    copy_from_pool(input, range, offsets_[input] + range.offset);
  }
}

void TimedTensors::poison_at(uint64_t position) {
  constexpr size_t spot_bytes = 64;
  for (size_t slot = pools_.size(); slot < layouts_.size(); ++slot) {
    const size_t size = std::min(spot_bytes, layouts_[slot].extent());
    tensor(slot).poison_again(position % (layouts_[slot].extent() - size + 1), size);
  }
}

// False for one that is quicker to download, too.
bool TimedTensors::is_known_unchanged(size_t input) const {
  const size_t size = layouts_[input].extent();
  if (!target().memory_rules().is_mirrored || size < least_bytes_compared_on_a_device) return false;
  for (size_t done = 0; done < size;) {
    const auto [buffer, values] = pools_[input].piece_at(done, size - done);
    if (!tensor(input).holds(done, buffer, values)) return false;
    done += values.size();
  }
  return true;
}

void TimedTensors::check_memory() {
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    const bool needs_elements = slot < pools_.size() && !is_known_unchanged(slot);
    if (needs_elements) {
      tensor(slot).fetch();
    } else {
      tensor(slot).fetch_canaries();
    }
    target().wait();
    tensor(slot).check_canaries();
    if (needs_elements) tensor(slot).check_unchanged(own_values(slot));
  }
}

}  // namespace assay::worker
