// The error function as a ratio of polynomials.
#include "common/lanes.cl"

// Beyond t^2 = 16, erf(t) rounds to 1.
#define LAST_ERROR_SQUARE 16.0f

// p / q is factor erf(t) / t, for t^2 = scale square. Both constants fold into the coefficients.
INLINE void error_polynomials(Floats* p, Floats* q, Floats square, float scale, float factor) {
  const float numerator[] = {1.12837911f,    0.189668283f,    0.0526682697f,
                             0.00373840728f, 0.000285063288f, 2.06645814e-06f};
  const float denominator[] = {1.0f,         0.501421928f,   0.113819554f,
                               0.014914399f, 0.00115739054f, 3.82699218e-05f};
  float power = scale * scale * scale * scale * scale;
  *p = numerator[5] * power * factor;
  *q = denominator[5] * power;
  UNROLL for (int degree = 4; degree >= 0; --degree) {
    power /= scale;
    *p = *p * square + (numerator[degree] * power * factor);
    *q = *q * square + (denominator[degree] * power);
  }
}
