#include "opencl/formats/decode.h"

#include "opencl/common/divisor.h"
#include "opencl/formats/runs.h"

namespace assay::opencl {
namespace {

// Selection in decode.cl.
struct Selection {
  Divisor slice_runs = {};
  Divisor count = {};
  int64_t length = 0;
  int64_t index_storage = absent;
};

Run prepare_decode(const Call& call, const Selection& selection) {
  require_dtype(call.input(0), block_dtypes);
  require_dtype(call.output(), any_float_dtypes);
  const int64_t runs = call.output().size() / run_length;
  return [=, kernel = format_kernel(call, "decode_blocks")](const Call& call) {
    const Tensor x = call.input(0);
    const Tensor y = call.output();
    const Address indices = selection.index_storage == absent ? Address() : call.input(1);
    kernel(call, grid_of_items(runs), x, indices, y, selection, runs, storage_of(x.dtype()),
           storage_of(y.dtype()));
  };
}

}  // namespace

Run prepare_block_dequantize(const Call& call) { return prepare_decode(call, {}); }

Run prepare_block_gather(const Call& call) {
  const Tensor x = call.input(0);
  const Tensor indices = call.input(1);
  const int axis = axis_of(call);
  require(axis < x.rank() - 1, "cannot gather single elements of blocks");
  narrowed(call.output().size() / run_length);
  return prepare_decode(call, {.slice_runs = Divisor(x.size(axis + 1, x.rank()) / run_length),
                               .count = Divisor(indices.size()),
                               .length = x.dim(axis),
                               .index_storage = storage_of(indices.dtype())});
}

}  // namespace assay::opencl
