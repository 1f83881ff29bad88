// Packs weights of any format. A warp makes a unit, and each lane what it will later read.
#include "packed/layout.cl"

typedef struct {
  int note, bits, first_bit;
} Fields;

typedef struct {
  int code_bits, zero, span;
  Fields scales, shifts;
  int coding, operand, note_words;
} Layout;

#define MOST_CODE_WORDS 32
#define MOST_NOTE_WORDS 16

// A row's step, with the bits of its notes.
typedef struct {
  Lanes codes;
  uint scale, shift, of_chunk;
} NotedRun;

INLINE uint scale_note(CodedRun run, Fields scales) {
  const int note = scales.note;
  if (note == FACTOR_NOTE) return run.scale_factor + FACTOR_BIAS(scales.bits);
  // The two least scales of mxfp4 are subnormal, and are flushed.
  if (note == EXPONENT_NOTE) return as_uint(run.scale) >> 23;
  if (note == E4M3_NOTE) return to_f16(run.scale * 0x1p-7f) >> 7;
  return to_f16(run.scale);
}

INLINE NotedRun block_run(const Mixed* problem, const Layout* layout, Source w, long index) {
  const CodedRun coded = coded_run(w, index / LANES, problem->w.storage);
  NotedRun run;
  run.codes.words = spread_bytes(coded.codes);
  run.scale = scale_note(coded, layout->scales);
  run.shift = to_f16(coded.offset);
  if (layout->shifts.note == FACTOR_NOTE)
    run.shift = coded.offset_factor + FACTOR_BIAS(layout->shifts.bits);
  run.of_chunk = to_f16(coded.scale) | (uint)to_f16(coded.offset) << 16;
  return run;
}

INLINE NotedRun plain_run(const Mixed* problem, const Layout* layout, const Tensors* tensors,
                          long index, int column, int depth) {
  const uint sign_bit = sign_bit_of(problem->w.storage);
  const int count = problem->depth - depth;
  NotedRun run = {{load_run_bits(tensors->w, index, 1, count, layout->code_bits) ^ sign_bit}};
  if (layout->coding == SAME_FLOAT_CODES) return run;

  const Scaling scaling = problem->scaling;
  const long span = (long)column * scaling.spans + quotient(depth, scaling.span);
  const float scale = load_value(tensors->scales, span, scaling.scale_storage);
  run.scale = as_uint(scale);
  if (layout->scales.note != F32) run.scale = load_word(tensors->scales, span, 2);
  float zero = scaling.zero;
  if (scaling.zero_storage != ABSENT) {
    zero = load_value(tensors->zero_points, span, scaling.zero_storage);
  }
  const float middle = layout->zero - (int)sign_bit;
  run.shift = layout->shifts.note == F32 ? as_uint((middle - zero) * scale) : (int)zero + sign_bit;
  return run;
}

INLINE void put_bits(uint* words, int bit, int width, uint value) {
  if (width > 0) words[bit / 32] |= (value & 0xffffffffu >> (32 - width)) << bit % 32;
}

INLINE void put_code(uint* words, const Layout* layout, int step, int pair, int second, uint code) {
  if (layout->coding == FP4_CODES) {
    const int2 shifts = fp4_shifts(pair, layout->operand);
    const int first_bit = 32 * step + 16 * second;
    put_bits(words, first_bit + 15 - shifts.x, 1, code >> 3);
    put_bits(words, first_bit + fp4_size_bit(layout->operand) - shifts.y, 3, code);
  } else if (layout->coding == IQ4_NL_CODES) {
    // Once looked up, they lie as a plane of bytes does.
    put_bits(words, (bit_of_pair(step, pair, 8) + 16 * second) / 2, 4, code);
  } else {
    const int low = LOW_WIDTH(layout->code_bits);
    const int high = layout->code_bits - low;
    put_bits(words, bit_of_pair(step, pair, low) + 16 * second, low, code);
    put_bits(words, 64 * low + bit_of_pair(step, pair, high) + 16 * second, high, code >> low);
  }
}

INLINE void put_notes(uint* notes, const Layout* layout, int group, const NotedRun* run) {
  const Fields scales = layout->scales;
  const Fields shifts = layout->shifts;
  put_bits(notes, scales.first_bit + group * scales.bits, scales.bits, run->scale);
  put_bits(notes, shifts.first_bit + group * shifts.bits, shifts.bits, run->shift);
  if (scales.note == FACTOR_NOTE) notes[layout->note_words - 1] = run->of_chunk;
}

// Past the last row and the last step, all bits are 0, and so are the scales and offsets.
KERNEL void pack_weights(INPUT(w), INPUT(scales), INPUT(zero_points), global uint* units,
                         Mixed problem, Layout layout, int strips, int chunks) {
  const Tensors tensors = {0, DATA(w), DATA(scales), DATA(zero_points)};
  const long unit = get_global_id(0) / WARP;
  const int lane = get_local_id(0) % WARP;
  const int first_column = unit % strips * STRIP_ROWS + lane / 4 * 2;
  const int first_depth = unit / strips % chunks * CHUNK_DEPTH;
  const long start = unit / strips / chunks * problem.w.matrix_stride;
  const int code_words = 2 * layout.code_bits;
  global uint* to = units + unit * (WARP * code_words + STRIP_ROWS * layout.note_words);

  uint codes[MOST_CODE_WORDS] = {0};
#pragma unroll 1
  for (int row = 0; row < 2; ++row) {
    const int column = first_column + row;
    uint notes[MOST_NOTE_WORDS] = {0};
#pragma unroll 1
    for (int step = 0; step < CHUNK_STEPS; ++step) {
      const int depth = first_depth + step * STEP_DEPTH;
      if (column >= problem.columns || depth >= problem.depth) break;
      const long index = index_in(problem.w, start, column, depth);
      const NotedRun run = is_block(problem.w.storage)
                               ? block_run(&problem, &layout, tensors.w, index)
                               : plain_run(&problem, &layout, &tensors, index, column, depth);
      put_notes(notes, &layout, step * STEP_DEPTH / layout.span, &run);
#pragma unroll 1
      for (int i = 0; i < 4; ++i) {
        const uint code = run.codes.word[lane % 4 * 2 + i / 2 * 8 + i % 2];
        put_code(codes, &layout, step, i / 2 * 2 + row, i % 2, code);
      }
    }
    for (int i = lane % 4; i < layout.note_words; i += 4) {
      const int word = row * layout.note_words + i;
      to[offset_of_notes(word / 4, lane, layout.code_bits, layout.note_words) / 4 + word % 4] =
          notes[i];
    }
  }
  for (int i = 0; i < code_words; ++i) {
    to[offset_of_codes(i / 4, lane, layout.code_bits) / 4 + i % 4] = codes[i];
  }
}
