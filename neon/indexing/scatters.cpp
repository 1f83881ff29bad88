// scatter_elements, scatter_nd, scatter_rows and cache_update.
#include <algorithm>
#include <utility>

#include "neon/families.h"
#include "neon/indexing/places.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

enum class Reduction : uint8_t { add, mul, min, max };

// Puts `count` elements of an update into what the output holds.
using Combine = void (*)(std::byte* held, const std::byte* update, int64_t count);

// Signed lanes must not overflow, so they are added and multiplied as Wrapping ones.
template <typename Wrapping, typename Vector>
Vector reduced(Reduction reduction, Vector held, Vector update) {
  if (reduction == Reduction::min) return lane_min(held, update);
  if (reduction == Reduction::max) return lane_max(held, update);
  const auto left = as<Wrapping>(held), right = as<Wrapping>(update);
  return as<Vector>(reduction == Reduction::add ? left + right : left * right);
}

template <Reduction How, typename Stored>
void combine_reals(std::byte* held, const std::byte* update, int64_t count) {
  auto* target = reinterpret_cast<Stored*>(held);
  const auto* source = reinterpret_cast<const Stored*>(update);
  for (int64_t i = 0; i < count; i += 4) {
    const int64_t left = count - i;
    const float32x4_t result =
        reduced<float32x4_t>(How, load_up_to(target + i, left), load_up_to(source + i, left));
    store_up_to(target + i, result, left);
  }
}

template <Reduction How, typename Vector, typename Wrapping>
void combine_integers(std::byte* held, const std::byte* update, int64_t count) {
  int64_t left = count * static_cast<int64_t>(sizeof(Vector{}[0]));
  for (; left >= 16; left -= 16, held += 16, update += 16) {
    store_vector(held,
                 reduced<Wrapping>(How, load_vector<Vector>(held), load_vector<Vector>(update)));
  }
  const Vector last = reduced<Wrapping>(How, as<Vector>(load_bytes(held, left)),
                                        as<Vector>(load_bytes(update, left)));
  store_bytes(held, as<uint8x16_t>(last), left);
}

template <Reduction How>
Combine combine_for(AssayDType dtype) {
  if (dtype == ASSAY_F32) return combine_reals<How, float>;
  if (dtype == ASSAY_F16) return combine_reals<How, Half>;
  if (dtype == ASSAY_BF16) return combine_reals<How, BFloat16>;
  if (dtype == ASSAY_S32) return combine_integers<How, int32x4_t, uint32x4_t>;
  require(dtype == ASSAY_S64, "a reduction takes floats, s32 and s64");
  return combine_integers<How, int64x2_t, uint64x2_t>;
}

// Null if updates replace what is there.
Combine combine_of(const Call& call) {
  const std::string_view reduction = call.word("reduction");
  const AssayDType dtype = call.input(0).dtype();
  require(call.input(2).dtype() == dtype, "the updates' dtype differs from the data's");
  if (reduction == "add") return combine_for<Reduction::add>(dtype);
  if (reduction == "mul") return combine_for<Reduction::mul>(dtype);
  if (reduction == "min") return combine_for<Reduction::min>(dtype);
  return reduction == "max" ? combine_for<Reduction::max>(dtype) : nullptr;
}

// Each thread owns a range of the output and applies the updates that fall there, in order. So
// updates that meet never race, and the result does not depend on the threads.
class Scatter {
 public:
  Scatter(const Call& call, Places layout, int update_input, Combine combine)
      : layout_(std::move(layout)),
        update_input_(update_input),
        combine_(combine),
        held_(shared_encoding(call)),
        update_(encoding_of(call.input(update_input), core_dtypes)) {
    const bool are_floats =
        is_one_of(call.input(0), float_dtypes) && is_one_of(call.input(update_input), float_dtypes);
    require(are_floats || held_ == update_, "the updates' encoding differs from the output's");
  }

  void operator()(const Call& call) {
    if (call.output().size() == 0) return;
    const std::span<const int64_t> places = layout_.find(call);
    const int64_t width = layout_.width();
    const int64_t count = call.output().size() / width;
    const int64_t share = std::max(divide_up(count, call.threads()), grain_for(width));
    parallel_for(call.threads(), count, share,
                 [&](int64_t begin, int64_t end) { fill_range(call, places, begin, end); });
  }

 private:
  void fill_range(const Call& call, std::span<const int64_t> places, int64_t begin,
                  int64_t end) const {
    const int64_t width = layout_.width();
    const int64_t bytes = width * held_.bytes;
    std::byte* output = target_of(call);
    if (output != source_of(call)) {
      std::memcpy(output + begin * bytes, source_of(call) + begin * bytes, (end - begin) * bytes);
    }
    const auto apply = [&](auto put) {
      const std::byte* update = source_of(call, update_input_);
      for (const int64_t place : places) {
        if (begin <= place && place < end) put(output + place * bytes, update);
        update += width * update_.bytes;
      }
    };
    if (combine_ != nullptr) {
      apply([&](std::byte* to, const std::byte* from) { combine_(to, from, width); });
    } else if (held_ == update_) {
      with_row_copy(bytes, apply);
    } else {
      apply(
          [&](std::byte* to, const std::byte* from) { convert(update_, from, held_, to, width); });
    }
  }

  Places layout_;
  int update_input_;
  Combine combine_;
  Encoding held_;
  Encoding update_;
};

}  // namespace

void add_scatter_kernels(Plugin& plugin) {
  const auto add = [&](const char* op, uint64_t accepted, Prepare prepare) {
    add_variant(plugin, op, "slices", accepted, ASSAY_IN_PLACE, std::move(prepare));
  };
  add("scatter_elements", core_dtypes, [](const Call& call) {
    return Scatter(call, Places::of_elements(call), /*update_input=*/2, combine_of(call));
  });
  add("scatter_nd", core_dtypes, [](const Call& call) {
    return Scatter(call, Places::of_tuples(call, 0), /*update_input=*/2, combine_of(call));
  });
  add("scatter_rows", float_dtypes, [](const Call& call) {
    return Scatter(call, Places::of_rows(call), /*update_input=*/1, nullptr);
  });
  add("cache_update", float_dtypes, [](const Call& call) {
    return Scatter(call, Places::of_cache(call), /*update_input=*/1, nullptr);
  });
}

}  // namespace assay::neon
