#include "framework/worker/placed_tensor.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>

#include "framework/worker/stop.h"

namespace assay::worker {
namespace {

// An address that is a multiple of this is as well aligned as any kernel could wish.
constexpr size_t ample_alignment = 256;

}  // namespace

PlacedTensor::PlacedTensor(const Layout& layout, Arena& arena, const PlacementRules& rules)
    : layout_(&layout),
      arena_(&arena),
      canary_(rules.canary),
      overread_bytes_(rules.overread_bytes) {
  const MemoryRules memory_rules = arena.target().memory_rules();
  const size_t reach = layout.extent() + overread_bytes_;
  if (round_up(reach, sizeof(uint64_t)) > memory_rules.largest_buffer) {
    decline("the device has no room for " + layout.spec().name + ", of " + std::to_string(reach) +
            " bytes; its largest buffer has " + std::to_string(memory_rules.largest_buffer));
  }
  choose_window(rules, memory_rules);
  const bool arena_is_too_large = arena.size() > memory_rules.largest_buffer;
  if (arena_is_too_large) fit_window(rules, memory_rules);
  if (arena_is_too_large || memory_rules.guard == Guard::sanitizer) {
    own_buffer_ = arena.target().buffer_for(window_);
  }
  buffer_ = own_buffer_ ? own_buffer_.get() : &arena.buffer();
}

void PlacedTensor::choose_window(const PlacementRules& rules, const MemoryRules& memory_rules) {
  const size_t alignment = std::max<size_t>(rules.alignment, layout_->natural_alignment());
  const size_t reach = layout_->extent() + overread_bytes_;
  const size_t margin = memory_rules.canary_bytes;
  const size_t aligned = round_up(margin + rules.skew, std::max(2 * alignment, ample_alignment));
  const size_t misaligned = aligned + alignment;
  const std::span<std::byte> memory = arena_->reserve(misaligned + reach + margin);

  const bool guarded = rules.guarded && memory_rules.guard == Guard::unmapped;
  size_t start = rules.placement == Placement::misaligned ? misaligned : aligned;
  size_t first = 0;
  size_t last = start + reach + margin;
  if (memory_rules.guard == Guard::sanitizer) {
    // The buffer's own ends are the guards. It cannot be empty.
    const bool starts_at_guard = rules.placement == Placement::start_guard && reach > 0;
    first = starts_at_guard ? start : start - alignment;
    last = start + reach;
  } else if (guarded && rules.placement == Placement::end_guard) {
    start = (memory.size() - reach) / alignment * alignment;
    first = start - margin;
    last = memory.size();
  } else if (guarded && rules.placement == Placement::start_guard) {
    start = 0;
    last = reach + margin;
  }
  start_ = memory.data() + start;
  window_ = memory.subspan(first, last - first);
}

// Makes the window a buffer that the device allows. A tensor that nearly fills one gives up its
// placement, and keeps as many canaries as there is room for.
void PlacedTensor::fit_window(const PlacementRules& rules, const MemoryRules& memory_rules) {
  const size_t step = std::max(rules.alignment, ample_alignment);
  // A buffer may be the very memory of its window, and kernels take its start to be aligned.
  const bool may_widen = memory_rules.guard != Guard::sanitizer;
  const size_t widening = may_widen ? reinterpret_cast<uintptr_t>(window_.data()) % step : 0;
  window_ = {window_.data() - widening, window_.size() + widening};
  if (window_.size() <= memory_rules.largest_buffer) return;

  const size_t reach = layout_->extent() + overread_bytes_;
  const size_t spare = memory_rules.largest_buffer - reach;
  const size_t before = std::min(memory_rules.canary_bytes, spare / 2) / step * step;
  const size_t after = std::min(memory_rules.canary_bytes, spare - before);
  window_ = arena_->reserve(before + reach + after).first(before + reach + after);
  start_ = window_.data() + before;
}

void PlacedTensor::write(std::span<const std::byte> dense) {
  std::byte* next = window_.data();
  layout_->for_each_row([&](size_t offset, size_t dense_offset, size_t size) {
    canary_.fill(next, start_ + offset);
    std::memcpy(start_ + offset, dense.data() + dense_offset, size);
    next = start_ + offset + size;
  });
  canary_.fill(next, window_.data() + window_.size());
  buffer_->upload(window_);
}

void PlacedTensor::poison() {
  canary_.fill(window_.data(), window_.data() + window_.size());
  buffer_->upload(window_);
}

std::array<std::span<std::byte>, 2> PlacedTensor::margins() const {
  return {std::span(window_.data(), start_), std::span(end(), window_.data() + window_.size())};
}

void PlacedTensor::lay_canaries() {
  for (const std::span<std::byte> margin : margins()) {
    canary_.fill(margin.data(), margin.data() + margin.size());
    if (!margin.empty()) buffer_->upload(margin);
  }
}

void PlacedTensor::fetch_canaries() const {
  for (const std::span<std::byte> margin : margins()) {
    if (!margin.empty()) buffer_->download(margin);
  }
}

void PlacedTensor::copy_to(const Buffer& destination, std::span<std::byte> part) const {
  destination.copy(part, *buffer_, start_);
}

bool PlacedTensor::holds(size_t offset, const Buffer& source,
                         std::span<const std::byte> values) const {
  return buffer_->equals({start_ + offset, values.size()}, source, values.data());
}

void PlacedTensor::overwrite(size_t offset, const Buffer& source,
                             std::span<const std::byte> values) const {
  if (!values.empty()) buffer_->copy({start_ + offset, values.size()}, source, values.data());
}

void PlacedTensor::poison_again(size_t offset, size_t size) const {
  if (size == 0) return;
  constexpr size_t word_bytes = sizeof(uint64_t);
  const size_t lead = reinterpret_cast<uintptr_t>(start_ + offset) % word_bytes;
  buffer_->fill({start_ + offset - lead, round_up(lead + size, word_bytes)}, canary_.word());
}

void PlacedTensor::check_canaries() const {
  const std::byte* const window_end = window_.data() + window_.size();
  if (const std::byte* damage = canary_.first_damage(window_.data(), start_)) fail_write(damage);
  if (canary_.first_damage(end(), window_end)) fail_write(canary_.last_damage(end(), window_end));
  const std::byte* gap = start_;
  layout_->for_each_row([&](size_t offset, size_t, size_t size) {
    if (const std::byte* damage = canary_.first_damage(gap, start_ + offset)) fail_write(damage);
    gap = start_ + offset + size;
  });
}

void PlacedTensor::check_unchanged(std::span<const std::byte> dense) const {
  layout_->for_each_row([&](size_t offset, size_t dense_offset, size_t size) {
    const std::byte* const row = start_ + offset;
    if (std::memcmp(row, dense.data() + dense_offset, size) == 0) return;
    const size_t same = std::mismatch(row, row + size, dense.data() + dense_offset).first - row;
    fail("changed " + layout_->spec().name + ", first at element " +
         std::to_string(layout_->element_at(dense_offset + same)));
  });
}

std::span<const std::byte> PlacedTensor::read(std::vector<std::byte>& scratch) const {
  if (layout_->dense()) return {start_, layout_->extent()};
  scratch.resize(layout_->dense_bytes());
  layout_->for_each_row([&](size_t offset, size_t dense_offset, size_t size) {
    std::memcpy(scratch.data() + dense_offset, start_ + offset, size);
  });
  return scratch;
}

void PlacedTensor::fail_write(const std::byte* address) const {
  char text[256];
  describe_access("wrote", address, text);
  fail(text);
}

void PlacedTensor::describe_access(const char* verb, const std::byte* address,
                                   std::span<char> text) const {
  const char* const name = layout_->spec().name.c_str();
  if (address >= start_ && address < end()) {
    std::snprintf(text.data(), text.size(), "%s in a gap between the rows of %s, at byte %td", verb,
                  name, address - start_);
    return;
  }
  // Only the address is known, so the access is taken to cover the element that it falls in.
  const bool before = address < start_;
  const size_t distance =
      round_up(before ? start_ - address : address - end() + 1, layout_->natural_alignment());
  const size_t length =
      std::snprintf(text.data(), text.size(), "%s %zu byte%s %s of %s", verb, distance,
                    distance == 1 ? "" : "s", before ? "before the start" : "past the end", name);
  if (!before && overread_bytes_ > 0 && distance > overread_bytes_ && length < text.size()) {
    std::snprintf(text.data() + length, text.size() - length, " (overread_bytes is %zu)",
                  overread_bytes_);
  }
}

}  // namespace assay::worker
