#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/runtime/parallel.h"
#include "neon/vector/bytes.h"
#include "neon/vector/convert.h"

namespace assay::neon {
namespace {

// Moves the lanes towards the end of the scan, and brings zeros in.
template <bool Reverse, int Bytes, typename Vector>
Vector shifted(Vector x) {
  const uint8x16_t zeros = vdupq_n_u8(0);
  if constexpr (Reverse) return as<Vector>(vextq_u8(as<uint8x16_t>(x), zeros, Bytes));
  return as<Vector>(vextq_u8(zeros, as<uint8x16_t>(x), 16 - Bytes));
}

// Vector is float32x4_t, uint32x4_t or uint64x2_t. A block of elements at a time is converted into
// a buffer, summed there, and converted back, so the output may be the input.
template <typename Vector>
class Cumsum {
 public:
  Cumsum(const Call& call, AssayDType summed)
      : x_(around_axis(call.input(0), call.integer("axis"))),
        from_(call.input(0).raw()),
        summed_(summed),
        to_(encoding_of(call.output(), summed == ASSAY_F32 ? float_dtypes : dtypes(summed))),
        exclusive_(call.flag("exclusive")),
        reverse_(call.flag("reverse")) {}

  void operator()(const Call& call) const {
    const int64_t strips = divide_up(x_.inner, block);
    const int64_t work = x_.length * std::min(x_.inner, block);
    parallel_for(call.threads(), x_.outer * strips, grain_for(work),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t strip = begin; strip < end; ++strip) {
                     const int64_t column = strip % strips * block;
                     const int64_t first = strip / strips * x_.length * x_.inner + column;
                     if (x_.inner > 1) {
                       sum_columns(call, first, std::min(block, x_.inner - column));
                     } else {
                       reverse_ ? sum_row<true>(call, first) : sum_row<false>(call, first);
                     }
                   }
                 });
  }

 private:
  static constexpr int element = sizeof(Vector{}[0]);
  static constexpr int lanes = 16 / element;
  static constexpr int64_t block = 512;

  // Pads the last vector with zeros.
  void load(const Call& call, int64_t first, int64_t count, Vector* buffer) const {
    buffer[(count - 1) / lanes] = Vector{};
    convert(from_, from_.at(source_of(call), first), summed_, buffer, count);
  }

  void store(const Call& call, int64_t first, int64_t count, const Vector* buffer) const {
    convert(summed_, buffer, to_, to_.at(target_of(call), first), count);
  }

  template <bool Reverse>
  void sum_row(const Call& call, int64_t first) const {
    Vector buffer[block / lanes];
    Vector carry = {};
    for (int64_t done = 0; done < x_.length; done += block) {
      const int64_t count = std::min(block, x_.length - done);
      const int64_t start = first + (Reverse ? x_.length - done - count : done);
      const int64_t vectors = divide_up(count, lanes);
      load(call, start, count, buffer);
      for (int64_t i = 0; i < vectors; ++i) {
        Vector& x = buffer[Reverse ? vectors - 1 - i : i];
        Vector sums = x + shifted<Reverse, element>(x);
        if constexpr (lanes == 4) sums += shifted<Reverse, 8>(sums);
        x = carry + (exclusive_ ? shifted<Reverse, element>(sums) : sums);
        carry += sums[Reverse ? 0 : lanes - 1];
      }
      store(call, start, count, buffer);
    }
  }

  void sum_columns(const Call& call, int64_t first, int64_t count) const {
    Vector buffer[block / lanes];
    Vector totals[block / lanes];
    const int64_t vectors = divide_up(count, lanes);
    std::fill_n(totals, vectors, Vector{});
    for (int64_t step = 0; step < x_.length; ++step) {
      const int64_t start = first + (reverse_ ? x_.length - 1 - step : step) * x_.inner;
      load(call, start, count, buffer);
      for (int64_t i = 0; i < vectors; ++i) {
        const Vector before = totals[i];
        totals[i] += buffer[i];
        buffer[i] = exclusive_ ? before : totals[i];
      }
      store(call, start, count, buffer);
    }
  }

  AroundAxis x_;
  Encoding from_;
  Encoding summed_;
  Encoding to_;
  bool exclusive_;
  bool reverse_;
};

constexpr uint64_t summed_dtypes = float_dtypes | dtypes(ASSAY_S32, ASSAY_S64);

Run prepare_cumsum(const Call& call) {
  const AssayDType dtype = encoding_of(call.input(0), summed_dtypes).dtype;
  if (dtype == ASSAY_S32) return Cumsum<uint32x4_t>(call, dtype);
  if (dtype == ASSAY_S64) return Cumsum<uint64x2_t>(call, dtype);
  return Cumsum<float32x4_t>(call, ASSAY_F32);
}

}  // namespace

void add_cumsum_kernels(Plugin& plugin) {
  add_variant(plugin, "cumsum", "blocks", summed_dtypes, ASSAY_IN_PLACE, prepare_cumsum);
}

}  // namespace assay::neon
