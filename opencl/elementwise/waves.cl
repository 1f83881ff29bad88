// The sine and the cosine.
#include "common/lanes.cl"

// The order is that of the list in unary.cpp.
enum { SIN, COS };

INLINE Floats library_wave(Floats x, int op) { return op == SIN ? sin(x) : cos(x); }

// PoCL 3.1 gets a small lane wrong beside one of 2^23 or more, so the two kinds go separately.
INLINE Floats wave(Floats x, int op) {
  if (NVIDIA) return library_wave(x, op);
  const Ints small = fabs(x) < 0x1p23f;
  const Floats of_small = library_wave(small ? x : (Floats)0.0f, op);
  if (all(small)) return of_small;
  return small ? of_small : library_wave(small ? (Floats)0x1p23f : x, op);
}
