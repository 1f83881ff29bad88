// The scans share one program, and learn their tensors' types at run time.
#include "scan/causal_conv.cl"
#include "scan/cumsum.cl"
#include "scan/gated_delta.cl"
#include "scan/ssm_scan.cl"
