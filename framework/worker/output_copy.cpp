#include "framework/worker/output_copy.h"

#include <algorithm>
#include <cstring>

#include "framework/support/page_mapping.h"

namespace assay::worker {
namespace {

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

OutputCopy::Output::Output(const Target& target, size_t size)
    : arena(target), bytes(arena.reserve(size).first(size)) {
  if (size > 0 && target.memory_rules().is_mirrored) {
    mirror = target.buffer_for(bytes);
  } else {
    std::ranges::fill(bytes, std::byte{0});  // which puts its pages in place
  }
}

OutputCopy::OutputCopy(const TimedTensors& tensors) : tensors_(tensors) {
  for (const Layout& layout : tensors.output_layouts()) {
    outputs_.emplace_back(tensors.target(), layout.extent());
  }
}

void OutputCopy::take() {
  for (size_t number = 0; number < count(); ++number) {
    const Output& output = outputs_[number];
    if (output.mirror) tensors_.output(number).copy_to(*output.mirror, output.bytes);
  }
  tensors_.target().wait();
  std::vector<std::byte> no_scratch;
  for (size_t number = 0; number < count(); ++number) {
    Output& output = outputs_[number];
    output.is_on_the_host = !output.mirror;
    if (!output.mirror)
      copy_backwards(tensors_.output(number).read(no_scratch), output.bytes.data());
  }
}

std::span<const std::byte> OutputCopy::bytes(size_t output) {
  Output& wanted = outputs_[output];
  if (!wanted.is_on_the_host) {
    map_pages(wanted.bytes);
    wanted.mirror->download(wanted.bytes);
    tensors_.target().wait();
    wanted.is_on_the_host = true;
  }
  return wanted.bytes;
}

bool OutputCopy::equals(OutputCopy& other) {
  const auto is_equal = [&](size_t number) {
    const Output& ours = outputs_[number];
    const Output& theirs = other.outputs_[number];
    const size_t size = ours.bytes.size();
    if (ours.mirror && size >= least_bytes_compared_on_a_device) {
      return ours.mirror->equals(ours.bytes, *theirs.mirror, theirs.bytes.data());
    }
    return size == 0 || std::memcmp(bytes(number).data(), other.bytes(number).data(), size) == 0;
  };
  for (size_t number = 0; number < count(); ++number) {
    if (!is_equal(number)) return false;
  }
  return true;
}

double OutputCopy::poisoned_share() {
  size_t words = 0;
  size_t poisoned = 0;
  for (size_t number = 0; number < count(); ++number) {
    const uint64_t poison = tensors_.output(number).canary().word();
    const std::span<const std::byte> output = bytes(number);
    for (size_t at = 0; at + sizeof poison <= output.size(); at += sizeof poison) {
      if (std::memcmp(&output[at], &poison, sizeof poison) == 0) ++poisoned;
      ++words;
    }
  }
  return words == 0 ? 0 : static_cast<double>(poisoned) / static_cast<double>(words);
}

}  // namespace assay::worker
