// The ops that work along an axis: reductions, softmax, gather and strided_slice.
#include <arm_compute/runtime/NEON/functions/NEGather.h>
#include <arm_compute/runtime/NEON/functions/NEReductionOperation.h>
#include <arm_compute/runtime/NEON/functions/NESoftmaxLayer.h>
#include <arm_compute/runtime/NEON/functions/NEStridedSlice.h>

#include "function.h"

namespace assay::peers::acl {
namespace {

// Merged around the axes, any rank fits the library, and its rows are as long as they can be.
struct Merged : Around {
  using Around::Around;

  Shape shape() const { return with_length(length); }
  Shape with_length(int64_t count) const {
    return inner == 1 ? Shape{outer, count} : Shape{outer, count, inner};
  }
  // The library counts from the innermost.
  int axis() const { return inner == 1 ? 0 : 1; }
};

Function reduction(const Call& call, const char* axes, arm::ReductionOperation operation) {
  Function f(call);
  const Merged merged(call.input(0), call.integers(axes));
  return f.configure<arm::NEReductionOperation>(f.input(0, merged.shape()),
                                                f.output(merged.with_length(1)),
                                                static_cast<unsigned>(merged.axis()), operation);
}

template <typename Class>
Function softmax(const Call& call) {
  require_uniform(call, f32 | q8);
  const Merged merged(call.input(0), call.integers("axis"));
  require(merged.axis() == 0, "an axis other than the last");
  require(call.real("beta") > 0, "beta must be positive");
  Function f(call);
  return f.configure<Class>(f.input(0, merged.shape()), f.output(merged.shape()),
                            static_cast<float>(call.real("beta")));
}

Function gather(const Call& call) {
  require_same_quantization(call.input(0), call.output());
  Function f(call);
  const Merged merged(call.input(0), call.integers("axis"));
  const int64_t count = call.input(1).size();
  return f.configure<arm::NEGather>(f.input(0, merged.shape()), f.input(1, {count}),
                                    f.output(merged.with_length(count)), merged.axis());
}

Function strided_slice(const Call& call) {
  require_same_quantization(call.input(0), call.output());
  const int rank = call.input(0).rank();
  require(rank >= 1 && rank <= 4, "the rank");
  arm::Coordinates begin, end, strides;
  int32_t begin_mask = 0, end_mask = 0, shrink_mask = 0;
  int first = 0;  // the library drops outer axes of size 1
  while (first + 1 < rank && call.input(0).dim(first) == 1) ++first;
  for (int axis = first; axis < rank; ++axis) {
    const int reversed = rank - 1 - axis;
    const auto bit = [&](const char* mask) {
      return static_cast<int32_t>(call.integer(mask) >> axis & 1);
    };
    const auto value = [&](const char* list) {
      return static_cast<int>(std::clamp<int64_t>(call.integers(list)[axis], -(1 << 30), 1 << 30));
    };
    // The library would apply a stride and masks to a shrunk axis too.
    const bool shrunk = bit("shrink_axis_mask") != 0;
    begin.set(reversed, value("begin"));
    end.set(reversed, value("end"));
    strides.set(reversed, shrunk ? 1 : value("strides"));
    if (shrunk) shrink_mask |= 1 << reversed;
    if (!shrunk) begin_mask |= bit("begin_mask") << reversed;
    if (!shrunk) end_mask |= bit("end_mask") << reversed;
  }
  Function f(call);
  return f.configure<arm::NEStridedSlice>(f.input(0), f.output(), begin, end, strides, begin_mask,
                                          end_mask, shrink_mask);
}

}  // namespace

void add_reductions(Plugin& plugin) {
  using enum arm::ReductionOperation;
  const auto add_reduce = [&](const char* op, uint32_t mask, arm::ReductionOperation operation) {
    add_kernel(plugin, op, mask, [=](const Call& call) {
      require_uniform(call, mask);
      return reduction(call, "axes", operation);
    });
  };
  add_reduce("reduce_sum", f32 | q8, SUM);
  add_reduce("reduce_sum_square", f32, SUM_SQUARE);
  add_reduce("reduce_mean", f32 | q8, MEAN_SUM);
  add_reduce("reduce_prod", f32 | q8, PROD);
  add_reduce("reduce_min", f32 | q8, MIN);
  add_reduce("reduce_max", f32 | q8, MAX);
  for (const auto operation : {ARG_IDX_MIN, ARG_IDX_MAX}) {
    add_kernel(plugin, operation == ARG_IDX_MIN ? "arg_min" : "arg_max", f32 | q8,
               [=](const Call& call) {
                 require(!call.flag("last"), "last");
                 return reduction(call, "axis", operation);
               });
  }
  add_kernel(plugin, "softmax", f32 | q8, softmax<arm::NESoftmaxLayer>);
  add_kernel(plugin, "log_softmax", f32, softmax<arm::NELogSoftmaxLayer>);
  add_kernel(plugin, "gather", f32 | q8, gather);
  add_kernel(plugin, "strided_slice", f32 | q8, strided_slice);
}

}  // namespace assay::peers::acl
