#include "opencl/formats/decode.h"
#include "opencl/formats/runs.h"
#include "opencl/kernels.h"
#include "opencl/movement/words.h"

namespace assay::opencl {
namespace {

constexpr int64_t band_bytes = 2048;

Run prepare_gather(const Call& call) {
  require_dtype(call.input(1), plugin::dtypes(ASSAY_S32, ASSAY_U32, ASSAY_S64));
  if (has_dtype(call.input(0), block_dtypes)) return prepare_block_gather(call);
  require_unchanged_format(call);
  const Tensor x = call.input(0);
  const int axis = axis_of(call);
  const int64_t outer = x.size(0, axis);
  const int64_t length = x.dim(axis);
  const int64_t inner = x.size(axis + 1, x.rank()) * words_per_element(x);
  const int64_t count = call.input(1).size();
  const int32_t storage = storage_of(call.input(1).dtype());
  const Split split = split_for_words(call);

  // Holding a row pays where it fits, much of it is read, and the rows fill the device.
  const Device& device = device_of(call);
  const int64_t row_bytes = round_up(length * split.bytes, 16);
  if (split.gpu && inner == 1 && length > 0 && limits_of(call).has_local_room(row_bytes) &&
      count >= std::max<int64_t>(length / 4, split.group) && outer >= device.compute_units) {
    return
        [=, kernel = movement_kernel(call, split, "gather_in_row", row_bytes)](const Call& call) {
          kernel(call, {outer}, call.input(0), call.input(1), call.output(), storage,
                 static_cast<int32_t>(length), count, LocalBytes{static_cast<size_t>(row_bytes)});
        };
  }
  // A GPU takes long rows one band of columns at a time, so that a repeated index finds its part
  // of the row still in the cache.
  const int64_t narrow = band_bytes / split.bytes;
  const int64_t band = split.gpu && inner % narrow == 0 ? narrow : std::max<int64_t>(inner, 1);
  const Walk walk(call, split,
                  {{outer, {count * inner, length * inner, 0}},
                   {inner / band, {band, band, 0}},
                   {count, {inner, 0, 1}},
                   {band, {1, 1, 0}}});
  return [=, kernel = movement_kernel(call, split, "gather")](const Call& call) {
    walk(kernel, call, call.input(0), call.input(1), call.output(), storage, length, inner);
  };
}

}  // namespace

void add_gather(plugin::Plugin& plugin) {
  add_kernel(plugin, "gather", "vectors", core_dtypes | block_dtypes, 0, prepare_gather);
}

}  // namespace assay::opencl
