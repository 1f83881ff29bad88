// The CPU form of functions.cl. Polynomials and their quotients are minimax fits of the relative
// error. u is 2^-24.
#include "common/exponential.cl"

// Clang joins the lanes into one instruction, where the processor has one.
#if NATIVE && (defined(__SSE4_1__) || defined(__aarch64__))
#define DEFINE_BY_INSTRUCTION(name, function)                         \
  INLINE Floats name(Floats x) {                                      \
    FOR_LANES(lane) x[lane] = JOIN(__builtin_, function##f)(x[lane]); \
    return x;                                                         \
  }
#else
#define DEFINE_BY_INSTRUCTION(name, function) \
  INLINE Floats name(Floats x) { return function(x); }
#endif

DEFINE_BY_INSTRUCTION(round_down, floor)
DEFINE_BY_INSTRUCTION(round_up, ceil)
DEFINE_BY_INSTRUCTION(round_to_even, rint)
DEFINE_BY_INSTRUCTION(square_root, sqrt)

INLINE Floats magnitude(Floats x) { return AS(float, AS(int, x) & INT_MAX); }

// With 1 more in the exponent, infinities and NaNs wrap round to below the small numbers.
INLINE bool are_positive_and_normal(Floats x) {
  return all_exceed(AS(int, AS(uint, x) + as_uint(FLT_MIN)), 2 * as_int(FLT_MIN) - 1);
}

INLINE Floats reciprocal_root(Floats x) {
#if NATIVE && defined(__AVX__)
  // One step of Newton's method takes an estimate of 11.4 bits to within 6u.
  const Floats estimate =
      (Floats)(__builtin_ia32_rsqrtps256(x.lo), __builtin_ia32_rsqrtps256(x.hi));
  const Floats shortfall = 1.0f - x * estimate * estimate;
  const Floats refined = 0.5f * estimate * shortfall + estimate;
  if (are_positive_and_normal(x)) return refined;
  return ((x >= FLT_MIN) & (x <= FLT_MAX)) ? refined : 1.0f / square_root(x);
#else
  return 1.0f / square_root(x);
#endif
}

// Beyond these limits 2^n has the bits of 0 or of infinity, which serve where 1 is added to it.
#define LOWEST_PLAIN_POWER (-88.0f)
#define HIGHEST_PLAIN_POWER 89.0f

// 0 where the result would be below 2^-127.
INLINE Floats sigmoid(Floats x) {
  const Floats limited = at_most(at_least(x, -HIGHEST_PLAIN_POWER), -LOWEST_PLAIN_POWER);
  const Power power = power_of_e(-limited, EXPONENT_BIAS);
  return 1.0f / (AS(float, power.biased << 23) * (power.excess + 1.0f) + 1.0f);
}

// e^x - 1, for x below 0.
INLINE Floats exponential_less_one(Floats x) {
  const Power power = power_of_e(at_least(x, LOWEST_PLAIN_POWER), EXPONENT_BIAS);
  const Floats scale = AS(float, power.biased << 23);
  return scale * power.excess + (scale - 1.0f);
}

// Of a normal x, times 2^-shift.
INLINE Floats normal_logarithm(Floats x, Ints shift) {
  // x = 2^n m with m between 1/sqrt(2) and sqrt(2), and log m = 2 atanh(t).
  const Ints n = (AS(int, x) - as_int(M_SQRT1_2_F)) >> 23;
  const Floats m = AS(float, AS(uint, x) - (AS(uint, n) << 23));
  const Floats t = (m - 1.0f) / (m + 1.0f);
  const Floats square = t * t;
  const Floats series = ((square * 0.298713624f + 0.399775594f) * square + 0.666667759f) * square;
  return CONVERT(float, n - shift) * M_LN2_F + (t * series + (t + t));
}

INLINE Floats logarithm(Floats x) {
  if (are_positive_and_normal(x)) return normal_logarithm(x, 0);
  const Ints is_tiny = x < FLT_MIN;
  Floats result = normal_logarithm(is_tiny ? x * 0x1p23f : x, is_tiny & 23);
  result = x <= FLT_MAX ? result : x;
  result = x == 0.0f ? (Floats)(-INFINITY) : result;
  return x < 0.0f ? (Floats)NAN : result;
}

// log(1 + x), for x from 0 to 1.
INLINE Floats log_of_one_plus(Floats x) {
  // It is 2 atanh(t), and with t up to 1/3 the series leaves out less than 2^-25 of that.
  const Floats t = x / (2.0f + x);
  const Floats square = t * t;
  Floats series = (square * (2.0f / 13) + 2.0f / 11) * square + 2.0f / 9;
  series = (series * square + 2.0f / 7) * square + 2.0f / 5;
  return t * ((series * square + 2.0f / 3) * square + 2.0f);
}

// tanh and erf are x P(x^2) / Q(x^2), within 0.3u before rounding. Where they round to 1, x^2 stops
// growing, so that the quotient grows with x and is cut off at exactly 1.
INLINE Floats within_one(Floats x) { return at_most(at_least(x, -1.0f), 1.0f); }

// A NaN's square is cut off too. Comparing integers leaves the units that multiply to the series.
INLINE Floats limited_square(Floats x, float limit) {
  const Words square = AS(uint, x * x);
  return AS(float, square < as_uint(limit) ? square : (Words)as_uint(limit));
}

INLINE Floats hyperbolic_tangent(Floats x) {
  const Floats square = limited_square(x, 81.0f);
  Floats p = (square * 1.37793741e-08f + 2.09160735e-05f) * square + 0.00351431873f;
  Floats q = (square * 7.95042865e-07f + 0.000331620395f) * square + 0.025948355f;
  p = (p * square + 0.133968368f) * square + 1.0f;
  q = (q * square + 0.467301607f) * square + 1.0f;
  return within_one(x * p / q);
}

// factor erf(t) / t, for t^2 = scale x^2.
INLINE Floats error_ratio(Floats x, float scale, float factor) {
  Floats p, q;
  error_polynomials(&p, &q, limited_square(x, LAST_ERROR_SQUARE / scale), scale, factor);
  return p / q;
}

INLINE Floats error_function(Floats x) { return within_one(x * error_ratio(x, 1.0f, 1.0f)); }

// The gate is cut off as an integer too, since a NaN comes back with x.
INLINE Floats gelu(Floats x) {
  Ints gate = AS(int, x* error_ratio(x, 0.5f, 0.5f * M_SQRT1_2_F) + 0.5f);
  gate = gate < 0 ? (Ints)0 : gate;
  return x * AS(float, gate < as_int(1.0f) ? gate : (Ints)as_int(1.0f));
}

// a^b as e^(b log a), with C's special cases.
INLINE Floats raised(Floats a, Floats b) {
  const Floats size = magnitude(a);
  const Floats plain = exponential(b * logarithm(size));
  if (are_positive_and_normal(a) && are_positive_and_normal(magnitude(b))) return plain;
  const Ints is_whole = round_to_even(b) == b;
  const Ints is_odd = is_whole & (round_to_even(0.5f * b) != 0.5f * b);
  Floats result = AS(float, AS(int, plain) | (AS(int, a) & is_odd & INT_MIN));
  result = ((a < 0.0f) & (a != -INFINITY) & ~is_whole) ? (Floats)NAN : result;
  const Ints is_one = (b == 0.0f) | (a == 1.0f) | ((size == 1.0f) & (magnitude(b) == INFINITY));
  return is_one ? (Floats)1.0f : result;
}
