// The sums and maxima that the teams of softmax and the norms find.
#include "common/reals.cl"

#define TOTAL float
enum { SUM, MAX };

// MAX may drop a NaN, which then shows in the sum of exponentials.
#if GPU
#define MERGE(a, b, op) ((op) == SUM ? (a) + (b) : fmax(a, b))
#else
#define MERGE(a, b, op) ((op) == SUM ? (a) + (b) : (a) > (b) ? (a) : (b))
#endif
INLINE float merge(float a, float b, int op) { return MERGE(a, b, op); }

#include "common/team.cl"
