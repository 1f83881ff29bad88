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

uint32_t vector_bits(int request) {
  constexpr int bytes_mask = 0xffff;
  const int answer = is_arm ? prctl(request, 0, 0, 0, 0) : -1;
  return answer < 0 ? 0 : 8 * (answer & bytes_mask);
}

}  // namespace

bool ArmExtension::is_present() const {
  const uint64_t word = getauxval(hwcap_bit < 64 ? AT_HWCAP : AT_HWCAP2);
  return is_arm && (word >> hwcap_bit % 64 & 1) != 0;
}

std::vector<std::string> arm_features() {
  using namespace arm;
  std::vector<std::string> names;
  for (const ArmExtension& extension : {fp16, dotprod, i8mm, bf16, sve, sve2, sme, sme2}) {
    if (extension.is_present()) names.emplace_back(extension.name);
  }
  return names;
}

uint32_t sve_vector_bits() { return vector_bits(get_sve_length); }
uint32_t sme_vector_bits() { return vector_bits(get_sme_length); }

}  // namespace assay::worker
