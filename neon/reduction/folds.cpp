#include "neon/reduction/folds.h"

#include <algorithm>
#include <limits>

#include "neon/reduction/sources.h"

namespace assay::neon {
namespace {

template <typename Vector>
using Lane = std::remove_cvref_t<decltype(Vector{}[0])>;

// Each op has an identity, take() for a new element, and merge() for two partial results.
struct Sum {
  template <typename T>
  static constexpr T identity = 0;
  static auto merge(auto a, auto b) { return a + b; }
  static auto take(auto total, auto x) { return total + x; }
};

struct SumSquare : Sum {
  static float32x4_t take(float32x4_t total, float32x4_t x) { return vfmaq_f32(total, x, x); }
  static uint32x4_t take(uint32x4_t total, uint32x4_t x) { return total + x * x; }
};

struct Product {
  template <typename T>
  static constexpr T identity = 1;
  static auto merge(auto a, auto b) { return a * b; }
  static auto take(auto total, auto x) { return total * x; }
};

template <bool Largest>
struct Extreme {
  template <typename T, typename Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? (Largest ? -1 : 1) * Limits::infinity()
                                : Largest            ? Limits::min()
                                                     : Limits::max();
  static auto merge(auto a, auto b) { return Largest ? lane_max(a, b) : lane_min(a, b); }
  static auto take(auto best, auto x) { return merge(best, x); }
};

template <typename Source>
Source source_for(const Encoding& from) {
  if constexpr (requires { Source{}.scale; }) {
    return {{}, from.scale, from.zero_point};
  } else {
    return {};
  }
}

template <typename Op, typename Vector>
[[gnu::always_inline]] inline Four<Vector> take_four(Four<Vector> totals, Four<Vector> x) {
  return {Op::take(totals.a, x.a), Op::take(totals.b, x.b), Op::take(totals.c, x.c),
          Op::take(totals.d, x.d)};
}

// Merges a vector with itself turned by half its length, then by a quarter, and so on.
template <typename Op, int Bytes = 8, typename Vector>
[[gnu::always_inline]] inline Lane<Vector> merge_lanes(Vector x) {
  if constexpr (Bytes < sizeof(Lane<Vector>)) {
    return x[0];
  } else {
    const uint8x16_t turned = vextq_u8(as<uint8x16_t>(x), as<uint8x16_t>(x), Bytes);
    return merge_lanes<Op, Bytes / 2>(Op::merge(x, as<Vector>(turned)));
  }
}

template <typename Source, typename Op>
void fold_rows(const Encoding& from, const Block& block, void* results) {
  using Vector = Source::Vector;
  using Stored = Source::Stored;
  constexpr int64_t lanes = Source::lanes;
  const Source source = source_for<Source>(from);
  const Vector identity = Vector{} + Op::template identity<Lane<Vector>>;
  const auto [data, rows, columns, stride] = block;
  const int64_t tail = columns & (lanes - 1);
  const uint8x16_t in_tail = vcltq_u8(byte_places(), vdupq_n_u8(tail * sizeof(Lane<Vector>)));
  for (int64_t row = 0; row < rows; ++row) {
    const Stored* const first = static_cast<const Stored*>(data) + row * stride;
    const Stored* x = first;
    Vector total = identity;
    if (columns >= 4 * lanes) {
      Four<Vector> totals = {identity, identity, identity, identity};
      for (; x != first + (columns & -(4 * lanes)); x += 4 * lanes) {
        totals = take_four<Op>(totals, source.load_four(x));
      }
      total = Op::merge(Op::merge(totals.a, totals.b), Op::merge(totals.c, totals.d));
    }
    for (; x != first + (columns - tail); x += lanes) total = Op::take(total, source.load(x));
    if (tail != 0) {
      const auto last = as<uint8x16_t>(source.load_first(x, tail));
      total = Op::take(total, as<Vector>(vbslq_u8(in_tail, last, as<uint8x16_t>(identity))));
    }
    static_cast<Lane<Vector>*>(results)[row] = merge_lanes<Op>(total);
  }
}

template <typename Vector>
[[gnu::always_inline]] inline Four<Vector> load_totals(const Lane<Vector>* at) {
  constexpr int64_t lanes = sizeof(Vector) / sizeof(*at);
  return {load_vector<Vector>(at), load_vector<Vector>(at + lanes),
          load_vector<Vector>(at + 2 * lanes), load_vector<Vector>(at + 3 * lanes)};
}

template <typename Vector>
[[gnu::always_inline]] inline void store_totals(Lane<Vector>* at, Four<Vector> four) {
  constexpr int64_t lanes = sizeof(Vector) / sizeof(*at);
  store_vector(at, four.a), store_vector(at + lanes, four.b);
  store_vector(at + 2 * lanes, four.c), store_vector(at + 3 * lanes, four.d);
}

// Totals stay in registers down a band of rows: few enough rows for the prefetcher to follow.
template <typename Source, typename Op>
void fold_columns(const Encoding& from, const Block& block, void* results) {
  using Vector = Source::Vector;
  using Stored = Source::Stored;
  constexpr int64_t lanes = Source::lanes, band = 16;
  const Source source = source_for<Source>(from);
  const auto [data, rows, columns, stride] = block;
  auto* const totals = static_cast<Lane<Vector>*>(results);
  fill_bytes(static_cast<std::byte*>(results),
             as<uint8x16_t>(Vector{} + Op::template identity<Lane<Vector>>),
             columns * sizeof *totals);
  for (int64_t top = 0; top < rows; top += band) {
    const Stored* const first = static_cast<const Stored*>(data) + top * stride;
    const int64_t span = std::min(band, rows - top) * stride;
    int64_t column = 0;
    for (; column + 8 * lanes <= columns; column += 8 * lanes) {
      auto* const at = totals + column;
      auto left = load_totals<Vector>(at), right = load_totals<Vector>(at + 4 * lanes);
      for (const Stored *x = first + column, *end = x + span; x != end; x += stride) {
        left = take_four<Op>(left, source.load_four(x));
        right = take_four<Op>(right, source.load_four(x + 4 * lanes));
      }
      store_totals(at, left), store_totals(at + 4 * lanes, right);
    }
    if (column + 4 * lanes <= columns) {
      auto four = load_totals<Vector>(totals + column);
      for (const Stored *x = first + column, *end = x + span; x != end; x += stride) {
        four = take_four<Op>(four, source.load_four(x));
      }
      store_totals(totals + column, four);
      column += 4 * lanes;
    }
    for (; column + lanes <= columns; column += lanes) {
      auto total = load_vector<Vector>(totals + column);
      for (const Stored *x = first + column, *end = x + span; x != end; x += stride) {
        total = Op::take(total, source.load(x));
      }
      store_vector(totals + column, total);
    }
    if (const int64_t tail = columns & (lanes - 1)) {
      auto total = as<Vector>(load_bytes(totals + column, tail * sizeof *totals));
      for (const Stored *x = first + column, *end = x + span; x != end; x += stride) {
        total = Op::take(total, source.load_first(x, tail));
      }
      store_bytes(totals + column, as<uint8x16_t>(total), tail * sizeof *totals);
    }
  }
}

template <typename Source, typename Op>
Folder folder(const Encoding& result) {
  return {fold_rows<Source, Op>, fold_columns<Source, Op>, result};
}

template <typename Op>
Folder float_folder(AssayDType dtype) {
  const Encoding result(ASSAY_F32);
  if (dtype == ASSAY_F16) return folder<F16Source, Op>(result);
  return dtype == ASSAY_BF16 ? folder<BF16Source, Op>(result) : folder<F32Source, Op>(result);
}

template <typename Op>
Folder arithmetic_folder(const Encoding& from) {
  // Unsigned, because s32 arithmetic wraps.
  if (from.dtype == ASSAY_S32) return folder<Plain<uint32_t, uint32x4_t>, Op>(from);
  if (from.bytes > 1) return float_folder<Op>(from.dtype);
  if constexpr (std::is_same_v<Op, Sum>) {
    return byte_sum_folder(from);
  } else {
    const Encoding result(ASSAY_F32);
    return from.dtype == ASSAY_QASYMM8 ? folder<RealSource<uint8_t>, Op>(result)
                                       : folder<RealSource<int8_t>, Op>(result);
  }
}

template <typename Op>
Folder extreme_folder(const Encoding& from) {
  if (from.dtype == ASSAY_S32) return folder<S32Source, Op>(from);
  if (from.bytes > 1) return float_folder<Op>(from.dtype);
  return from.dtype == ASSAY_QASYMM8 ? folder<Plain<uint8_t, uint8x16_t>, Op>(from)
                                     : folder<Plain<int8_t, int8x16_t>, Op>(from);
}

}  // namespace

Folder folder_for(Fold fold, const Encoding& from) {
  switch (fold) {
    case Fold::sum:
      return arithmetic_folder<Sum>(from);
    case Fold::sum_square:
      return arithmetic_folder<SumSquare>(from);
    case Fold::product:
      return arithmetic_folder<Product>(from);
    case Fold::min:
      return extreme_folder<Extreme<false>>(from);
    case Fold::max:
      return extreme_folder<Extreme<true>>(from);
    case Fold::wide_sum:
      break;
  }
  const Encoding result(ASSAY_S64);
  return from == result ? folder<Plain<int64_t, int64x2_t>, Sum>(result)
                        : folder<WideningSource, Sum>(result);
}

}  // namespace assay::neon
