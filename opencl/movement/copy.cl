#include "common/walk.cl"

INLINE void copy_vector(Piece at, Source x, Target y) {
  store_packed(load_packed(x, AT(at, 1), BYTES), y, AT(at, 0), BYTES);
}

#if !GPU
#define LINE_ELEMENTS (LINE_BYTES / BYTES)
// A shorter run has too few whole lines to repay a search for the first.
#define SHORTEST_STREAMED_RUN (8 * LINE_ELEMENTS)

INLINE void copy_line(Piece at, Source x, Target y) {
  const uint16 words = READ(uint, 16, x + at.index[1] * BYTES, 0, false);
  const Target to = y + at.index[0] * BYTES;
  if (STREAMS && is_aligned(to, LINE_BYTES)) {
    stream_line(words, to);
  } else {
    WRITE(uint, 16, words, to, 0, false);
  }
}

// These two give what they leave undone.
INLINE Piece copy_lines(Piece at, Source x, Target y) {
  if (at.left < LINE_ELEMENTS) return at;
  if (STREAMS && at.left >= SHORTEST_STREAMED_RUN) {
    Piece head = at;
    head.left = -(size_t)(y + at.index[0] * BYTES) % LINE_BYTES / BYTES;
    copy_vector(head, x, y);
    at = advance(at, head.left);
  }
  for (; at.left >= LINE_ELEMENTS; at = advance(at, LINE_ELEMENTS)) copy_line(at, x, y);
  if (STREAMS || at.left == 0) return at;
  copy_line(advance(at, at.left - LINE_ELEMENTS), x, y);
  return advance(at, at.left);
}

INLINE Piece copy_every_second(Piece at, Source x, Target y) {
  for (; at.left > LANES; at = advance(at, LANES)) {
    const Packed low = load_whole(x + at.index[1] * BYTES, BYTES);
    const Packed high = load_whole(x + (at.index[1] + LANES) * BYTES, BYTES);
    store_whole((Packed)(low.even, high.even), y + at.index[0] * BYTES, BYTES);
  }
  // The last element's neighbour may be past the tensor, so the upper half starts one early.
  if (at.left < LANES) return at;
  const Packed low = load_whole(x + at.index[1] * BYTES, BYTES);
  const Packed high = load_whole(x + (at.index[1] + LANES - 1) * BYTES, BYTES);
  store_whole((Packed)(low.even, high.odd), y + at.index[0] * BYTES, BYTES);
  return advance(at, LANES);
}
#endif

// Copies the piece from operand 1 to operand 0.
INLINE void copy_piece(Piece at, Source x, Target y) {
#if !GPU
  if (at.stride[0] == 1 && at.stride[1] == 1) {
    at = copy_lines(at, x, y);
  } else if (at.stride[0] != 1 || at.stride[1] != 0) {
    if (at.stride[0] == 1 && at.stride[1] == 2) at = copy_every_second(at, x, y);
    for (; at.left > 0; at = advance(at, 1)) {
      store_word(load_word(x, at.index[1], BYTES), y, at.index[0], BYTES);
    }
  }
#endif
  FOR_EACH_VECTOR(at) copy_vector(at, x, y);
}

INLINE void fill_piece(Piece at, Words words, Target y) {
  FOR_EACH_VECTOR(at) store_packed(pack(words, BYTES), y, AT(at, 0), BYTES);
}

KERNEL void copy(WALK, INPUT(x), OUTPUT(y)) {
#if !GPU
  // Short runs get a loop without the tests of their strides.
  if (walk.stride[0] == 1 && walk.stride[1] == 1) {
    walk.stride[0] = walk.stride[1] = 1;
    FOR_EACH_PIECE(at) copy_piece(at, DATA(x), DATA(y));
    return;
  }
#endif
  FOR_EACH_PIECE(at) copy_piece(at, DATA(x), DATA(y));
}
