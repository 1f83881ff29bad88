#include "neon/families.h"
#include "neon/movement/strided_copy.h"
#include "neon/operands.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

// Puts one input in its place, `offset` bytes into the output.
Run place_input(const Call& call, int input, int64_t offset) {
  const Tensor x = call.input(input);
  const Encoding from = encoding_of(x, core_dtypes), to = encoding_of(call.output(), core_dtypes);
  const auto source = byte_strides(x), target = byte_strides(call.output());
  Axes axes;
  for (int axis = 0; axis < x.rank(); ++axis) {
    axes.push_back({x.dim(axis), {target[axis], source[axis]}});
  }
  if (from == to) {
    return [=, copy = StridedCopy(axes, to.bytes)](const Call& each) {
      copy(target_of(each) + offset, source_of(each, input), each.threads());
    };
  }
  require(is_one_of(x, real_dtypes) && is_one_of(call.output(), real_dtypes),
          "integers are concatenated into their own dtype only");
  return [=, walk = contiguous_walk(axes, {to.bytes, from.bytes})](const Call& each) {
    walk.for_each_run(each.threads(), [&](const Offsets& at, int64_t count) {
      convert(from, source_of(each, input) + at[1], to, target_of(each) + offset + at[0], count);
    });
  };
}

Run prepare_concat(const Call& call) {
  const int axis = static_cast<int>(call.integer("axis"));
  std::vector<Run> parts;
  int64_t offset = 0;
  for (int input = 0; input < call.input_count(); ++input) {
    parts.push_back(place_input(call, input, offset));
    offset += call.input(input).dim(axis) * byte_strides(call.output())[axis];
  }
  return [parts](const Call& each) {
    for (const Run& part : parts) part(each);
  };
}

}  // namespace

void add_concat_kernels(Plugin& plugin) {
  add_variant(plugin, "concat", "copy", core_dtypes, ASSAY_STRIDED, prepare_concat);
}

}  // namespace assay::neon
