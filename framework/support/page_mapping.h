// The worker uses this too, and links nothing of this folder.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <future>
#include <span>
#include <vector>

namespace assay {

// Gives large fresh memory its pages, on several cores: one would take longer than filling them.
// It is only a hint, and whatever it leaves out is mapped at its first touch.
inline void map_pages(std::span<std::byte> from_a_page_start) {
  constexpr size_t least_part_bytes = 16 << 20;
  constexpr size_t most_parts = 8;
  constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which a board's headers may lack
  const size_t units = from_a_page_start.size() / least_part_bytes;
  if (units < 2) return;
  const size_t part_bytes = (units + most_parts - 1) / most_parts * least_part_bytes;
  std::vector<std::future<int>> parts;
  for (std::span<std::byte> rest = from_a_page_start; !rest.empty();) {
    const std::span<std::byte> part = rest.first(std::min(rest.size(), part_bytes));
    parts.push_back(std::async(madvise, part.data(), part.size(), populate_write));
    rest = rest.subspan(part.size());
  }
}

}  // namespace assay
