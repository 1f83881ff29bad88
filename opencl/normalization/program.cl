// Softmax and the norms share one program for each element size.
#include "normalization/softmax.cl"
#if BYTES != 1
#include "normalization/channels.cl"
#include "normalization/masked_softmax.cl"
#include "normalization/normalize.cl"
#include "normalization/residual.cl"
#endif
