#include "framework/worker/timed_tensors.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// The copies of a tensor take the banks of arenas after its pool's.
constexpr size_t pool_bank = 0;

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

// From the end, where work that is still under way arrives last.
void copy_backwards(std::span<const std::byte> source, std::byte* destination) {
  constexpr size_t piece_bytes = 1 << 14;
  for (size_t end = source.size(); end > 0;) {
    const size_t size = std::min(end, piece_bytes);
    end -= size;
    std::memcpy(destination + end, source.data() + end, size);
  }
}

}  // namespace

TimedTensors::TimedTensors(const KernelContext& context, const protocol::StartTiming& request)
    : context_(context),
      call_(request.call),
      layouts_(layouts_of(call_, {})),
      pool_part_bytes_(std::bit_floor(context.target.memory_rules().largest_buffer)),
      rotated_copies_(copies_for(layouts_, request.cold_bytes)),
      positions_(rotated_copies_, std::vector<size_t>(layouts_.size())),
      offsets_(call_.inputs.size()) {
  placed_.reserve((rotated_copies_ + 1) * layouts_.size());
  if (request.pools.size() != call_.inputs.size()) throw protocol::Garbage("a pool is missing");
  for (size_t input = 0; input < request.pools.size(); ++input) read_pool(request.pools, input);
  for (size_t input = 0; input < pools_.size(); ++input) {
    if (pools_[input].steps() < 2) continue;
    upload(pools_[input]);
    edited_.push_back(input);
  }
  // An input whose step is all of it is slow to edit, so it is spared if another will do.
  const auto changes_whole = [&](size_t input) {
    return pools_[input].step == layouts_[input].extent();
  };
  if (!std::ranges::all_of(edited_, changes_whole)) std::erase_if(edited_, changes_whole);
}

void TimedTensors::read_pool(std::span<const protocol::InputPool> all, size_t input) {
  const auto [bytes, step] = all[input];
  if (step == 0 || bytes < layouts_[input].extent()) throw protocol::Garbage("a short pool");
  protocol::Channel& channel = context_.channel;
  Arena& arena = context_.arenas.at(input, pool_bank);
  std::span<std::byte> memory;
  try {
    memory = arena.reserve(bytes).first(bytes);
  } catch (const Stop&) {
    // The reply can only follow the whole request.
    for (const protocol::InputPool& unread : all.subspan(input)) {
      std::vector<std::byte> discarded(unread.bytes);
      channel.read_data(channel.next_frame(), discarded);
    }
    throw;
  }
  channel.read_data(channel.next_frame(), memory);
  pools_.push_back({memory, step});
}

void TimedTensors::upload(Pool& pool) const {
  for (std::span<std::byte> rest = pool.bytes; !rest.empty();) {
    const std::span<std::byte> part = rest.first(std::min(rest.size(), pool_part_bytes_));
    pool.parts.push_back(context_.target.buffer_for(part));
    pool.parts.back()->upload(part);
    rest = rest.subspan(part.size());
  }
}

size_t TimedTensors::bytes() const {
  size_t total = 0;
  for (const Layout& layout : layouts_) total += layout.extent();
  return total;
}

std::vector<std::span<const std::byte>> TimedTensors::pools() const {
  std::vector<std::span<const std::byte>> all;
  for (const Pool& pool : pools_) all.push_back(pool.bytes);
  return all;
}

std::span<const std::byte> TimedTensors::own_values(size_t input) const {
  return pools_[input].bytes.first(layouts_[input].extent());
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
  placed_.emplace_back(layouts_[slot], context_.arenas.at(slot, pool_bank + 1 + copy), rules);
  if (slot < pools_.size()) {
    placed_.back().write(own_values(slot));
  } else {
    placed_.back().poison();
  }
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
  turn_ = turn;
  switch_to(copy, invocation);
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    const Range whole{0, layouts_[slot].extent()};
    if (slot >= pools_.size()) {
      tensor(slot).poison_again(whole.offset, whole.size);
    } else if (const Pool& pool = pools_[slot]; pool.steps() > 1) {
      offsets_[slot] = step_of_turn(turn, pool.steps()) * pool.step;
      copy_from_pool(slot, whole, offsets_[slot]);
    }
  }
  invocation.wait();
}

void TimedTensors::change_to_own_inputs() {
  turn_ = 0;
  for (size_t input = 0; input < pools_.size(); ++input) {
    offsets_[input] = 0;
    if (pools_[input].steps() > 1) copy_from_pool(input, {0, layouts_[input].extent()}, 0);
  }
}

void TimedTensors::copy_from_pool(size_t input, Range range, size_t origin) {
  const Pool& pool = pools_[input];
  for (size_t done = 0; done < range.size;) {
    const size_t from = (origin + done) % pool.bytes.size();
    const size_t left_in_part = pool_part_bytes_ - from % pool_part_bytes_;
    const size_t size = std::min({range.size - done, pool.bytes.size() - from, left_in_part});
    tensor(input).overwrite(range.offset + done, *pool.parts[from / pool_part_bytes_],
                            pool.bytes.subspan(from, size));
    done += size;
  }
}

TimedTensors::Range TimedTensors::range_of(Spot spot, size_t input) const {
  const size_t step = pools_[input].step;
  const size_t steps = layouts_[input].extent() / step;
  const size_t length = std::min<size_t>(spot.steps, (steps + 3) / 4);
  return {spot.position % (steps - length + 1) * step, length * step};
}

void TimedTensors::edit(Spot spot, uint64_t origin) {
  for (const size_t input : edited_) {
    const Pool& pool = pools_[input];
    copy_from_pool(input, range_of(spot, input), origin % pool.steps() * pool.step);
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

OutputBytes TimedTensors::room_for_outputs() const {
  OutputBytes room;
  for (const Layout& layout : output_layouts()) room.emplace_back(layout.extent());
  return room;
}

void TimedTensors::copy_outputs(OutputBytes& room) {
  for (size_t slot = pools_.size(); slot < layouts_.size(); ++slot) tensor(slot).fetch();
  context_.target.wait();
  std::vector<std::byte> no_scratch;
  for (size_t output = 0; output < room.size(); ++output) {
    copy_backwards(tensor(pools_.size() + output).read(no_scratch), room[output].data());
  }
}

double TimedTensors::poisoned_share(const OutputBytes& outputs) const {
  size_t words = 0;
  size_t poisoned = 0;
  for (size_t output = 0; output < outputs.size(); ++output) {
    const uint64_t poison = tensor(pools_.size() + output).canary().word();
    const std::vector<std::byte>& bytes = outputs[output];
    for (size_t at = 0; at + sizeof poison <= bytes.size(); at += sizeof poison) {
      if (std::memcmp(&bytes[at], &poison, sizeof poison) == 0) ++poisoned;
      ++words;
    }
  }
  return words == 0 ? 0 : static_cast<double>(poisoned) / static_cast<double>(words);
}

void TimedTensors::check_memory() {
  for (size_t slot = 0; slot < layouts_.size(); ++slot) tensor(slot).fetch();
  context_.target.wait();
  for (size_t slot = 0; slot < layouts_.size(); ++slot) {
    tensor(slot).check_canaries();
    if (slot < pools_.size()) tensor(slot).check_unchanged(own_values(slot));
  }
}

}  // namespace assay::worker
