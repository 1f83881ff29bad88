#include "common/reals.cl"
#include "common/walk.cl"
#include "elementwise/functions.cl"

// The order is that of the list in binary.cpp.
enum { ADD, SUB, MUL, DIV, MIN, MAX, SQUARED_DIFFERENCE, PRELU, POW };
enum { EQUAL = POW + 1, LESS, GREATER_THAN, NOT_EQUAL, LESS_EQUAL, GREATER_EQUAL };
enum { AND = GREATER_EQUAL + 1, OR, XOR, NOT };

INLINE Floats combine_reals(Floats a, Floats b, int op) {
  switch (op) {
    case ADD:
      return a + b;
    case SUB:
      return a - b;
    case MUL:
      return a * b;
    case DIV:
      return a / b;
    case MIN:
      return LESSER(a, b);
    case MAX:
      return GREATER(a, b);
    case SQUARED_DIFFERENCE:
      return (a - b) * (a - b);
    default:
      return a < 0.0f ? a * b : a;
  }
}

// Unsigned, so that overflow wraps.
INLINE Words combine_integers(Words a, Words b, int op) {
  switch (op) {
    case ADD:
      return a + b;
    case SUB:
      return a - b;
    case MUL:
      return a * b;
    case DIV: {
      // The divisors 0 and -1 can trap. For both, the result is the product.
      const Ints traps = b + 1 <= 1;
      return traps ? a * b : AS(uint, AS(int, a) / (traps ? (Ints)1 : AS(int, b)));
    }
    case MIN:
      return AS(int, a) < AS(int, b) ? a : b;
    case MAX:
      return AS(int, a) > AS(int, b) ? a : b;
    default:
      return (a - b) * (a - b);
  }
}

#define COMPARE(a, b, op)              \
  ((op) == EQUAL          ? (a) == (b) \
   : (op) == LESS         ? (a) < (b)  \
   : (op) == GREATER_THAN ? (a) > (b)  \
   : (op) == NOT_EQUAL    ? (a) != (b) \
   : (op) == LESS_EQUAL   ? (a) <= (b) \
                          : (a) >= (b))

INLINE Packed arithmetic(Packed a, Packed b, Format a_format, Format b_format, Format y_format,
                         int op) {
  return encode(combine_reals(decode(a, a_format), decode(b, b_format), op), y_format);
}

INLINE Packed integer_arithmetic(Packed a, Packed b, Format a_format, Format b_format,
                                 Format y_format, int op) {
  return pack(combine_integers(unpack(a, 4), unpack(b, 4), op), 4);
}

INLINE Packed power(Packed a, Packed b, Format a_format, Format b_format, Format y_format, int op) {
  return encode(raised(decode(a, a_format), decode(b, b_format)), y_format);
}

INLINE Packed comparison(Packed a, Packed b, Format a_format, Format b_format, Format y_format,
                         int op) {
  if (width_of(a_format) == 4 && a_format.storage == S32) {
    return pack(ones_where(COMPARE(AS(int, unpack(a, 4)), AS(int, unpack(b, 4)), op)), 1);
  }
  const Floats left = decode(a, a_format);
  const Floats right = decode(b, b_format);
  return pack(ones_where(COMPARE(left, right, op)), 1);
}

// On bytes of 0 or 1. NOT is given its one operand twice.
INLINE Packed logic(Packed a, Packed b, Format a_format, Format b_format, Format y_format, int op) {
  switch (op) {
    case AND:
      return a & b;
    case OR:
      return a | b;
    case XOR:
      return a ^ b;
    default:
      return a ^ pack((Words)1, 1);
  }
}

#if GPU
#define ON_ALL_VECTORS(at, op, first_op, last_op, statement) FOR_EACH_PIECE(at) statement
#else
INLINE bool has_strides(Piece at, Index a, Index b) {
  return at.stride[0] == 1 && at.stride[1] == a && at.stride[2] == b;
}

// A part of a piece that has_strides(), with its strides and its length in view of the compiler.
INLINE Piece part_of(Piece at, Index a, Index b, int first, int count) {
  at.stride[0] = 1;
  at.stride[1] = a;
  at.stride[2] = b;
  at = advance(at, first);
  at.left = count;
  return at;
}

// Does a stack whose inputs have these strides: first its whole vectors, with a loop for each op
// beyond 8 bits, and then the ends of its rows.
#define ON_STRIDES(a, b, at, op, first_op, last_op, statement)                   \
  if (has_strides(stack.first, a, b)) {                                          \
    const int rest = (uint)stack.first.left % LANES;                             \
    const int whole = stack.first.left - rest;                                   \
    UNROLL for (int known = (first_op); known <= (last_op); ++known) {           \
      if (known != (BYTES > 1 ? (op) : (first_op)) || whole == 0) continue;      \
      for (int layer = 0; layer < stack.count; ++layer) {                        \
        _Pragma("unroll 1") for (int first = 0; first < whole; first += LANES) { \
          const Piece at = part_of(piece_in(stack, layer), a, b, first, LANES);  \
          statement;                                                             \
        }                                                                        \
      }                                                                          \
    }                                                                            \
    for (int layer = 0; rest > 0 && layer < stack.count; ++layer) {              \
      const Piece at = part_of(piece_in(stack, layer), a, b, whole, rest);       \
      statement;                                                                 \
    }                                                                            \
    continue;                                                                    \
  }

// Broadcasting makes short rows, so a loop is chosen once for a stack of them.
#define ON_ALL_VECTORS(at, op, first_op, last_op, statement)    \
  FOR_EACH_STACK(stack) {                                       \
    ON_STRIDES(1, 1, at, op, first_op, last_op, statement)      \
    if (BYTES == 4) {                                           \
      ON_STRIDES(1, 0, at, op, first_op, last_op, statement)    \
      ON_STRIDES(0, 1, at, op, first_op, last_op, statement)    \
    }                                                           \
    FOR_EACH_IN_STACK(at, stack) FOR_EACH_VECTOR(at) statement; \
  }
#endif

#define DEFINE_BINARY(function, y_bytes, first_op, last_op)                                     \
  KERNEL void apply_##function(WALK, INPUT(a), INPUT(b), OUTPUT(y), Format a_format,            \
                               Format b_format, Format y_format, int op) {                      \
    ON_ALL_VECTORS(at, op, first_op, last_op, {                                                 \
      const Packed left = load_packed(DATA(a), AT(at, 1), width_of(a_format));                  \
      const Packed right = load_packed(DATA(b), AT(at, 2), width_of(a_format));                 \
      store_packed(function(left, right, a_format, b_format, y_format, op), DATA(y), AT(at, 0), \
                   y_bytes);                                                                    \
    })                                                                                          \
  }

#ifndef ONLY_FUNCTIONS
DEFINE_BINARY(arithmetic, width_of(y_format), ADD, PRELU)
DEFINE_BINARY(comparison, 1, EQUAL, GREATER_EQUAL)
#if BYTES == 1
DEFINE_BINARY(logic, 1, AND, NOT)
#else
DEFINE_BINARY(power, width_of(y_format), POW, POW)
#endif
#if BYTES == 4
DEFINE_BINARY(integer_arithmetic, 4, ADD, SQUARED_DIFFERENCE)
#endif
#endif
