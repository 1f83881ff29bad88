// The sine and the cosine.
#include "common/lanes.cl"

// The order is that of the list in unary.cpp.
enum { SIN, COS };

INLINE Floats library_wave(Floats x, int op) { return op == SIN ? sin(x) : cos(x); }

#define LARGE_ANGLE 0x1p23f

#if NATIVE && defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

// x = (n + phase) pi + r. The first part of pi has 30 bits, so its product is exact in a double.
INLINE Floats small_wave(Floats x, int op) {
  const double phase = op == SIN ? 0.0 : -0.5;
  const double16 angle = CONVERT(double, x);
  const double16 n = (angle * M_1_PI - phase + 0x1.8p52) - 0x1.8p52;
  const double16 turns = n + phase;
  const Floats r =
      CONVERT(float, (angle - turns * 0x1.921fb548p+1) + turns * 0x1.de973dcb3b39ap-30);
  // A minimax fit, within 2^-27 of sin r for |r| <= pi / 2.
  const Floats square = r * r;
  Floats series = (square * 2.60574188e-06f - 0.000198095862f) * square + 0.00833306648f;
  series = (series * square - 0.166666597f) * square + 1.0f;
  return AS(float, AS(uint, r * series) ^ (AS(uint, CONVERT(int, n)) << 31));
}

INLINE bool are_small(Floats x) {
  return all_exceed(-(AS(int, x) & INT_MAX), -as_int(LARGE_ANGLE));
}
#else
#define small_wave library_wave
INLINE bool are_small(Floats x) { return all(fabs(x) < LARGE_ANGLE); }
#endif

// PoCL 3.1's library gets a small lane wrong beside a large one, so the two kinds go separately.
INLINE Floats wave(Floats x, int op) {
  if (NVIDIA) return library_wave(x, op);
  if (are_small(x)) return small_wave(x, op);
  const Ints small = fabs(x) < LARGE_ANGLE;
  const Floats of_small = small_wave(small ? x : (Floats)0.0f, op);
  return small ? of_small : library_wave(small ? (Floats)LARGE_ANGLE : x, op);
}
