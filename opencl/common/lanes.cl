// Vectors of LANES elements, and how they travel between memory and registers.
//
// Split in split.h defines:
//   LANES  the elements in a vector
//   BYTES  the size of every element, or 0 where tensors differ and it is known only at run time
//   GROUP  the work-items in a group: 1 on a CPU, where each has a long run of vectors to itself
//   WIDE   whether offsets need 64 bits
//   STREAMS  whether a CPU writes whole lines past its caches
#include "common/processor.cl"

#if WIDE
typedef long Index;
#else
typedef int Index;
#endif

typedef JOIN(float, LANES) Floats;
typedef JOIN(int, LANES) Ints;
typedef JOIN(uint, LANES) Words;
typedef JOIN(long, LANES) Longs;

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))
#define AS(type, vector) JOIN(as_##type, LANES)(vector)
#if !GPU && defined(__clang__)
// PoCL's own conversions take the vector apart.
#define CONVERT(type, vector) __builtin_convertvector(vector, JOIN(type, LANES))
#else
#define CONVERT(type, vector) JOIN(JOIN(convert_, type), LANES)(vector)
#endif
#define READ_AS(type, N, from, aligned) READ(type, N, from, 0, aligned)
#define WRITE_AS(type, N, value, to, aligned) WRITE(type, N, value, to, 0, aligned)
#define WIDTH(bytes) (BYTES ? BYTES : (bytes))

#define UNROLL _Pragma("unroll")
#define FOR_LANES(lane) UNROLL for (int lane = 0; lane < LANES; ++lane)
// A GPU keeps an array in registers only if every index is a constant.
#if GPU
#define FOR_FIRST_LANES(lane, count) FOR_LANES(lane) if (lane < (count))
#else
#define FOR_FIRST_LANES(lane, count) for (int lane = 0; lane < (count); ++lane)
#endif

// For work that is counted in items rather than vectors. See Split::grid_of_items.
#define ITEMS_PER_GROUP 256
#define FOR_EACH_ITEM(item, count)                                            \
  for (long item = (long)get_group_id(0) * ITEMS_PER_GROUP + get_local_id(0), \
            end = min((long)(get_group_id(0) + 1) * ITEMS_PER_GROUP, count);  \
       item < end; item += GROUP)

typedef union {
  Words words;
  Floats floats;
  uint word[LANES];
  float real[LANES];
} Lanes;

typedef union {
  Longs longs;
  long value[LANES];
} LongLanes;

INLINE Ints lane_numbers(void) {
  Lanes numbers;
  FOR_LANES(lane) numbers.word[lane] = lane;
  return AS(int, numbers.words);
}

// 1 in the lanes where a comparison of vectors held, and 0 in the others.
INLINE Words ones_where(Ints held) {
#ifdef OCLGRIND
  // Oclgrind 21.10 gives 255 if its optimizer joins the comparison and the negation.
  volatile Ints kept = held;
  held = kept;
#endif
  return AS(uint, -held);
}

INLINE uint load_word(Source from, Index index, int bytes) {
  if (bytes == 1) return from[index];
  return bytes == 2 ? ((global const ushort*)from)[index] : ((global const uint*)from)[index];
}

INLINE void store_word(uint word, Target to, Index index, int bytes) {
  if (bytes == 1) {
    to[index] = word;
  } else if (bytes == 2) {
    ((global ushort*)to)[index] = word;
  } else {
    ((global uint*)to)[index] = word;
  }
}

// Packed is a vector as it is loaded; in Words each element has a lane, with zeros above it.
#if GPU
// GPU compilers split a load of narrow elements, but move four words with one instruction.
typedef uint4 Packed;

INLINE Words unpack(Packed packed, int bytes) {
  const uint word[4] = {packed.x, packed.y, packed.z, packed.w};
  Lanes lanes;
  if (bytes == 1) {
    FOR_LANES(lane) lanes.word[lane] = (word[lane / 4] >> (lane % 4 * 8)) & 0xff;
  } else if (bytes == 2) {
    FOR_LANES(lane) lanes.word[lane] = (word[lane / 2 % 4] >> (lane % 2 * 16)) & 0xffff;
  } else {
    FOR_LANES(lane) lanes.word[lane] = word[lane % 4];
  }
  return lanes.words;
}

INLINE Packed pack(Words words, int bytes) {
  const Lanes lanes = {words};
  uint word[4] = {0, 0, 0, 0};
  if (bytes == 1) {
    FOR_LANES(lane) word[lane / 4] |= (lanes.word[lane] & 0xff) << (lane % 4 * 8);
  } else if (bytes == 2) {
    FOR_LANES(lane) word[lane / 2 % 4] |= (lanes.word[lane] & 0xffff) << (lane % 2 * 16);
  } else {
    FOR_LANES(lane) word[lane % 4] = lanes.word[lane];
  }
  return (Packed)(word[0], word[1], word[2], word[3]);
}

INLINE bool moves_whole(Source address, int bytes) { return is_aligned(address, LANES * bytes); }

INLINE Packed load_whole(Source from, int bytes) {
  if (LANES * bytes == 4) return (Packed)(*(global const uint*)from, 0, 0, 0);
  if (LANES * bytes == 8) return (Packed)(*(global const uint2*)from, 0, 0);
  return *(global const uint4*)from;
}

INLINE void store_whole(Packed packed, Target to, int bytes) {
  if (LANES * bytes == 4) {
    *(global uint*)to = packed.x;
  } else if (LANES * bytes == 8) {
    *(global uint2*)to = packed.xy;
  } else {
    *(global uint4*)to = packed;
  }
}
#else
// Narrow elements stay narrow, so that those which are only moved or are f16 never widen.
#if BYTES == 1
#define ELEMENT uchar
#elif BYTES == 2
#define ELEMENT ushort
#else
#define ELEMENT uint
#endif
typedef JOIN(ELEMENT, LANES) Packed;

INLINE Words unpack(Packed packed, int bytes) { return CONVERT(uint, packed); }
INLINE Packed pack(Words words, int bytes) { return CONVERT(ELEMENT, words); }
INLINE bool moves_whole(Source address, int bytes) { return true; }

INLINE Packed load_whole(Source from, int bytes) {
  fetch_ahead(from, 2048);
  if (bytes == 1) return CONVERT(ELEMENT, READ_AS(uchar, LANES, from, false));
  if (bytes == 2) return CONVERT(ELEMENT, READ_AS(ushort, LANES, from, false));
  return CONVERT(ELEMENT, READ_AS(uint, LANES, from, false));
}

INLINE void store_whole(Packed packed, Target to, int bytes) {
  if (bytes == 1) {
    WRITE_AS(uchar, LANES, CONVERT(uchar, packed), to, false);
  } else if (bytes == 2) {
    WRITE_AS(ushort, LANES, CONVERT(ushort, packed), to, false);
  } else if (STREAMS && is_aligned(to, LINE_BYTES)) {
    stream_line(CONVERT(uint, packed), to);
  } else {
    WRITE_AS(uint, LANES, CONVERT(uint, packed), to, false);
  }
}
#endif

// `count` elements that lie `stride` apart, from element `index` on. Other lanes hold anything.
INLINE Packed load_packed(Source data, Index index, Index stride, int count, int bytes) {
  const Source from = data + (long)index * bytes;
  if (stride == 1 && count == LANES && moves_whole(from, bytes)) return load_whole(from, bytes);
  if (stride == 0) return pack((Words)load_word(from, 0, bytes), bytes);
#if !GPU
  if (stride == 1 && bytes == 4) return pack(load_first_words(from, count), bytes);
#endif
  Lanes lanes = {(Words)0};
  FOR_FIRST_LANES(lane, count) lanes.word[lane] = load_word(from, lane * stride, bytes);
  return pack(lanes.words, bytes);
}

INLINE void store_packed(Packed packed, Target data, Index index, Index stride, int count,
                         int bytes) {
  const Target to = data + (long)index * bytes;
  if (stride == 1 && count == LANES && moves_whole(to, bytes)) {
    store_whole(packed, to, bytes);
#if !GPU
  } else if (stride == 1 && bytes == 4) {
    store_first_words(unpack(packed, bytes), to, count);
#endif
  } else {
    const Lanes lanes = {unpack(packed, bytes)};
    FOR_FIRST_LANES(lane, count) store_word(lanes.word[lane], to, lane * stride, bytes);
  }
}

INLINE Longs load_longs(Source data, Index index, int count) {
  global const long* from = (global const long*)data + index;
  if (count == LANES && moves_whole((Source)from, 8)) return READ_AS(long, LANES, from, true);
  LongLanes lanes = {(Longs)0};
  FOR_FIRST_LANES(lane, count) lanes.value[lane] = from[lane];
  return lanes.longs;
}

INLINE void store_longs(Longs longs, Target data, Index index, int count) {
  global long* to = (global long*)data + index;
  if (count == LANES && moves_whole((Source)to, 8)) {
    WRITE_AS(long, LANES, longs, to, true);
  } else {
    const LongLanes lanes = {longs};
    FOR_FIRST_LANES(lane, count) to[lane] = lanes.value[lane];
  }
}
