#pragma once

#include <link.h>

#include <span>
#include <vector>

namespace assay::worker {

// Where the segments of a library lie that have this type, and all of these flags.
inline std::vector<std::span<char>> segments_of(const dl_phdr_info& library, uint32_t type,
                                                uint32_t flags = 0) {
  std::vector<std::span<char>> segments;
  for (const auto& header : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (header.p_type != type || (header.p_flags & flags) != flags) continue;
    segments.emplace_back(reinterpret_cast<char*>(library.dlpi_addr + header.p_vaddr),
                          header.p_memsz);
  }
  return segments;
}

}  // namespace assay::worker
