#include "framework/worker/arm_features.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

namespace assay::worker {
namespace {

#if defined(__aarch64__)
constexpr bool is_arm = true;
#else
constexpr bool is_arm = false;
#endif

// Linux's numbers stand here, since a board's own toolchain may be too old to know them.
constexpr int get_sve_length = 51;
constexpr int get_sme_length = 64;

struct Feature {
  const char* name;
  unsigned long word;
  int bit;
};

constexpr Feature features[] = {
    {.name = "fp16", .word = AT_HWCAP, .bit = 10},
    {.name = "dotprod", .word = AT_HWCAP, .bit = 20},
    {.name = "i8mm", .word = AT_HWCAP2, .bit = 13},
    {.name = "bf16", .word = AT_HWCAP2, .bit = 14},
    {.name = "sve", .word = AT_HWCAP, .bit = 22},
    {.name = "sve2", .word = AT_HWCAP2, .bit = 1},
    {.name = "sme", .word = AT_HWCAP2, .bit = 23},
    {.name = "sme2", .word = AT_HWCAP2, .bit = 37},
};

uint32_t vector_bits(int request) {
  constexpr int bytes_mask = 0xffff;
  const int answer = is_arm ? prctl(request, 0, 0, 0, 0) : -1;
  return answer < 0 ? 0 : 8 * (answer & bytes_mask);
}

}  // namespace

std::vector<std::string> arm_features() {
  std::vector<std::string> names;
  for (const Feature& feature : features) {
    const bool is_set = (getauxval(feature.word) >> feature.bit & 1) != 0;
    if (is_arm && is_set) names.emplace_back(feature.name);
  }
  return names;
}

uint32_t sve_vector_bits() { return vector_bits(get_sve_length); }
uint32_t sme_vector_bits() { return vector_bits(get_sme_length); }

}  // namespace assay::worker
