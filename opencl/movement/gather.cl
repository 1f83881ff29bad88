#include "movement/copy.cl"
#include "movement/indices.cl"

// Operand 1 is x at position 0 of the axis, and operand 2 the indices.
KERNEL void gather(WALK, INPUT(x), INPUT(indices), OUTPUT(y), int storage, long length,
                   long stride) {
  FOR_EACH_PIECE(at) {
    if (at.stride[2] == 0) {
      const Index position = position_at(DATA(indices), at.index[2], storage, length);
      if (position < 0) {
        fill_piece(at, 0, DATA(y));
      } else {
        at.index[1] += position * (Index)stride;
        copy_piece(at, DATA(x), DATA(y));
      }
      continue;
    }
#if !GPU
    // Positions are resolved in vectors, since scalar code would branch on each index's sign.
    const bool narrow = storage == S32 && stride == 1 && length > 0 && length <= INT_MAX;
    for (; narrow && at.left >= LANES; at = advance(at, LANES)) {
      fetch_ahead(DATA(x), (at.index[1] + length + at.index[2]) * BYTES);  // the next row
      Ints positions = READ(int, 16, DATA(indices), at.index[2], false);
      positions += (positions >> 31) & (int)length;
      const Ints inside = AS(uint, positions) < (uint)length;
      Lanes lanes = {AS(uint, positions & inside)};
      FOR_LANES(lane) lanes.word[lane] = load_word(DATA(x), at.index[1] + lanes.word[lane], BYTES);
      store_whole(pack(lanes.words & AS(uint, inside), BYTES), DATA(y) + at.index[0] * BYTES,
                  BYTES);
    }
#endif
    FOR_EACH_VECTOR(at) {
      Lanes lanes = {(Words)0};
      FOR_FIRST_LANES(lane, min(at.left, LANES)) {
        const Index position = position_at(DATA(indices), at.index[2] + lane, storage, length);
        if (position >= 0) {
          lanes.word[lane] = load_word(DATA(x), at.index[1] + position * (Index)stride, BYTES);
        }
      }
      store_packed(pack(lanes.words, BYTES), DATA(y), AT(at, 0), BYTES);
    }
  }
}

#if GPU
// Gathers along the last axis. A group holds one row in local memory, where scattered reads
// cost far less than in the cache.
KERNEL void gather_in_row(INPUT(x), INPUT(indices), OUTPUT(y), int storage, int length, long count,
                          local Packed* row) {
  const Index first = (Index)get_group_id(0) * length;
  for (int start = get_local_id(0) * LANES; start < length; start += 4 * GROUP * LANES) {
    Packed held[4];
    UNROLL for (int step = 0; step < 4; ++step) {
      const int at = start + step * GROUP * LANES;
      if (at < length)
        held[step] = load_packed(DATA(x), first + at, 1, min(length - at, LANES), BYTES);
    }
    UNROLL for (int step = 0; step < 4; ++step) {
      const int at = start + step * GROUP * LANES;
      if (at < length) row[at / LANES] = held[step];
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (Index at = get_local_id(0) * LANES; at < (Index)count; at += GROUP * LANES) {
    const int left = min((Index)count - at, (Index)LANES);
    Lanes lanes = {(Words)0};
    FOR_FIRST_LANES(lane, left) {
      const int position = position_at(DATA(indices), at + lane, storage, length);
      if (position >= 0) {
        lanes.word[lane] = BYTES == 1   ? ((local const uchar*)row)[position]
                           : BYTES == 2 ? ((local const ushort*)row)[position]
                                        : ((local const uint*)row)[position];
      }
    }
    store_packed(pack(lanes.words, BYTES), DATA(y), get_group_id(0) * (Index)count + at, 1, left,
                 BYTES);
  }
}
#endif
