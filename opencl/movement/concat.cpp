#include "opencl/movement/concat.h"

#include <algorithm>

#include "opencl/movement/words.h"

namespace assay::opencl {
namespace {

// These mirror concat.cl.
constexpr int inputs_per_launch = 4;
struct Joint {
  Divisor row;
  int64_t vectors;
  int64_t pitch, first_column;
  std::array<int32_t, inputs_per_launch> ends;
};

bool is_contiguous(const Tensor& tensor) {
  const Dimensions view = simplified(broadcast(tensor, {}));
  return view.size() == 1 && (view[0].size <= 1 || view[0].strides[0] == 1);
}

}  // namespace

std::optional<Run> prepare_joined_rows(const Call& call) {
  const Tensor y = call.output();
  const Split split = split_for_words(call);
  if (!split.gpu || split.wide || y.size() == 0 || !is_contiguous(y)) return std::nullopt;
  const int axis = axis_of(call);
  const auto words_in_a_row = [&](const Tensor& x) {
    return x.size(axis, x.rank()) * words_per_element(x);
  };
  const int inputs = call.input_count();
  for (int input = 0; input < inputs; ++input) {
    const Tensor x = call.input(input);
    if (!same_format(x, y) || !is_contiguous(x) || words_in_a_row(x) % split.lanes != 0)
      return std::nullopt;
  }

  std::vector<Joint> joints;
  int64_t first_column = 0;
  for (int first = 0; first < inputs; first += inputs_per_launch) {
    Joint joint = {.pitch = words_in_a_row(y) / split.lanes, .first_column = first_column};
    int32_t columns = 0;
    for (int i = 0; i < inputs_per_launch; ++i) {
      if (first + i < inputs)
        columns += narrowed(words_in_a_row(call.input(first + i)) / split.lanes);
      joint.ends[i] = columns;
    }
    joint.row = Divisor(columns);
    joint.vectors = y.size(0, axis) * columns;
    joints.push_back(joint);
    first_column += columns;
  }
  return [=, kernel = split.kernel(call, {"movement/concat.cl"}, "concat")](const Call& each) {
    int first = 0;
    // The last input stands in for those that a launch lacks.
    const auto input = [&](int i) { return each.input(std::min(first + i, inputs - 1)); };
    for (const Joint& joint : joints) {
      kernel(each, kernel.grid_for(joint.vectors), joint, input(0), input(1), input(2), input(3),
             each.output());
      first += inputs_per_launch;
    }
  };
}

}  // namespace assay::opencl
