// One pass of a reduction: it removes the middle axis of [outer, length, inner], or shortens it.
#pragma once

#include <functional>

#include "opencl/common/lines.h"

namespace assay::opencl {

// These three mirror reduce.cl.
enum class Merged { reals, integers, positions };
enum class Merge : int32_t { sum, product, least, greatest };
struct Pass {
  Format from;
  Format to;
  int64_t divisor = -1;
  Merge op;
  int32_t from_totals = 0;
  int32_t to_totals = 0;
  int32_t squares = 0;
  int32_t rank_flip = 0;
  int32_t position_flip = 0;
};

constexpr int64_t bytes_of_total(Merged merged) { return merged == Merged::reals ? 4 : 8; }

// How many totals a pass should leave of each line. More than one only on a CPU, whose cores then
// share the line.
int64_t totals_of_a_line(const Call& call, Merged merged, const Lines& lines);

using PassLaunch = std::function<void(const Call&, Address from, Address to)>;

// The pass gives [outer, lines.parts(), inner].
PassLaunch plan_pass(const Call& call, Merged merged, const Lines& lines, const Pass& pass);

}  // namespace assay::opencl
