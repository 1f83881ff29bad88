// What a work-group and a buffer may take, and the error of a plan that takes more.
#pragma once

#include <algorithm>
#include <assay/plugin.hpp>
#include <bit>
#include <cstdint>
#include <string>

namespace assay::opencl {

struct Limits {
  int64_t group_items = 0;
  int64_t local_bytes = 0;
  int64_t buffer_bytes = 0;

  // Not all of it, since some drivers keep a few bytes for themselves.
  bool has_local_room(int64_t bytes) const { return bytes < local_bytes; }

  // The largest power of two, up to `wanted`, that a group may have if each of its work-items
  // needs this much local memory.
  int64_t group_of(int64_t wanted, int64_t local_bytes_per_item = 0) const {
    const auto allowed = static_cast<uint64_t>(std::min(wanted, group_items));
    auto items = static_cast<int64_t>(std::bit_floor(allowed));
    while (items > 1 && !has_local_room(items * local_bytes_per_item)) items /= 2;
    return items;
  }
};

// A kernel, once built, cannot be launched as planned. See fitting.h.
struct Misfit : plugin::Unsupported {
  Misfit(const std::string& reason, int64_t kernel_items, int64_t excess_bytes)
      : Unsupported(reason), most_items(kernel_items), excess_local_bytes(excess_bytes) {}

  int64_t most_items;
  int64_t excess_local_bytes;  // not positive if only the group is too large
};

}  // namespace assay::opencl
