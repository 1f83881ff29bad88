// From a warp's sums of a strip to its outputs. A lane has two neighbouring columns.
#include "packed/rounds.cl"

// Small cases share a program.
#ifndef Y_STORAGE
#define Y_STORAGE problem->y_storage
#endif

// A NaN passes through.
INLINE float clamped(const Mixed* problem, float value) {
  __asm__("max.NaN.f32 %0, %0, %1; min.NaN.f32 %0, %0, %2;"
          : "+f"(value)
          : "f"(problem->low), "f"(problem->high));
  return value;
}

// Of the lane's rows in the tiles, which come in pairs.
INLINE float2 outputs_at(const Mixed* problem, Sums sums, int i, float2 bias) {
  return (float2)(clamped(problem, as_float(sums[i / 2][i % 2]) + bias.x),
                  clamped(problem, as_float(sums[i / 2][i % 2 + 2]) + bias.y));
}

INLINE void store_pair(const Mixed* problem, float2 outputs, Target to) {
  if (Y_STORAGE == F32) {
    *(global float2*)to = outputs;
  } else {
    *(global uint*)to = pack_pair(outputs.x, outputs.y, Y_STORAGE);
  }
}

INLINE void store_single(const Mixed* problem, float output, Target to) {
  if (Y_STORAGE == F32) {
    *(global float*)to = output;
  } else {
    *(global ushort*)to = pack_pair(output, output, Y_STORAGE);
  }
}

// For consecutive rows, in which every pair is aligned.
INLINE void store_plainly(const Mixed* problem, Target y, int rows_left, float2 bias, Sums sums) {
  const long row_bytes = (long)problem->columns * bytes_of(Y_STORAGE);
  UNROLL for (int i = 0; i < 2 * TILES; ++i) {
    const int row = i / 2 * 8 + i % 2;
    const float2 outputs = outputs_at(problem, sums, i, bias);
    if (row < rows_left) store_pair(problem, outputs, y + row * row_bytes);
  }
}

INLINE void finish_strip(const Mixed* problem, const Tensors* tensors, Routing routing, Band band,
                         int strip, Sums sums) {
  const int lane = (uint)get_local_id(0) % WARP;
  const int column = strip * STRIP_ROWS + lane / 4 * 2;
  if (column >= problem->columns) return;
  const bool has_second = column + 1 < problem->columns;
  float2 bias = 0.0f;
  if (problem->bias_storage != ABSENT) {
    bias = (float2)(load_value(tensors->bias, column, problem->bias_storage),
                    load_value(tensors->bias, column + has_second, problem->bias_storage));
  }
  const int bytes = bytes_of(Y_STORAGE);
  const long row_bytes = (long)problem->columns * bytes;
  const Target y = tensors->y + (long)column * bytes;
  const int first_row = lane % 4 * 2;
  const bool has_whole_pairs = problem->columns % 2 == 0;
  if (has_whole_pairs && !routing.sorted) {
    const Target first = y + (band.first + first_row) * row_bytes;
    store_plainly(problem, first, band.count - first_row, bias, sums);
    return;
  }
  // Unrolled, this loop would take seconds to build.
#pragma unroll 1
  for (int first = first_row; first < band.count; first += 16) {
    UNROLL for (int i = 0; i < 4; ++i) {
      const int row = first + i / 2 * 8 + i % 2;
      if (row >= band.count) continue;
      const Target to = y + y_row_at(routing, band.first + row) * row_bytes;
      const float2 outputs = outputs_at(problem, sums, i, bias);
      if (has_whole_pairs) store_pair(problem, outputs, to);
      if (!has_whole_pairs) store_single(problem, outputs.x, to);
      if (!has_whole_pairs && has_second) store_single(problem, outputs.y, to + bytes);
    }
    // Registers have no index, so the later tiles move up.
    UNROLL for (int i = 8; i < 4 * TILES; ++i) sums[i / 4 - 2][i % 4] = sums[i / 4][i % 4];
  }
}
