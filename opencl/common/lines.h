// Plans how teams of work-items share the lines of a dense tensor [outer, length, inner].
#pragma once

#include <bit>

#include "opencl/common/split.h"

namespace assay::opencl {

inline int64_t power_of_two_from(int64_t value) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(value)));
}

// Lines in team.cl.
struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;
  int64_t part_length = length;
  int32_t team = 1;

  bool along() const { return inner == 1; }
  int64_t parts() const { return length == 0 ? 1 : divide_up(length, part_length); }
  // The lines that one team takes together count once.
  int64_t teams(const Split& split) const { return outer * divide_up(inner, split.lanes); }
  // The vectors in one part of a line.
  int64_t vectors(const Split& split) const {
    return along() ? divide_up(part_length, split.lanes) : part_length;
  }
  Grid grid(const Split& split) const {
    return {divide_up(teams(split), split.group / team), parts()};
  }
};

inline Lines lines_along(const Tensor& tensor, int axis) {
  return {tensor.size(0, axis), tensor.dim(axis), tensor.size(axis + 1, tensor.rank())};
}

// The work-items that keep the device busy.
int64_t items_to_fill(const Call& call);

// Chooses the size of a team, and cuts a few long lines into parts, to fill the device.
Lines with_teams(const Call& call, const Split& split, Lines lines);

}  // namespace assay::opencl
