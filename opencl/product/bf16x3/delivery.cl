// From a work-item's sums to the output.

#include "product/bf16x3/fragments.cl"
#include "product/bf16x3/share.cl"

INLINE int first_shared_line(Share share, int strip) {
  return share.shared_line + strip * FRAGMENT_SIDE + (uint)get_local_id(0) % 4 * 4;
}

// Written so that a NaN passes through.
INLINE float clamped(float value, Finish finish) {
  value = value < finish.low ? finish.low : value;
  return value > finish.high ? finish.high : value;
}

INLINE bool has_bias(const Problem* problem, int column) {
  return (problem->finish.bias_storage != NO_BIAS) & (column < problem->columns);
}

// `bias` is that of the batch's first column.
INLINE float bias_at(const Problem* problem, global const float* bias, int column) {
  return load_one((ulong)(bias + column), has_bias(problem, column));
}

#if SWAPPED

INLINE void store_totals(const Problem* problem, Share share, Totals totals,
                         global const float* bias, uint room, global float* y) {
  const int column = first_held_line(share);
  const float2 biases =
      (float2)(bias_at(problem, bias, column), bias_at(problem, bias, column + 1));
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    const float4 left = totals[strip][0] + biases.x;
    const float4 right = totals[strip][1] + biases.y;
    const float2 pairs[4] = {(float2)(left.x, right.x), (float2)(left.y, right.y),
                             (float2)(left.z, right.z), (float2)(left.w, right.w)};
    UNROLL for (int i = 0; i < 4; ++i) {
      const int row = first_shared_line(share, strip) + i;
      if (row >= problem->rows || column >= problem->columns) continue;
      const float2 pair =
          (float2)(clamped(pairs[i].x, problem->finish), clamped(pairs[i].y, problem->finish));
      global float* to = y + output_row(problem, 0, row) + column;
      if (Y_ALIGNED) {
        *(global float2*)to = pair;
      } else {
        to[0] = pair.x;
        if (column + 1 < problem->columns) to[1] = pair.y;
      }
    }
  }
}

#elif Y_ALIGNED

INLINE void store_totals(const Problem* problem, Share share, Totals totals,
                         global const float* bias, uint room, global float* y) {
  Channels channels[STRIPS];
  UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
    const int column = first_shared_line(share, strip);
    channels[strip].bias = load_four((ulong)(bias + column), has_bias(problem, column));
  }
  UNROLL for (int i = 0; i < 2; ++i) {
    const int row = first_held_line(share) + i;
    if (row >= problem->rows) continue;
    const long row_offset = output_row(problem, 0, row);
    UNROLL for (int strip = 0; strip < STRIPS; ++strip) {
      const int column = first_shared_line(share, strip);
      if (column >= problem->columns) continue;
      store_clamped(biased(totals[strip][i], channels[strip]), channels[strip], problem->finish,
                    (Target)y, row_offset + column, LANES);
    }
  }
}

#else

#define PITCH_BYTES (4 * WIDTH + 16)
#define RUNS ((WIDTH + 31) / 32)

// Rows that are not aligned go through the `room` of the stages, so that a warp writes long runs.
INLINE void store_totals(const Problem* problem, Share share, Totals totals,
                         global const float* bias, uint room, global float* y) {
  const uint item = get_local_id(0);
  const int first_column = share.shared_line + item % 32;
  float biases[RUNS];
  UNROLL for (int run = 0; run < RUNS; ++run) {
    biases[run] = bias_at(problem, bias, first_column + 32 * run);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
    const uint line = item / 4 * 2 + i % 2;
    store_shared_chunk(room + line * PITCH_BYTES + i / 2 * 4 * FRAGMENT_SIDE + item % 4 * 16,
                       as_uint4(totals[i / 2][i % 2]));
  }
  synchronize_warp();
  const int first_line = item / 32 * FRAGMENT_SIDE;
  const int end_line = min(first_line + FRAGMENT_SIDE, problem->rows - share.held_line);
  const int end_column = min(share.shared_line + WIDTH, problem->columns);
#pragma unroll 1
  for (int line = first_line; line < end_line; ++line) {
    float values[RUNS];
    UNROLL for (int run = 0; run < RUNS; ++run) {
      const uint column = min(32 * run + item % 32, WIDTH - 1u);
      values[run] = as_float(load_shared_word(room + line * PITCH_BYTES + 4 * column));
    }
    global float* to = y + output_row(problem, 0, share.held_line + line) + first_column;
    UNROLL for (int run = 0; run < RUNS; ++run) {
      if (first_column + 32 * run >= end_column) continue;
      to[32 * run] = clamped(values[run] + biases[run], problem->finish);
    }
  }
  // Other lanes may write these outputs again.
  synchronize_warp();
}

#endif

// A bit for each of the totals that is not finite, in the order of their floats.
INLINE ulong find_non_finite(Totals totals) {
  float4 witness = 0.0f;
  UNROLL for (int i = 0; i < 2 * STRIPS; ++i) witness = fma(totals[i / 2][i % 2], 0.0f, witness);
  ulong found = 0;
  if (witness.x + witness.y + witness.z + witness.w == 0.0f) return found;
  UNROLL for (int i = 0; i < 2 * STRIPS; ++i) {
    const int4 bits = ~isfinite(totals[i / 2][i % 2]) & (int4)(1, 2, 4, 8);
    found |= (ulong)(bits.x | bits.y | bits.z | bits.w) << 4 * i;
  }
  return found;
}

// Computes those outputs again with plain FMAs, which treat infinities as the op does.
INLINE void redo_outputs(const Problem* problem, Share share, ulong outputs, Side a, Side b,
                         global const float* bias, global float* y) {
#pragma unroll 1
  for (int i = 0; outputs != 0; ++i, outputs >>= 1) {
    const int held = first_held_line(share) + i / 4 % 2;
    const int shared = first_shared_line(share, i / 8) + i % 4;
    const int row = SWAPPED ? shared : held;
    const int column = SWAPPED ? held : shared;
    if ((outputs & 1) == 0 || row >= problem->rows || column >= problem->columns) continue;
    const Place a_line = line_start(problem, a, row);
    const Place b_line = line_start(problem, b, column);
    float sum = bias_at(problem, bias, column);
#pragma unroll 1
    for (int step = 0; step < problem->depth && sum == sum; ++step) {
      sum = fma(load_element(problem, a, a_line, step, problem->depth),
                load_element(problem, b, b_line, step, problem->depth), sum);
    }
    y[output_row(problem, 0, row) + column] = clamped(sum, problem->finish);
  }
}
