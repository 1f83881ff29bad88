// gather_elements and gather_nd.
#include <utility>

#include "neon/families.h"
#include "neon/indexing/places.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"

namespace assay::neon {
namespace {

void gather_slices(std::byte* target, const std::byte* data, std::span<const int64_t> places,
                   int64_t bytes) {
  with_row_copy(bytes, [&](auto copy) {
    for (const int64_t place : places) {
      if (place == Places::nowhere) {
        fill_bytes(target, vdupq_n_u8(0), bytes);
      } else {
        copy(target, data + place * bytes);
      }
      target += bytes;
    }
  });
}

Run prepare_gather(const Call& call, Places layout) {
  const int64_t bytes = layout.width() * shared_encoding(call).bytes;
  return [bytes, layout = std::move(layout)](const Call& each) mutable {
    const std::span<const int64_t> places = layout.find(each);
    parallel_for(each.threads(), std::ssize(places), grain_for(layout.width()),
                 [&](int64_t begin, int64_t end) {
                   gather_slices(target_of(each) + begin * bytes, source_of(each),
                                 places.subspan(begin, end - begin), bytes);
                 });
  };
}

}  // namespace

void add_indexed_gather_kernels(Plugin& plugin) {
  add_variant(plugin, "gather_elements", "slices", core_dtypes, 0,
              [](const Call& call) { return prepare_gather(call, Places::of_elements(call)); });
  add_variant(plugin, "gather_nd", "slices", core_dtypes, 0, [](const Call& call) {
    const auto batch_axes = static_cast<int>(call.integer("batch_dims"));
    return prepare_gather(call, Places::of_tuples(call, batch_axes));
  });
}

}  // namespace assay::neon
