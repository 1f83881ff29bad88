#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/reduction/folds.h"
#include "neon/reduction/sources.h"
#include "neon/runtime/parallel.h"

namespace assay::neon {
namespace {

constexpr uint64_t compared_dtypes = float_dtypes | q8_dtypes | dtypes(ASSAY_S32);

// Strictly more extreme, where a NaN is the most extreme of all. A vector or a single value.
template <bool Largest, typename T>
[[gnu::always_inline]] inline auto beats(T x, T best) {
  const T same = best;
  if constexpr (Largest) return !(x <= best) && best == same;
  if constexpr (!Largest) return !(x >= best) && best == same;
}

template <bool Largest, typename Vector>
[[gnu::always_inline]] inline void challenge(Vector x, int32x4_t index, Vector& best,
                                             int32x4_t& winner) {
  winner = beats<Largest>(x, best) ? index : winner;
  best = Largest ? lane_max(best, x) : lane_min(best, x);
}

struct Search {
  Encoding from;
  Folder folder;
  AroundAxis shape;
  bool last;
};

// The first or last place where a vector of `x` matches. There is one.
template <typename Source, typename Match>
int64_t locate(const typename Source::Stored* x, int64_t count, bool last, Match matches) {
  constexpr int64_t lanes = Source::lanes, bits_per_lane = 64 / lanes;
  const auto bits = [&](auto vector) {
    return as<uint64_t>(vshrn_n_u16(as<uint16x8_t>(matches(vector)), 4));
  };
  const int64_t whole = count & -lanes, tail = count - whole;
  const auto tail_bits = [&] {
    return bits(Source{}.load_first(x + whole, tail)) & ((uint64_t{1} << tail * bits_per_lane) - 1);
  };
  if (last) {
    int64_t at = whole;
    uint64_t found = tail_bits();
    while (found == 0) found = bits(Source{}.load(x + (at -= lanes)));
    return at + (63 - __builtin_clzll(found)) / bits_per_lane;
  }
  for (int64_t at = 0; at != whole; at += lanes) {
    if (const uint64_t found = bits(Source{}.load(x + at))) {
      return at + __builtin_ctzll(found) / bits_per_lane;
    }
  }
  return whole + __builtin_ctzll(tail_bits()) / bits_per_lane;
}

template <typename Source>
using ValueOf = std::remove_cvref_t<decltype(typename Source::Vector{}[0])>;

template <typename Source>
[[gnu::always_inline]] inline int64_t place_of(ValueOf<Source> best,
                                               const typename Source::Stored* x, int64_t count,
                                               bool last) {
  using Vector = Source::Vector;
  if (__builtin_isnan(static_cast<float>(best))) {
    return locate<Source>(x, count, last, [](Vector v) { return (v == Vector{v}) == 0; });
  }
  return locate<Source>(x, count, last, [=](Vector v) { return v == best; });
}

// Folds many rows in one call, then looks for each extreme.
template <typename Source>
[[gnu::flatten]] void search_short_rows(const Search& search, const typename Source::Stored* x,
                                        int32_t* indices, int64_t rows) {
  constexpr int64_t batch = 16;  // rows that stay in the L1 cache
  const int64_t length = search.shape.length;
  const bool last = search.last;
  ValueOf<Source> extremes[batch];
  for (; rows > 0; rows -= batch) {
    const int64_t count = std::min(rows, batch);
    search.folder.each_row(search.from, {x, count, length, length}, extremes);
    for (int64_t row = 0; row < count; ++row, x += length) {
      *indices++ = static_cast<int32_t>(place_of<Source>(extremes[row], x, length, last));
    }
  }
}

// Folds a row in pieces, then looks for the extreme in the winning piece alone.
template <typename Source, bool Largest>
void search_rows(const Search& search, const void* source, int32_t* indices, int64_t begin,
                 int64_t end) {
  constexpr int64_t piece = 64 * Source::lanes;
  const int64_t length = search.shape.length;
  const auto* x = static_cast<const Source::Stored*>(source) + begin * length;
  if (length <= piece) return search_short_rows<Source>(search, x, indices + begin, end - begin);
  for (int64_t row = begin; row < end; ++row, x += length) {
    ValueOf<Source> best = 0;
    int64_t winner = 0;
    for (int64_t at = 0; at < length; at += piece) {
      ValueOf<Source> value;
      search.folder.each_row(search.from, {x + at, 1, std::min(piece, length - at), 0}, &value);
      if (at == 0 || (search.last ? !beats<Largest>(best, value) : beats<Largest>(value, best))) {
        best = value, winner = at;
      }
    }
    const int64_t count = std::min(piece, length - winner);
    indices[row] =
        static_cast<int32_t>(winner + place_of<Source>(best, x + winner, count, search.last));
  }
}

// Up to block_size neighbouring columns. Ties go to the row seen first, so `last` walks upwards.
template <typename Source, bool Largest>
void search_strip(const Search& search, const typename Source::Stored* x, int64_t width,
                  int32_t* indices) {
  using Vector = Source::Vector;
  constexpr int64_t band = 16;
  const Source source;
  const int32_t step = search.last ? -1 : 1;
  const int64_t length = search.shape.length, start = search.last ? length - 1 : 0;
  const int64_t stride = step * search.shape.inner;
  x += start * search.shape.inner;
  const auto load = [&](const auto* at, int64_t left) {
    return left >= 4 ? source.load(at) : source.load_first(at, left);
  };
  Vector best[block_size / 4];
  int32x4_t winners[block_size / 4];
  for (int64_t i = 0; 4 * i < width; ++i) {
    best[i] = load(x + 4 * i, width - 4 * i);
    winners[i] = vdupq_n_s32(static_cast<int32_t>(start));
  }
  for (int64_t seen = 1; seen < length; seen += band) {
    const int64_t span = std::min(band, length - seen) * stride;
    const int32x4_t first_index = vdupq_n_s32(static_cast<int32_t>(start + seen * step));
    int64_t i = 0;
    for (; 4 * i + 16 <= width; i += 4) {
      Four<Vector> kept = {best[i], best[i + 1], best[i + 2], best[i + 3]};
      Four<int32x4_t> at = {winners[i], winners[i + 1], winners[i + 2], winners[i + 3]};
      int32x4_t index = first_index;
      for (auto *row = x + seen * stride + 4 * i, *end = row + span; row != end; row += stride) {
        const Four<Vector> next = source.load_four(row);
        challenge<Largest>(next.a, index, kept.a, at.a),
            challenge<Largest>(next.b, index, kept.b, at.b);
        challenge<Largest>(next.c, index, kept.c, at.c),
            challenge<Largest>(next.d, index, kept.d, at.d);
        index += step;
      }
      best[i] = kept.a, best[i + 1] = kept.b, best[i + 2] = kept.c, best[i + 3] = kept.d;
      winners[i] = at.a, winners[i + 1] = at.b, winners[i + 2] = at.c, winners[i + 3] = at.d;
    }
    for (; 4 * i < width; ++i) {
      int32x4_t index = first_index;
      for (auto *row = x + seen * stride + 4 * i, *end = row + span; row != end; row += stride) {
        challenge<Largest>(load(row, width - 4 * i), index, best[i], winners[i]);
        index += step;
      }
    }
  }
  std::memcpy(indices, winners, width * sizeof(int32_t));
}

template <typename Source, bool Largest>
void search_columns(const Search& search, const void* source, int32_t* indices, int64_t begin,
                    int64_t end) {
  const auto [outer, length, inner] = search.shape;
  while (begin < end) {
    const int64_t column = begin % inner;
    const int64_t width = std::min({inner - column, end - begin, block_size});
    const auto* x = static_cast<const Source::Stored*>(source) + (begin - column) * length + column;
    search_strip<Source, Largest>(search, x, width, indices + begin);
    begin += width;
  }
}

using Searcher = void (*)(const Search&, const void*, int32_t*, int64_t, int64_t);

template <bool Largest, typename RowSource, typename ColumnSource = RowSource>
Searcher searcher(bool rows) {
  return rows ? search_rows<RowSource, Largest> : search_columns<ColumnSource, Largest>;
}

// Scales are positive, so quantized values compare as they are stored.
template <bool Largest>
Searcher searcher_for(AssayDType dtype, bool rows) {
  switch (dtype) {
    case ASSAY_F32:
      return searcher<Largest, F32Source>(rows);
    case ASSAY_F16:
      return searcher<Largest, F16Source>(rows);
    case ASSAY_BF16:
      return searcher<Largest, BF16Source>(rows);
    case ASSAY_S32:
      return searcher<Largest, S32Source>(rows);
    case ASSAY_QASYMM8:
      return searcher<Largest, Plain<uint8_t, uint8x16_t>, ByteSource<uint8_t>>(rows);
    default:
      return searcher<Largest, Plain<int8_t, int8x16_t>, ByteSource<int8_t>>(rows);
  }
}

template <bool Largest>
Run prepare_search(const Call& call) {
  const Encoding from = encoding_of(call.input(0), compared_dtypes);
  encoding_of(call.output(), dtypes(ASSAY_S32));
  const Search search = {from, folder_for(Largest ? Fold::max : Fold::min, from),
                         around_axis(call.input(0), call.integer("axis")), call.flag("last")};
  const auto [outer, length, inner] = search.shape;
  require(length > 0 || outer * inner == 0, "an empty axis has no extreme");
  const int64_t grain = round_up(grain_for(length), inner == 1 ? 1 : 16);
  return [=, find = searcher_for<Largest>(from.dtype, inner == 1)](const Call& each) {
    parallel_for(each.threads(), search.shape.outer * search.shape.inner, grain,
                 [&](int64_t begin, int64_t end) {
                   find(search, source_of(each), each.output().data<int32_t>(), begin, end);
                 });
  };
}

}  // namespace

void add_arg_extreme_kernels(Plugin& plugin) {
  add_variant(plugin, "arg_min", "search", compared_dtypes, 0, prepare_search<false>);
  add_variant(plugin, "arg_max", "search", compared_dtypes, 0, prepare_search<true>);
}

}  // namespace assay::neon
