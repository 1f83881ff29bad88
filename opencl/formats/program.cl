// One program for all of these, whatever the dtypes.
#include "formats/cast.cl"
#include "formats/decode.cl"
#include "formats/dynamic_quantize.cl"
