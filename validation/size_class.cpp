#include "validation/size_class.h"

#include <cmath>

namespace assay {
namespace {

struct SizeLimit {
  SizeClass size;
  double bytes;  // of all tensors
  double flops = HUGE_VAL;
};

constexpr SizeLimit limits[] = {
    {.size = SizeClass::tiny, .bytes = 0x1p16, .flops = 1e5},
    {.size = SizeClass::cheap, .bytes = 4e5, .flops = 2e6},
    {.size = SizeClass::small, .bytes = 0x1p24, .flops = 2e7},
    {.size = SizeClass::medium, .bytes = 0x1p26 - 1},
    {.size = SizeClass::large, .bytes = 0x1p28},
    {.size = SizeClass::huge, .bytes = 0x1p30 - 1},
};

}  // namespace

SizeClass size_class(const Case& test_case) {
  const double bytes = tensor_bytes(test_case.signature);
  const double flops = case_cost(test_case).flops;
  for (const SizeLimit& limit : limits) {
    if (bytes <= limit.bytes && flops <= limit.flops) return limit.size;
  }
  return SizeClass::enormous;
}

}  // namespace assay
