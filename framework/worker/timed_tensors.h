#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "framework/worker/faults.h"
#include "framework/worker/invocation.h"
#include "framework/worker/kernel_context.h"
#include "framework/worker/pools.h"

namespace assay::worker {

// The tensors of a timing, with the pools that keep its inputs new. Pools lie on the device, if
// there is one, and every change is enqueued.
class TimedTensors {
 public:
  // A few steps of every input that takes edits. Each input wraps the numbers to its own size.
  struct Spot {
    uint64_t position = 0;
    uint64_t steps = 1;
  };

  // All three must outlive this.
  TimedTensors(const KernelContext& context, const protocol::StartTiming& request, Pools& pools);

  const Target& target() const { return context_.target; }
  const PlacedTensor& output(size_t number) const { return tensor(pools_.size() + number); }
  std::span<const Layout> layouts() const { return layouts_; }
  std::span<const Layout> output_layouts() const { return layouts().subspan(pools_.size()); }
  size_t bytes() const;
  // All the values that an input may be given.
  std::vector<std::span<const std::byte>> pools() const;
  bool inputs_can_change() const { return !edited_.empty(); }

  // Constants come before prepare, and the others after it.
  void place(bool constants, Invocation& invocation);
  // Each moves on to the next copy of the tensors, writes its inputs and poisons its outputs.
  // New inputs do not come again until a pool has been through all its steps.
  void stage_new_inputs(Invocation& invocation) { stage(++last_turn_, next_copy(), invocation); }
  void stage_own_inputs(Invocation& invocation) { stage(0, next_copy(), invocation); }
  void stage_again(Invocation& invocation) { stage(turn_, next_copy(), invocation); }
  // Stages the case's own inputs in a spare copy, which can later be switched to with no delay.
  void stage_spare(Invocation& invocation);
  void switch_to_spare(Invocation& invocation) { switch_to(rotated_copies_, invocation); }
  // Where the staged inputs start in their pools.
  const std::vector<uint64_t>& offsets() const { return offsets_; }

  // Changes nothing else, so the outputs keep what the last run wrote.
  void change_to_own_inputs() { change_inputs(0); }
  // Gives a spot the values that lie at `origin` in the pools, or else those that it was staged
  // with.
  void edit(Spot spot, uint64_t origin);
  void restore(Spot spot);
  void poison_outputs();
  // Poisons a few elements of each output.
  void poison_at(uint64_t position);

  // Fails for a damaged canary or a changed input. The case's own inputs must be staged.
  void check_memory();

 private:
  struct Range {
    size_t offset;
    size_t size;
  };

  // The tensor of a slot in the copy that is in use.
  const PlacedTensor& tensor(size_t slot) const { return placed_[positions_[copy_][slot]]; }
  std::span<const std::byte> own_values(size_t input) const;
  void place_tensor(size_t slot, size_t copy);
  size_t next_copy() const { return (copy_ + 1) % rotated_copies_; }
  void switch_to(size_t copy, Invocation& invocation);
  void stage(uint64_t turn, size_t copy, Invocation& invocation);
  void change_inputs(uint64_t turn);
  Range range_of(Spot spot, size_t input) const;
  static void copy_to(const PlacedTensor& tensor, Range range, const Pool& pool, size_t origin);
  void copy_from_pool(size_t input, Range range, size_t origin) const {
    copy_to(tensor(input), range, pools_[input], origin);
  }
  bool is_known_unchanged(size_t input) const;

  const KernelContext& context_;
  const protocol::CallSpec& call_;
  std::vector<Layout> layouts_;
  const Pools& pools_;
  std::vector<size_t> edited_;  // the inputs that take edits
  std::vector<PlacedTensor> placed_;
  size_t rotated_copies_;  // the spare comes after them
  // For each copy of the tensors, where each slot's is in placed_. All share the constants.
  std::vector<std::vector<size_t>> positions_;
  size_t copy_ = 0;
  uint64_t turn_ = 0;  // numbers the staged inputs; the case's own are 0
  uint64_t last_turn_ = 0;
  std::vector<uint64_t> offsets_;
  WatchedTensors watched_{placed_};
};

}  // namespace assay::worker
