// Plans a visit to the elements of up to four strided tensors, of which the first is the output.
//
// Axes that are contiguous in all of them merge. The innermost is then a row, and rows are cut
// into pieces: one vector on a GPU, so that neighbouring work-items touch neighbouring memory,
// and thousands of elements on a CPU.
#pragma once

#include <array>
#include <vector>

#include "opencl/common/divisor.h"
#include "opencl/common/split.h"

namespace assay::opencl {

// One value for each operand, in elements.
using Offsets = std::array<int64_t, 4>;

struct Dimension {
  int64_t size;
  Offsets strides;
};

// Outermost first.
using Dimensions = std::vector<Dimension>;

// The output's dimensions, with each input broadcast to them.
Dimensions broadcast(const Tensor& output, const std::vector<Tensor>& inputs);

// Without dimensions of size 1, and with contiguous ones merged. Never empty.
Dimensions simplified(const Dimensions& dimensions);

// Axis in walk.cl.
struct Axis {
  Divisor size;
  Offsets strides = {};
};

// The dimensions as an array of Axis, innermost first.
Buffer upload_axes(const Call& call, const Dimensions& dimensions);

class Walk {
 public:
  Walk(const Call& call, const Split& split, const Dimensions& dimensions, Offsets origins = {});

  // Over a dense output, with the numbers of the row and of the column as operands 1 and 2.
  static Walk over_rows(const Call& call, const Split& split, int64_t rows, int64_t length);

  // Launches a kernel whose parameters begin with WALK.
  template <typename... Arguments>
  void operator()(const Kernel& kernel, const Call& call, const Arguments&... arguments) const {
    kernel(call, grid_, plan_, axes_, arguments...);
  }

 private:
  Walk() = default;
  void plan(const Call& call, const Split& split, Dimensions dimensions);

  struct Plan {
    Offsets origins;
    Offsets strides;
    Divisor pieces_per_row;
    int64_t row_length;
    int64_t pieces;
    int32_t rank;
    int32_t piece_length;
    int32_t steps;
    int32_t shift_mask;
    std::array<Axis, 2> near;
  };

  Plan plan_{.pieces_per_row = Divisor()};
  Buffer axes_;
  Grid grid_;
};

}  // namespace assay::opencl
