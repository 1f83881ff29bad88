// Loads and stores of up to four vectors in one instruction, which also moves its pointer on.
//
// Such an instruction needs consecutive registers. Given the x2 to x4 types of arm_neon.h, GCC 12
// finds them by copying and spilling, so here the caller names the first, which is even. A poor
// choice costs moves, but is never wrong.
//
// The compiler is not told what memory these instructions touch, since GCC then keeps the caller's
// arrays of vectors on the stack. So order_memory() must stand between them and any other access to
// the same memory: at the start of a function that is never inlined, or else before and after them.
#pragma once

#include <arm_neon.h>

#include <cstddef>
#include <cstdint>

namespace assay::neon {

inline constexpr int vector_registers = 32;

[[gnu::always_inline]] inline void order_memory() { asm volatile("" ::: "memory"); }

template <int First>
struct RegistersFrom;

// A macro, because the name of a register must be a literal.
// clang-format off
#define ASSAY_REGISTERS_FROM(A, B, C, D)                                                     \
  template <>                                                                                \
  struct RegistersFrom<A> {                                                                  \
    template <typename Vector, int Count>                                                    \
    [[gnu::always_inline]] static const std::byte* take(const std::byte* at, int64_t step,   \
                                                        Vector (&x)[Count]) {                \
      register Vector a asm("v" #A), b asm("v" #B), c asm("v" #C), d asm("v" #D);            \
      if constexpr (Count == 2) {                                                            \
        asm volatile("ld1 {%1.16b-%2.16b}, [%0], %3"                                         \
            : "+r"(at), "=w"(a), "=w"(b) : "r"(step));                                       \
      } else if constexpr (Count == 3) {                                                     \
        asm volatile("ld1 {%1.16b-%3.16b}, [%0], %4"                                         \
            : "+r"(at), "=w"(a), "=w"(b), "=w"(c) : "r"(step));                              \
      } else {                                                                               \
        asm volatile("ld1 {%1.16b-%4.16b}, [%0], %5"                                         \
            : "+r"(at), "=w"(a), "=w"(b), "=w"(c), "=w"(d) : "r"(step));                     \
      }                                                                                      \
      x[0] = a, x[1] = b;                                                                    \
      if constexpr (Count > 2) x[2] = c;                                                     \
      if constexpr (Count > 3) x[3] = d;                                                     \
      return at;                                                                             \
    }                                                                                        \
    template <typename Vector, int Count>                                                    \
    [[gnu::always_inline]] static std::byte* put(std::byte* at, int64_t step,                \
                                                 const Vector (&x)[Count]) {                 \
      register Vector a asm("v" #A) = x[0], b asm("v" #B) = x[1];                            \
      if constexpr (Count == 2) {                                                            \
        asm volatile("st1 {%1.16b-%2.16b}, [%0], %3"                                         \
            : "+r"(at) : "w"(a), "w"(b), "r"(step));                                         \
      } else if constexpr (Count == 3) {                                                     \
        register Vector c asm("v" #C) = x[2];                                                \
        asm volatile("st1 {%1.16b-%3.16b}, [%0], %4"                                         \
            : "+r"(at) : "w"(a), "w"(b), "w"(c), "r"(step));                                 \
      } else {                                                                               \
        register Vector c asm("v" #C) = x[2], d asm("v" #D) = x[3];                          \
        asm volatile("st1 {%1.16b-%4.16b}, [%0], %5"                                         \
            : "+r"(at) : "w"(a), "w"(b), "w"(c), "w"(d), "r"(step));                         \
      }                                                                                      \
      return at;                                                                             \
    }                                                                                        \
    template <typename Vector>                                                               \
    [[gnu::always_inline]] static void hold(Vector& first, Vector& second) {                 \
      register Vector a asm("v" #A) = first, b asm("v" #B) = second;                         \
      asm volatile("" : "+w"(a), "+w"(b));                                                   \
      first = a, second = b;                                                                 \
    }                                                                                        \
  }
// clang-format on

ASSAY_REGISTERS_FROM(0, 1, 2, 3);
ASSAY_REGISTERS_FROM(2, 3, 4, 5);
ASSAY_REGISTERS_FROM(4, 5, 6, 7);
ASSAY_REGISTERS_FROM(6, 7, 8, 9);
ASSAY_REGISTERS_FROM(8, 9, 10, 11);
ASSAY_REGISTERS_FROM(10, 11, 12, 13);
ASSAY_REGISTERS_FROM(12, 13, 14, 15);
ASSAY_REGISTERS_FROM(14, 15, 16, 17);
ASSAY_REGISTERS_FROM(16, 17, 18, 19);
ASSAY_REGISTERS_FROM(18, 19, 20, 21);
ASSAY_REGISTERS_FROM(20, 21, 22, 23);
ASSAY_REGISTERS_FROM(22, 23, 24, 25);
ASSAY_REGISTERS_FROM(24, 25, 26, 27);
ASSAY_REGISTERS_FROM(26, 27, 28, 29);
ASSAY_REGISTERS_FROM(28, 29, 30, 31);
ASSAY_REGISTERS_FROM(30, 31, 0, 1);
#undef ASSAY_REGISTERS_FROM

// One vector of 16 bytes or of 8, in any register. Each `step` is in bytes.
template <typename Vector>
[[gnu::always_inline]] inline Vector take_part(const std::byte*& source, int64_t step) {
  const std::byte* at = source;
  Vector x;
  asm volatile("ld1 {%1.%c2b}, [%0], %3" : "+r"(at), "=w"(x) : "i"(sizeof(x)), "r"(step));
  source = at;
  return x;
}

template <typename Vector>
[[gnu::always_inline]] inline void put_part(std::byte*& target, int64_t step, Vector x) {
  std::byte* at = target;
  asm volatile("st1 {%1.%c2b}, [%0], %3" : "+r"(at) : "w"(x), "i"(sizeof(x)), "r"(step));
  target = at;
}

template <int First, typename Vector, int Count>
[[gnu::always_inline]] inline void take_into(const std::byte*& source, int64_t step,
                                             Vector (&vectors)[Count]) {
  static_assert(sizeof(Vector) == 16 && Count <= 4 && First + Count <= vector_registers);
  if constexpr (Count == 1) {
    vectors[0] = take_part<Vector>(source, step);
  } else {
    source = RegistersFrom<First>::take(source, step, vectors);
  }
}

template <int First, typename Vector, int Count>
[[gnu::always_inline]] inline void put_from(std::byte*& target, int64_t step,
                                            const Vector (&vectors)[Count]) {
  static_assert(sizeof(Vector) == 16 && Count <= 4 && First + Count <= vector_registers);
  if constexpr (Count == 1) {
    put_part(target, step, vectors[0]);
  } else {
    target = RegistersFrom<First>::put(target, step, vectors);
  }
}

// Keeps vectors in their registers through a long loop, where GCC would let them wander.
template <int First, typename Vector, int Count>
[[gnu::always_inline]] inline void hold_in(Vector (&vectors)[Count]) {
  if constexpr (Count >= 2) RegistersFrom<First>::hold(vectors[0], vectors[1]);
  if constexpr (Count == 4) RegistersFrom<First + 2>::hold(vectors[2], vectors[3]);
}

}  // namespace assay::neon
