#include <assay/axes.h>

namespace assay {

Dataset floats() { return axis("dtype", {"f32", "f16", "bf16"}); }

// Zero points away from 0 and from the middle, so that neither can be taken for granted.
Dataset q8() { return axis("dtype", {"qasymm8@0.05,117", "qasymm8_signed@0.04,-9"}); }

Dataset s32() { return axis("dtype", {"s32"}); }

Dataset every_dtype() {
  return floats() + axis("dtype", {"u8", "s8", "u16", "s16", "u32", "s32", "s64", "bool"}) + q8() +
         axis("dtype", {"qsymm8@0.03", "qasymm16@0.002,30011", "qsymm16@0.001"});
}

Dataset every_width() { return axis("dtype", {"qasymm8@0.05,117", "f16", "f32", "s64"}); }

Dataset vector_tails(const std::string& name) {
  return axis(name, {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 65, 127, 129, 257});
}

Dataset every_residue(const std::string& name) { return range(name, 1, 65); }

}  // namespace assay
