#include "opencl/elementwise/dense.h"

#include <algorithm>
#include <string>

#include "opencl/common/lines.h"

namespace assay::opencl {
namespace {

constexpr int64_t enough_elements = 512;
constexpr size_t most_axes = 4;

// One input's view beside the output's, with all that is contiguous in both merged.
Dimensions view_of(Dimensions view, size_t operand) {
  for (Dimension& dimension : view) {
    dimension.strides = {dimension.strides[0], dimension.strides[operand]};
  }
  return simplified(view);
}

bool fills_the_output(const Dimensions& view, const Tensor& y) {
  const Dimensions alone = view_of(view, 0);
  return alone.size() == 1 && alone[0].strides[0] == 1 && alone[0].size == y.size();
}

// The macros of INDEX_IN in dense.cl, or nothing for a view that it cannot follow.
std::optional<std::vector<Define>> indexing_of(const std::string& name, Dimensions view,
                                               int64_t lanes) {
  Dimension& row = view.back();
  const int64_t step = row.strides[1];
  const bool has_whole_rows = view.size() == 1 || row.size % lanes == 0;
  if (view.size() > most_axes || !has_whole_rows || (step != 0 && step != 1)) return std::nullopt;
  row = {row.size / lanes, {lanes, step * lanes}};
  const auto is_awkward = [&](const Dimension& dimension) {
    return dimension.strides[1] < 0 || (step == 1 && dimension.strides[1] % lanes != 0);
  };
  if (std::ranges::any_of(view, is_awkward)) return std::nullopt;

  // The outermost size is not built in, so more tokens need no other program.
  view.insert(view.begin() + 1, most_axes - view.size(), Dimension{1, {}});
  std::vector<Define> defines = {{name + "_STEP", step}};
  for (size_t axis = 0; axis < most_axes; ++axis) {
    const Dimension& dimension = view[most_axes - 1 - axis];
    const std::string number = std::to_string(axis);
    if (axis + 1 < most_axes) defines.push_back({name + "_SIZE_" + number, dimension.size});
    defines.push_back({name + "_STRIDE_" + number, dimension.strides[1]});
  }
  return defines;
}

// A copy needs only the size of its elements.
int32_t storage_for(const DenseOp& op, const Tensor& tensor) {
  if (op.family != DenseFamily::copy) return storage_of(tensor.dtype());
  if (bytes_of(tensor) == 1) return ASSAY_U8;
  return bytes_of(tensor) == 2 ? ASSAY_U16 : ASSAY_U32;
}

}  // namespace

std::optional<Run> prepare_dense(const Call& call, const DenseOp& op, const Dimensions& view,
                                 int64_t input_origin) {
  const Tensor x = call.input(0);
  const Tensor y = call.output();
  Split split = split_for(call, {bytes_of(x), bytes_of(y)});
  const bool takes_dtypes = op.family == DenseFamily::copy
                                ? bytes_of(x) <= 4
                                : has_dtype(x, float_dtypes) && has_dtype(y, float_dtypes);
  if (!split.gpu || split.wide || !takes_dtypes || y.size() < enough_elements ||
      !fills_the_output(view, y)) {
    return std::nullopt;
  }
  const int second = op.family >= DenseFamily::arithmetic ? 1 : 0;
  const auto of_a = indexing_of("A", view_of(view, 1), split.lanes);
  const auto of_b = indexing_of("B", view_of(view, 1 + second), split.lanes);
  if (!of_a || !of_b || input_origin % split.lanes != 0) return std::nullopt;

  // Several vectors share the cost of starting a work-item, once there are too many for the cache.
  const int64_t vectors = divide_up(y.size(), split.lanes);
  constexpr int64_t most_steps = 8;
  const int64_t steps =
      std::min(vectors_per_item(call, vectors >= 8 * items_to_fill(call) ? 2 : 1), most_steps);
  Program program = {"elementwise/dense.cl",
                     {{"FAMILY", static_cast<int>(op.family)},
                      {"OP", op.op},
                      {"STEPS", steps},
                      {"X_STORAGE", storage_for(op, x)},
                      {"Y_STORAGE", storage_for(op, y)}}};
  program.defines.insert(program.defines.end(), of_a->begin(), of_a->end());
  program.defines.insert(program.defines.end(), of_b->begin(), of_b->end());
  split.bytes = 0;
  const Grid grid = {divide_up(vectors, steps * split.group)};
  return [=, kernel = split.kernel(call, program, "apply_dense"),
          elements = static_cast<uint32_t>(y.size()),
          origin_bytes = input_origin * bytes_of(x)](const Call& each) {
    Address a = each.input(0);
    a.offset += origin_bytes;
    kernel(each, grid, elements, a, each.input(second), each.output(), op.parameters);
  };
}

}  // namespace assay::opencl
