// arg_min, arg_max and top_k. They only compare, so they are exact.
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <numeric>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/reductions/slices.h"

namespace assay {
namespace {

int resolve_indexed_axis(Signature& signature) {
  const int axis = resolve_axis(signature);
  const int64_t length = signature.inputs[0].shape[axis];
  if (length - 1 > INT32_MAX) refuse("an s32 cannot index an axis of {} elements", length);
  return axis;
}

Rows rows_of(const Call& call) {
  return {call.inputs[0].shape(), static_cast<int>(call.params.integer("axis"))};
}

Bounded position_as(const TensorType& output, int64_t position) {
  return output.dtype == DType::s32 ? exactly(position) : Bounded{static_cast<double>(position)};
}

void resolve_arg(Signature& signature) {
  const int axis = resolve_indexed_axis(signature);
  Shape shape = signature.inputs[0].shape;
  if (shape[axis] == 0) refuse("axis {} is empty, so it has no extreme", axis);
  shape[axis] = 1;
  if (!signature.params.flag("keep_dims")) shape.erase(shape.begin() + axis);
  signature.outputs = {{DType::s32, shape}};
}

Oracle arg_oracle(Extreme wanted, const Call& call) {
  return [wanted, &x = call.inputs[0], &y = call.outputs[0], rows = rows_of(call),
          last = call.params.flag("last")](size_t, int64_t row) {
    const int64_t first = rows.index(row, 0);
    int64_t best = 0;
    for (int64_t position = 1; position < rows.length; ++position) {
      const int64_t challenger = first + position * rows.inner;
      const int64_t holder = first + best * rows.inner;
      const bool wins =
          last ? !beats(wanted, x, holder, challenger) : beats(wanted, x, challenger, holder);
      if (wins) best = position;
    }
    return position_as(y, best);
  };
}

void resolve_top_k(Signature& signature) {
  const int axis = resolve_indexed_axis(signature);
  Shape shape = signature.inputs[0].shape;
  require_range(signature.params, "k", 0, shape[axis]);
  shape[axis] = signature.params.integer("k");
  signature.outputs = {inherited(signature.inputs[0], shape), {DType::s32, shape}};
}

class TopK {
 public:
  explicit TopK(const Call& call)
      : x_(call.inputs[0]),
        outputs_(call.outputs),
        largest_(call.params.flag("largest")),
        from_(rows_of(call)),
        to_({from_.outer, call.params.integer("k"), from_.inner}, 1) {}

  Bounded operator()(size_t output, int64_t index) {
    const int64_t row = to_.row_of(index);
    // The rows of one outer index interleave in the output, so all of them are kept.
    rankings_.resize(from_.inner);
    Ranking& ranking = rankings_[row % from_.inner];
    if (ranking.row != row) ranking = {row, best_of(row)};
    const int64_t position = ranking.positions[to_.position_of(index)];
    return output == 0 ? copy_of(x_, from_.index(row, position), outputs_[0])
                       : position_as(outputs_[1], position);
  }

 private:
  struct Ranking {
    int64_t row = -1;
    std::vector<int64_t> positions;
  };

  std::vector<int64_t> best_of(int64_t row) const {
    std::vector<int64_t> positions(from_.length);
    std::iota(positions.begin(), positions.end(), 0);
    const int64_t first = from_.index(row, 0);
    const auto comes_first = [&](int64_t left, int64_t right) {
      const int64_t left_index = first + left * from_.inner;
      const int64_t right_index = first + right * from_.inner;
      if (is_below(x_, left_index, right_index)) return !largest_;
      if (is_below(x_, right_index, left_index)) return largest_;
      return left < right;
    };
    const auto end = positions.begin() + to_.length;
    std::ranges::partial_sort(positions, end, comes_first);
    return {positions.begin(), end};
  }

  const Tensor& x_;
  std::span<const TensorType> outputs_;
  bool largest_;
  Rows from_;
  Rows to_;
  std::vector<Ranking> rankings_;
};

Extreme extreme_kept(const Params& top_k_params) {
  return top_k_params.flag("largest") ? Extreme::greatest : Extreme::least;
}

// `wanted` is empty for top_k, whose parameter decides.
Op selection_op(std::optional<Extreme> wanted, Op op) {
  using enum Fill;
  const auto plant = [wanted](Tensor& x, const Signature& signature, Fill fill, Random& random) {
    const Params& params = signature.params;
    const Extreme extreme = wanted ? *wanted : extreme_kept(params);
    plant_extreme(extreme, x, {x.shape(), params.integers("axis")}, fill, random);
  };
  op.inputs = {{.name = "x", .adjust = plant}};
  op.dtypes = float_dtypes + q8_dtypes + DTypeSet{DType::s32};
  op.fills = {uniform, ties,   positive, negative, offset,   extremes, maximum,
              special, masked, trend,    outliers, dominant, sparse};
  op.cost = cost_per_input(1);
  op.family = "selection";
  op.bound = "Exact, since it only compares.";
  return op;
}

Op arg_op(const std::string& name, std::string_view adjective, Extreme wanted) {
  return selection_op(
      wanted,
      {
          .name = name,
          .summary =
              fmt::format("The s32 index of the {} element along an axis, or of a NaN.", adjective),
          .params = {integer_param("axis", "0", "the axis to search"),
                     flag_param("keep_dims", true, "whether that axis stays, with length 1"),
                     flag_param("last", false, "whether a tie goes to the highest index")},
          .example = name + " f32:7x33 axis=1",
          .resolve = resolve_arg,
          .oracle = [wanted](const Call& call) { return arg_oracle(wanted, call); },
          .benchmarks = {name + " {dtype}:1024x1024 axis=0", name + " {dtype}:1024x1024 axis=1"},
          .draw = draw_arg_extreme,
          .contract_words = {.result_errors = false},
      });
}

}  // namespace

void add_selection_ops(Catalogue& catalogue) {
  catalogue.add(arg_op("arg_min", "least", Extreme::least));
  catalogue.add(arg_op("arg_max", "greatest", Extreme::greatest));
  catalogue.add(selection_op(
      std::nullopt,
      {
          .name = "top_k",
          .summary =
              "The k most extreme elements along an axis, sorted, and their s32 indices. NaN "
              "is above every number, and a tie goes to the lower index.",
          .params = {integer_param("k", required, "how many to keep"),
                     integer_param("axis", "-1", "the axis to search"),
                     flag_param("largest", true, "whether to keep the largest or the smallest")},
          .outputs = {{"values"}, {"indices"}},
          .example = "top_k f32:7x33 k=5",
          .resolve = resolve_top_k,
          .oracle = [](const Call& call) { return TopK(call); },
          .benchmarks = {"top_k {dtype}:256x1000 k=5"},
          .draw = draw_top_k,
      }));
}

}  // namespace assay
