#include "framework/worker/tracing/tracer.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <optional>
#include <string_view>

#include "framework/protocol/block_tracer.h"
#include "framework/worker/private_code.h"
#include "framework/worker/tracing/arm_tests.h"
#include "framework/worker/tracing/callbacks.h"
#include "framework/worker/tracing/interpreted_code.h"
#include "framework/worker/tracing/segments.h"

namespace assay::worker {
namespace {

// The paths through these depend on the heap and on the timing of threads.
bool is_toolchain_library(std::string_view path) {
  constexpr std::string_view names[] = {"libm.",      "libstdc++.", "libc++", "libgcc_s.",
                                        "libatomic.", "libgomp.",   "libomp", "libpthread.",
                                        "libdl.",     "librt."};
  const std::string_view file = path.substr(path.rfind('/') + 1);
  return std::ranges::any_of(names, [&](std::string_view name) { return file.starts_with(name); });
}

// Numbers the addresses in the plugin and its libraries.
class Sites {
 public:
  static constexpr uint64_t elsewhere = 0;

  explicit Sites(size_t own_libraries) {
    const std::vector<dl_phdr_info> libraries = loaded_libraries();
    for (const dl_phdr_info& library : std::span(libraries).subspan(own_libraries)) {
      if (is_toolchain_library(library.dlpi_name)) continue;
      // By its layout, since a library that was sent to the worker has no lasting name.
      const std::string_view headers(reinterpret_cast<const char*>(library.dlpi_phdr),
                                     library.dlpi_phnum * sizeof *library.dlpi_phdr);
      const uint64_t first_site = (std::hash<std::string_view>()(headers) | 1) << 32;
      for (const std::span<char> segment : segments_of(library, PT_LOAD)) {
        const auto start = reinterpret_cast<uintptr_t>(segment.data());
        ranges_.push_back({start, start + segment.size(), first_site + start - library.dlpi_addr});
      }
    }
  }

  uint64_t at(uintptr_t address) const {
    const Range* const range = range_of(address);
    if (range == nullptr) return elsewhere;
    return range->first_site + (address - range->start);
  }

  // To the end of the segment, or none for an address that is elsewhere.
  std::span<const uint32_t> words_from(uintptr_t address) const {
    const Range* const range = range_of(address);
    if (range == nullptr) return {};
    return {reinterpret_cast<const uint32_t*>(address), (range->end - address) / sizeof(uint32_t)};
  }

 private:
  struct Range {
    uintptr_t start;
    uintptr_t end;
    uint64_t first_site;
  };

  const Range* range_of(uintptr_t address) const {
    for (const Range& range : ranges_) {
      if (address >= range.start && address < range.end) return &range;
    }
    return nullptr;
  }

  std::vector<Range> ranges_;
};

// Turns the address that `place` gives of each item into its site.
template <typename Item, typename Place>
void number_sites(std::vector<Item>& items, Place place, const Sites& sites) {
  for (Item& item : items) std::invoke(place, item) = sites.at(std::invoke(place, item));
  std::erase_if(items, [&](Item& item) { return std::invoke(place, item) == Sites::elsewhere; });
  std::ranges::stable_sort(items, {}, place);
}

std::optional<InterpretedCode> interpreted;

protocol::Trace with_interpreted(protocol::Trace trace) {
  if (!interpreted) return trace;
  const auto merge = [](auto& items, const auto& more, auto site) {
    items.insert(items.end(), more.begin(), more.end());
    std::ranges::stable_sort(items, {}, site);
  };
  const protocol::Trace more = interpreted->finish();
  merge(trace.blocks, more.blocks, std::identity());
  merge(trace.comparisons, more.comparisons, &protocol::Comparison::site);
  merge(trace.tested_values, more.tested_values, &protocol::TestedValue::site);
  return trace;
}

}  // namespace

void trace_also(InterpretedCode code) { interpreted = code; }

Tracer::Tracer() : own_libraries_(count_loaded_libraries()) {
  if (std::getenv("ASSAY_BLOCK_TRACER") == nullptr) return;
  if (pipe2(emulator_pipe_.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
  for (const dl_phdr_info& library : loaded_libraries()) {
    for (const std::span<char> code : segments_of(library, PT_LOAD, PF_X)) {
      syscall(ASSAY_IGNORE_CODE_SYSCALL, code.data(), code.data() + code.size());
    }
  }
}

void Tracer::start() {
  if (has_emulator()) take_emulated_blocks();
  start_recording();
  if (interpreted) interpreted->start();
  is_tracing_ = true;
}

protocol::Trace Tracer::finish() {
  is_tracing_ = false;
  protocol::Trace trace = finish_recording();
  const bool asks_emulator = has_emulator() && trace.blocks.empty();
  if (asks_emulator) trace.blocks = take_emulated_blocks();
  if (trace.blocks.empty() && trace.comparisons.empty()) return with_interpreted(trace);

  const Sites sites(own_libraries_);
  if (asks_emulator && trace.comparisons.empty()) {
    for (const uint64_t address : trace.blocks) {
      for (const int64_t value : values_tested_by(sites.words_from(address))) {
        trace.tested_values.push_back({address, value});
      }
    }
  }
  number_sites(trace.blocks, std::identity(), sites);
  number_sites(trace.comparisons, &protocol::Comparison::site, sites);
  number_sites(trace.tested_values, &protocol::TestedValue::site, sites);
  return with_interpreted(std::move(trace));
}

std::vector<uint64_t> Tracer::take_emulated_blocks() const {
  std::vector<uint64_t> blocks;
  std::array<uint64_t, ASSAY_BLOCKS_AT_A_TIME> some;
  size_t count = 0;
  do {
    syscall(ASSAY_TAKE_BLOCKS_SYSCALL, static_cast<long>(emulator_pipe_[1]));
    const ssize_t bytes = read(emulator_pipe_[0], some.data(), sizeof some);
    count = std::max<ssize_t>(bytes, 0) / sizeof some[0];
    blocks.insert(blocks.end(), some.begin(), some.begin() + count);
  } while (count == some.size());
  // QEMU may have translated a block more than once.
  std::ranges::sort(blocks);
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

}  // namespace assay::worker
