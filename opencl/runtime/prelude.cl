// Comes before every program: loads and stores for each storage type, without cl_khr_fp16.
// The runtime defines GPU (0 or 1), NVIDIA (the compute capability as 90, or else 0), and on that
// simulator OCLGRIND.

// Storage types, numbered as in plugin.h. Where one is a constant the switches on it fold away.
#define F32 0
#define F16 1
#define BF16 2
#define U8 3
#define S8 4
#define U16 5
#define S16 6
#define U32 7
#define S32 8
#define S64 9

// Oclgrind cannot run what its compiler makes of an inlined function that returns a struct.
#ifdef OCLGRIND
#define INLINE static __attribute__((noinline))
#elif defined(__SPIR__) && !defined(__OPTIMIZE__)
#define INLINE static
#else
#define INLINE static inline __attribute__((always_inline))
#endif
#define JOIN_TOKENS(a, b) a##b
#define JOIN(a, b) JOIN_TOKENS(a, b)

// A tensor parameter is a buffer and a byte offset. DATA(x) points to its first byte.
#define INPUT(x) global const uchar *x##_buffer, ulong x##_offset
#define OUTPUT(x) global uchar *x##_buffer, ulong x##_offset
#define DATA(x) (x##_buffer + x##_offset)

typedef global const uchar* Source;
typedef global uchar* Target;

// real = scale * (stored - zero_point)
typedef struct {
  int storage;
  int zero_point;
  float scale;
  float inverse_scale;
} Format;

// Lets a program that is built for one storage type tell the compiler so.
INLINE Format stored_as(Format format, int storage) {
  format.storage = storage;
  return format;
}

INLINE bool is_float(int storage) { return storage <= BF16; }

INLINE int bytes_of(int storage) {
  if (storage == U8 || storage == S8) return 1;
  if (storage == S64) return 8;
  return storage == F32 || storage >= U32 ? 4 : 2;
}

// The range of an 8-bit or 16-bit storage type.
INLINE int lowest_of(int storage) { return storage == S8 ? -128 : storage == S16 ? -32768 : 0; }
INLINE int highest_of(int storage) {
  return lowest_of(storage) + (bytes_of(storage) == 1 ? 255 : 65535);
}

// `bytes` is a power of two.
INLINE bool is_aligned(Source address, int bytes) { return ((size_t)address & (bytes - 1)) == 0; }

// With these, the definitions below serve scalars too.
#define vload(offset, pointer) (pointer)[offset]
#define vstore(value, offset, pointer) (pointer)[offset] = (value)

// N elements from element `index` on. A GPU moves them at once only if told that they are
// `aligned`, which means to the size of all N.
#if GPU
#define READ(type, N, from, index, aligned)                                   \
  ((aligned) ? *(global const type##N*)((global const type*)(from) + (index)) \
             : vload##N(0, (global const type*)(from) + (index)))
#define WRITE(type, N, value, to, index, aligned)                 \
  do {                                                            \
    if (aligned) {                                                \
      *(global type##N*)((global type*)(to) + (index)) = (value); \
    } else {                                                      \
      vstore##N((value), 0, (global type*)(to) + (index));        \
    }                                                             \
  } while (0)
#else
// PoCL's vload and vstore move one element at a time. A packed struct moves as a whole.
#define UNALIGNED(type)                       \
  struct __attribute__((packed, may_alias)) { \
    type all;                                 \
  }
#define READ(type, N, from, index, aligned) \
  (((global const UNALIGNED(type##N)*)((global const type*)(from) + (index)))->all)
#define WRITE(type, N, value, to, index, aligned) \
  (((global UNALIGNED(type##N)*)((global type*)(to) + (index)))->all = (value))
#endif

// For N of nothing, 2, 4, 8 and 16:
//   from_f16N, to_f16N, from_bf16N, to_bf16N  convert bits, rounding to nearest even
//   load_intN, store_intN      integers of up to 32 bits; a store wraps
//   load_floatN                the stored values of a type of up to 32 bits
//   store_floatN               to F32, F16 or BF16
//   quantizeN                  real to stored: ties to even, saturating, NaN to the zero point
//   load_realN, store_realN    real values of a float or quantized Format
#define DEFINE_ACCESS(N)                                                                         \
  INLINE float##N from_f16##N(ushort##N bits) { return vload_half##N(0, (const half*)&bits); }   \
  INLINE ushort##N to_f16##N(float##N value) {                                                   \
    ushort##N bits;                                                                              \
    vstore_half##N##_rte(value, 0, (half*)&bits);                                                \
    return bits;                                                                                 \
  }                                                                                              \
  INLINE float##N from_bf16##N(ushort##N bits) {                                                 \
    return as_float##N(convert_uint##N(bits) << 16);                                             \
  }                                                                                              \
  INLINE ushort##N to_bf16##N(float##N value) {                                                  \
    const uint##N bits = as_uint##N(value);                                                      \
    const uint##N rounded = (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;                        \
    return convert_ushort##N(value == value ? rounded : (uint##N)0x7fffu);                       \
  }                                                                                              \
  INLINE int##N load_int##N(Source from, long index, int storage, bool aligned) {                \
    if (storage == U8) return convert_int##N(READ(uchar, N, from, index, aligned));              \
    if (storage == S8) return convert_int##N(READ(char, N, from, index, aligned));               \
    if (storage == U16) return convert_int##N(READ(ushort, N, from, index, aligned));            \
    if (storage == S16) return convert_int##N(READ(short, N, from, index, aligned));             \
    return READ(int, N, from, index, aligned);                                                   \
  }                                                                                              \
  INLINE void store_int##N(int##N value, Target to, long index, int storage, bool aligned) {     \
    if (bytes_of(storage) == 1) {                                                                \
      WRITE(uchar, N, convert_uchar##N(as_uint##N(value)), to, index, aligned);                  \
    } else if (bytes_of(storage) == 2) {                                                         \
      WRITE(ushort, N, convert_ushort##N(as_uint##N(value)), to, index, aligned);                \
    } else {                                                                                     \
      WRITE(int, N, value, to, index, aligned);                                                  \
    }                                                                                            \
  }                                                                                              \
  INLINE float##N load_float##N(Source from, long index, int storage, bool aligned) {            \
    if (storage == F32) return READ(float, N, from, index, aligned);                             \
    if (storage == F16) return from_f16##N(READ(ushort, N, from, index, aligned));               \
    if (storage == BF16) return from_bf16##N(READ(ushort, N, from, index, aligned));             \
    if (storage == U32) return convert_float##N(READ(uint, N, from, index, aligned));            \
    return convert_float##N(load_int##N(from, index, storage, aligned));                         \
  }                                                                                              \
  INLINE void store_float##N(float##N value, Target to, long index, int storage, bool aligned) { \
    if (storage == F32) {                                                                        \
      WRITE(float, N, value, to, index, aligned);                                                \
    } else {                                                                                     \
      const ushort##N bits = storage == F16 ? to_f16##N(value) : to_bf16##N(value);              \
      WRITE(ushort, N, bits, to, index, aligned);                                                \
    }                                                                                            \
  }                                                                                              \
  INLINE int##N quantize##N(float##N real, Format format) {                                      \
    const float##N low = (float)(lowest_of(format.storage) - format.zero_point);                 \
    const float##N high = (float)(highest_of(format.storage) - format.zero_point);               \
    float##N steps = real * format.inverse_scale;                                                \
    steps = steps == steps ? steps : (float##N)0.0f;                                             \
    steps = steps > low ? steps : low;                                                           \
    steps = steps < high ? steps : high;                                                         \
    /* Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits. */                  \
    return as_int##N(steps + 0x1.8p23f) + (format.zero_point - as_int(0x1.8p23f));               \
  }                                                                                              \
  INLINE float##N load_real##N(Source from, long index, Format format, bool aligned) {           \
    if (is_float(format.storage)) return load_float##N(from, index, format.storage, aligned);    \
    const int##N stored = load_int##N(from, index, format.storage, aligned);                     \
    return convert_float##N(stored - format.zero_point) * format.scale;                          \
  }                                                                                              \
  INLINE void store_real##N(float##N real, Target to, long index, Format format, bool aligned) { \
    if (is_float(format.storage)) {                                                              \
      store_float##N(real, to, index, format.storage, aligned);                                  \
    } else {                                                                                     \
      store_int##N(quantize##N(real, format), to, index, format.storage, aligned);               \
    }                                                                                            \
  }

DEFINE_ACCESS()
DEFINE_ACCESS(2)
DEFINE_ACCESS(4)
DEFINE_ACCESS(8)
DEFINE_ACCESS(16)
