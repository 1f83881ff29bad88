// Softmax and the norms of lines share one program for each element size.
#include "normalization/softmax.cl"
#if BYTES != 1
#include "normalization/lrn.cl"
#include "normalization/normalize.cl"
#endif
