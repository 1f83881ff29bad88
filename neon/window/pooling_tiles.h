// The loop that every PoolingLoop is an instance of.
//
// A Reducer, made from a PoolingRun, folds vectors of 16 stored bytes into a State, with start(),
// add(state, bytes) and finish(state), which gives 16 stored bytes again.
#pragma once

#include <algorithm>

#include "neon/gemm/vectors.h"
#include "neon/window/pooling_loops.h"

namespace assay::neon {

template <typename Reducer, int Count, int Vectors>
void add_tap(typename Reducer::State (&states)[Vectors], const std::byte* tap, int64_t tail) {
  uint8x16_t bytes[Vectors];
  if constexpr (Count == 0) {
    bytes[0] = load_bytes(tap, tail);
  } else if constexpr (Count == 3) {
    const uint8x16x3_t three = vld1q_u8_x3(reinterpret_cast<const uint8_t*>(tap));
    unroll<3>([&](int i) { bytes[i] = three.val[i]; });
  } else {
    load_vectors(tap, bytes);
  }
  unroll<Vectors>([&](int i) { Reducer::add(states[i], bytes[i]); });
}

// Pools Count vectors of channels from `offset`, or with a Count of 0 pixels of less than one.
template <typename Reducer, int Count>
[[gnu::flatten, gnu::noinline]] void pool_channels(const PoolingRun& shared, int64_t offset) {
  const PoolingRun run = shared;  // a copy, which no store can alias
  const Reducer reducer(run);
  constexpr int usual_width = 3;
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
      if (Count != 0 && run.width == usual_width) {
        unroll<usual_width>([&](int) { add_tap<Reducer, Count>(states, take_row(taps), tail); });
        continue;
      }
      int64_t taps_left = run.width;
      do {
        add_tap<Reducer, Count>(states, take_row(taps), tail);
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
void pool(const PoolingRun& run) {
  if (run.pixel_bytes < 16) return pool_channels<Reducer, 0>(run, 0);
  int64_t offset = 0;
  if constexpr (sizeof(typename Reducer::State) == 16) {
    for (; offset + 128 <= run.pixel_bytes; offset += 128) pool_channels<Reducer, 8>(run, offset);
  }
  for (; offset + 64 <= run.pixel_bytes; offset += 64) pool_channels<Reducer, 4>(run, offset);
  // The last vectors may overlap those before them.
  const int64_t vectors = std::min((run.pixel_bytes - offset + 15) / 16, run.pixel_bytes / 16);
  if (vectors == 4) pool_channels<Reducer, 4>(run, run.pixel_bytes - 64);
  if (vectors == 3) pool_channels<Reducer, 3>(run, run.pixel_bytes - 48);
  if (vectors == 2) pool_channels<Reducer, 2>(run, run.pixel_bytes - 32);
  if (vectors == 1) pool_channels<Reducer, 1>(run, run.pixel_bytes - 16);
  if (run.pixel_bytes - 16 * vectors > offset) pool_channels<Reducer, 1>(run, 0);
}

}  // namespace assay::neon
