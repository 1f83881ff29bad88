// How an op's indices address the slices of its first input.
#pragma once

#include <array>
#include <vector>

#include "opencl/common/family.h"

namespace assay::opencl {

struct Addressing {
  // Under the last two, the innermost axis of the slices goes on from the index.
  enum class Rule : uint8_t { from_either_end, from_the_start, linear, circular };

  int index_input = 1;
  Rule rule = Rule::from_either_end;
  int64_t width = 1;  // of a slice, in elements
  // Of each axis that the slices lie along, innermost first: its size, and its steps in places and
  // in indices.
  std::vector<std::array<int64_t, 3>> axes = {};
  // Of each coordinate that the indices give: its length, and its step in places.
  std::vector<std::array<int64_t, 2>> coordinates = {};
  // Slices can meet only within a line of so many, which lie so far apart.
  int64_t line_length = 0;
  int64_t line_spacing = 1;

  int64_t slices() const;
  // For find_places in slices.cl.
  std::vector<int64_t> table() const;
};

Addressing by_elements(const Call& call);
Addressing by_tuples(const Call& call, int batch_axes);
Addressing by_rows(const Call& call);
Addressing by_positions(const Call& call);

}  // namespace assay::opencl
