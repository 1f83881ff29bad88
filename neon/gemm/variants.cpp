#include "neon/gemm/variants.h"

#include "neon/runtime/cpu.h"
#include "neon/vector/float8.h"

namespace assay::neon {

std::vector<Variant> product_variants() {
  const CpuFeatures cpu = cpu_features();
  std::vector<Variant> variants = {{"float", &microkernel_f32, float_dtypes},
                                   {"q8", &microkernel_q8, q8_dtypes}};
  if (cpu.fp16) {
    variants.push_back({"f16_fp16", &microkernel_fp16, dtypes(ASSAY_F16), "accumulator=f16"});
  }
  if (cpu.dotprod) variants.push_back({"q8_dotprod", &microkernel_dotprod, q8_dtypes});
  if (cpu.i8mm) variants.push_back({"q8_i8mm", &microkernel_i8mm, q8_dtypes});
  return variants;
}

std::vector<Variant> matrix_variants() {
  std::vector<Variant> variants = product_variants();
  for (Variant& variant : variants) {
    if (variant.microkernel == &microkernel_f32) variant.dtypes = any_float_dtypes;
  }
  return variants;
}

}  // namespace assay::neon
