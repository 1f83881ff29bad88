// cast from or to packed integers, which pass through bytes.
#include <algorithm>
#include <optional>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/convert.h"
#include "neon/vector/float8.h"
#include "neon/vector/packed.h"
#include "neon/vector/steps.h"

namespace assay::neon {
namespace {

constexpr uint64_t whole_byte_dtypes = core_dtypes | float8_dtypes;

std::optional<SmallInteger> packing_of(const Tensor& tensor) {
  if (!is_packed(tensor)) return std::nullopt;
  return SmallInteger(tensor.dtype());
}

// An s8 holds any packed integer.
Encoding unpacked_encoding(const Tensor& tensor) {
  return is_packed(tensor) ? Encoding(ASSAY_S8) : encoding_of(tensor, whole_byte_dtypes);
}

void saturate(int8_t* values, int64_t count, const SmallInteger& range) {
  const int8x16_t lowest = vdupq_n_s8(static_cast<int8_t>(range.lowest()));
  const int8x16_t highest = vdupq_n_s8(static_cast<int8_t>(range.highest()));
  for_each_step<16>(values, values, count, [&](const int8_t* from, int8_t* to) {
    vst1q_s8(to, vminq_s8(vmaxq_s8(vld1q_s8(from), lowest), highest));
  });
}

class PackedCast {
 public:
  explicit PackedCast(const Call& call)
      : from_packed_(packing_of(call.input(0))),
        to_packed_(packing_of(call.output())),
        from_(unpacked_encoding(call.input(0))),
        to_(unpacked_encoding(call.output())),
        saturates_(is_one_of(call.input(0), real_dtypes | float8_dtypes)) {
    require(from_packed_ || to_packed_, "neither tensor is packed");
  }

  // Ranges start at multiples of block_size, so no two threads write one byte.
  void run(const Call& call) const {
    parallel_for(call.threads(), call.output().size(), round_up(grain_for(1), block_size),
                 [&](int64_t begin, int64_t end) {
                   for (; begin < end; begin += block_size) {
                     cast(source_of(call), target_of(call), begin,
                          std::min(block_size, end - begin));
                   }
                 });
  }

 private:
  void cast(const std::byte* x, std::byte* y, int64_t first, int64_t count) const {
    int8_t bytes[block_size];
    const void* source = bytes;
    if (from_packed_) {
      from_packed_->unpack(x, first, count, bytes);
    } else {
      source = from_.at(x, first);
    }
    if (!to_packed_) return convert(from_, source, to_, to_.at(y, first), count);
    convert(from_, source, to_, bytes, count);
    if (saturates_) saturate(bytes, count, *to_packed_);
    to_packed_->pack(bytes, count, y + first * to_packed_->bits / 8);
  }

  std::optional<SmallInteger> from_packed_;
  std::optional<SmallInteger> to_packed_;
  Encoding from_;
  Encoding to_;
  bool saturates_;  // integers wrap instead
};

}  // namespace

void add_packed_cast_kernels(Plugin& plugin) {
  add_kernel(
      plugin,
      {.name = "cast_packed", .op = "cast", .dtypes = whole_byte_dtypes | packed_integer_dtypes},
      prepare_class<PackedCast>());
}

}  // namespace assay::neon
