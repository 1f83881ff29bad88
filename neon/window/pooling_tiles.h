// The loop that every PoolingLoop is an instance of.
//
// A Reducer, made from a PoolingRun, folds vectors of 16 stored bytes into a State, with start(),
// add(state, bytes) and finish(state), which gives 16 stored bytes again.
#pragma once

#include "neon/gemm/vectors.h"
#include "neon/window/pooling_loops.h"

namespace assay::neon {

// Pools Count vectors of channels from `offset`, or with a Count of 0 the last few bytes.
template <typename Reducer, int Count>
void pool_channels(const PoolingRun& run, const Reducer& reducer, int64_t offset) {
  constexpr int vectors = Count == 0 ? 1 : Count;
  const int64_t tail = (run.pixel_bytes - offset) & 15;
  Source windows = run.windows.at(0, offset);
  Target output = run.output.at(0, offset);
  for (int64_t pixels = run.pixels; pixels != 0; --pixels) {
    typename Reducer::State states[vectors];
    unroll<vectors>([&](int i) { states[i] = reducer.start(); });
    Source rows{take_row(windows), run.row_step};
    int64_t rows_left = run.height;
    do {
      Source taps{take_row(rows), run.column_step};
      int64_t taps_left = run.width;
      do {
        uint8x16_t bytes[vectors];
        if constexpr (Count == 0) {
          bytes[0] = load_bytes(take_row(taps), tail);
        } else {
          load_vectors(take_row(taps), bytes);
        }
        unroll<vectors>([&](int i) { Reducer::add(states[i], bytes[i]); });
      } while (--taps_left != 0);
    } while (--rows_left != 0);
    std::byte* target = take_row(output);
    if constexpr (Count == 0) {
      store_bytes(target, reducer.finish(states[0]), tail);
    } else {
      unroll<vectors>([&](int i) { store_vector(target + 16 * i, reducer.finish(states[i])); });
    }
  }
}

template <typename Reducer>
[[gnu::flatten]] void pool(const PoolingRun& shared) {
  const PoolingRun run = shared;  // a copy, which no store can alias
  const Reducer reducer(run);
  int64_t offset = 0;
  const auto pool_by = [&](auto count) {
    for (; offset + 16 * count <= run.pixel_bytes; offset += 16 * count) {
      pool_channels<Reducer, count>(run, reducer, offset);
    }
  };
  if constexpr (sizeof(typename Reducer::State) == 16) pool_by(std::integral_constant<int, 8>());
  pool_by(std::integral_constant<int, 4>());
  pool_by(std::integral_constant<int, 1>());
  if (offset < run.pixel_bytes) pool_channels<Reducer, 0>(run, reducer, offset);
}

}  // namespace assay::neon
