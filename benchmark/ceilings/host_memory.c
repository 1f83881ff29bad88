// Ways to move memory. Which is fastest depends on the processor and on the level of its caches.
#include <stdint.h>
#include <string.h>

#include "host.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

// A step divides into one to four streams. Three of them start at the same place in their pages, or
// loads would wait for recent stores whose addresses end in the same bits.
enum { step_bytes = 3 * 4096 };

#define UNROLL _Pragma("GCC unroll 8")
#define PLAIN_STORE(address, value) (*(volatile Vector*)(address) = (value))

// Reads the first `reads` streams and writes the last, if `writes` is 1. No zero is ever written,
// as some processors take a short cut for those. The empty asm keeps each stream's address in a
// register of its own, which the compiler would otherwise work out anew for every access.
#define STREAMS(name, attributes, vector_bytes, reads, writes, store)               \
  attributes static void name(size_t steps, char* memory) {                         \
    typedef long long Vector __attribute__((vector_size(vector_bytes)));            \
    enum { streams = (reads) + (writes) };                                          \
    const size_t length = steps * (step_bytes / sizeof(Vector) / streams);          \
    const Vector ones = (Vector){0} + 0x0101010101010101;                           \
    Vector* at[streams];                                                            \
    UNROLL for (int s = 0; s < streams; ++s) at[s] = (Vector*)memory + s * length;  \
    for (size_t left = length / 8; left > 0; --left) {                              \
      UNROLL for (int i = 0; i < 8; ++i) {                                          \
        UNROLL for (int s = 0; s < (reads); ++s)(void)((volatile Vector*)at[s])[i]; \
        if (writes) store(&at[streams - 1][i], ones);                               \
      }                                                                             \
      UNROLL for (int s = 0; s < streams; ++s) {                                    \
        at[s] += 8;                                                                 \
        __asm__("" : "+r"(at[s]));                                                  \
      }                                                                             \
    }                                                                               \
  }

#define PROBES_OF_WIDTH(bits, attributes, streaming_store)                           \
  STREAMS(read_##bits, attributes, (bits) / 8, 1, 0, PLAIN_STORE)                    \
  STREAMS(read_four_##bits, attributes, (bits) / 8, 4, 0, PLAIN_STORE)               \
  STREAMS(write_##bits, attributes, (bits) / 8, 0, 1, PLAIN_STORE)                   \
  STREAMS(copy_##bits, attributes, (bits) / 8, 1, 1, PLAIN_STORE)                    \
  STREAMS(add_##bits, attributes, (bits) / 8, 2, 1, PLAIN_STORE)                     \
  STREAMS(streaming_copy_##bits, attributes, (bits) / 8, 1, 1, streaming_store)      \
  STREAMS(streaming_add_##bits, attributes, (bits) / 8, 2, 1, streaming_store)       \
  STREAMS(streaming_write_##bits, attributes, (bits) / 8, 0, 1, streaming_store)     \
  static Probe* list_##bits(Probe* list) {                                           \
    *list++ = (Probe){"read", "reads", read_##bits, step_bytes};                     \
    *list++ = (Probe){"read_four", "reads", read_four_##bits, step_bytes};           \
    *list++ = (Probe){"write", "writes", write_##bits, step_bytes};                  \
    *list++ = (Probe){"copy", "copies", copy_##bits, step_bytes};                    \
    *list++ = (Probe){"add", "copies", add_##bits, step_bytes};                      \
    *list++ = (Probe){"stream_copy", "copies", streaming_copy_##bits, step_bytes};   \
    *list++ = (Probe){"stream_add", "copies", streaming_add_##bits, step_bytes};     \
    *list++ = (Probe){"stream_write", "writes", streaming_write_##bits, step_bytes}; \
    return list;                                                                     \
  }

// A streaming store does not first read the line that it overwrites.
#if defined(__x86_64__)
PROBES_OF_WIDTH(512, __attribute__((target("avx512f"))), _mm512_stream_si512)
PROBES_OF_WIDTH(256, __attribute__((target("avx"))), _mm256_stream_si256)
PROBES_OF_WIDTH(128, , _mm_stream_si128)
#else
PROBES_OF_WIDTH(128, , PLAIN_STORE)  // Arm's cores notice a stream of stores by themselves
#endif

// The C library knows further instructions, such as string moves and SVE's loads.
static void library_copy(size_t steps, char* memory) {
  const size_t half = steps * step_bytes / 2;
  memcpy(memory + half, memory, half);
}

static void library_fill(size_t steps, char* memory) { memset(memory, 1, steps * step_bytes); }

Probe* list_memory_probes(Probe* list) {
  *list++ = (Probe){"memcpy", "copies", library_copy, step_bytes};
  *list++ = (Probe){"memset", "writes", library_fill, step_bytes};
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return list_512(list);
  if (__builtin_cpu_supports("avx")) return list_256(list);
#endif
  return list_128(list);
}
