// Elementary functions. A GPU's library has them fast, but PoCL's takes many lane by lane.
#include "common/exponential.cl"
#include "elementwise/error_ratio.cl"

#if GPU
#define round_down floor
#define round_up ceil
#define round_to_even rint
#define square_root sqrt
#define reciprocal_root rsqrt
#define logarithm log
#define log_of_one_plus log1p
#define exponential_less_one expm1
#define hyperbolic_tangent tanh
#define error_function erf
#define raised pow

INLINE Floats magnitude(Floats x) { return fabs(x); }
#if NVIDIA
#include "elementwise/nvidia_functions.cl"
#else
INLINE Floats sigmoid(Floats x) { return 1.0f / (1.0f + exponential(-x)); }
INLINE Floats gelu(Floats x) { return x * (0.5f + 0.5f * erf(x * M_SQRT1_2_F)); }
#endif
#else
#include "elementwise/cpu_functions.cl"
#endif
