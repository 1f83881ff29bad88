#include <algorithm>

#include "neon/elementwise/binary_rows.h"
#include "neon/families.h"
#include "neon/operands.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

// Sixteen conditions govern Bytes vectors of elements.
template <int Bytes>
void select_row(Operand condition, Operand a, Operand b, std::byte* y, int64_t count) {
  constexpr int64_t step = 16 * Bytes, lanes = 16 / Bytes;
  std::byte buffers[3][step];
  Cursor<16> flags(condition, 1, buffers[0]);
  Cursor<step> left(a, Bytes, buffers[1]), right(b, Bytes, buffers[2]);
  const uint8x16_t spread = byte_places() / uint8_t{Bytes};
  for (; count >= 16; count -= 16, y += step) {
    const uint8x16_t unset = vceqzq_u8(flags.load());
    uint8x16_t chosen[Bytes];
#pragma GCC unroll 8
    for (int i = 0; i < Bytes; ++i) {
      const uint8x16_t mask =
          Bytes == 1 ? unset : vqtbl1q_u8(unset, spread + static_cast<uint8_t>(i * lanes));
      chosen[i] = vbslq_u8(mask, right.load(i), left.load(i));
    }
#pragma GCC unroll 8
    for (int i = 0; i < Bytes; ++i) store_vector(y + 16 * i, chosen[i]);
    flags.advance(16), left.advance(step), right.advance(step);
  }
  for (; count > 0; count -= lanes, y += 16) {
    const int64_t bytes = count * Bytes;
    const uint8x16_t mask = vqtbl1q_u8(vceqzq_u8(flags.load_up_to(count)), spread);
    const uint8x16_t chosen = vbslq_u8(mask, right.load_up_to(bytes), left.load_up_to(bytes));
    bytes >= 16 ? store_vector(y, chosen) : store_bytes(y, chosen, bytes);
    flags.advance(lanes), left.advance(16), right.advance(16);
  }
}

// The dtypes that an operand may have: any that is rounded to the output's, or else its own.
uint64_t operand_dtypes(const Tensor& output) {
  return is_one_of(output, real_dtypes) ? real_dtypes : dtypes(output.dtype());
}

class Select {
 public:
  explicit Select(const Call& call)
      : to_(encoding_of(call.output(), core_dtypes)),
        from_{encoding_of(call.input(0), dtypes(ASSAY_BOOL)),
              encoding_of(call.input(1), operand_dtypes(call.output())),
              encoding_of(call.input(2), operand_dtypes(call.output()))},
        walk_(broadcast_walk(call)),
        row_(with_element_type(to_.bytes, []<typename T>(T) { return &select_row<sizeof(T)>; })) {}

  void run(const Call& call) const {
    walk_.for_each_run(call.threads(), [&](const Offsets& at, int64_t count) {
      alignas(16) std::byte buffers[3][block_size * sizeof(float)];
      for (int64_t done = 0; done < count; done += block_size) {
        const int64_t length = std::min(block_size, count - done);
        const auto operand = [&](int input, const Encoding& wanted) -> Operand {
          const int64_t stride = walk_.columns().strides[input + 1];
          const std::byte* source = source_of(call, input) + at[input + 1] + done * stride;
          return {read_as(from_[input], source, wanted, buffers[input], stride == 0 ? 1 : length),
                  stride == 0};
        };
        row_(operand(0, from_[0]), operand(1, to_), operand(2, to_),
             to_.at(target_of(call) + at[0], done), length);
      }
    });
  }

 private:
  Encoding to_;
  Encoding from_[3];
  Walk walk_;
  void (*row_)(Operand, Operand, Operand, std::byte*, int64_t);
};

}  // namespace

void add_select_kernels(Plugin& plugin) {
  add_variant(plugin, "select", "blend", core_dtypes, ASSAY_STRIDED | ASSAY_IN_PLACE,
              prepare_class<Select>());
}

}  // namespace assay::neon
