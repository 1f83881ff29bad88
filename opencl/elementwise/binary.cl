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

#define DEFINE_BINARY(function, y_bytes, first_op, last_op)                                       \
  KERNEL void apply_##function(WALK, INPUT(a), INPUT(b), OUTPUT(y), Format a_format,              \
                               Format b_format, Format y_format, int op) {                        \
    FOR_EACH_PIECE(at) {                                                                          \
      ON_EACH_VECTOR_BY_OP(at, 3, op, first_op, last_op, {                                        \
        const Packed left = load_packed(DATA(a), AT(at, 1), width_of(a_format));                  \
        const Packed right = load_packed(DATA(b), AT(at, 2), width_of(a_format));                 \
        store_packed(function(left, right, a_format, b_format, y_format, op), DATA(y), AT(at, 0), \
                     y_bytes);                                                                    \
      });                                                                                         \
    }                                                                                             \
  }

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
