// Axes that many suites share. Those of dtypes are named "dtype", with a quantization if need be.
#pragma once

#include <assay/dataset.h>

#include <string>

namespace [[gnu::visibility("default")]] assay {

Dataset floats();
Dataset q8();
Dataset s32();
Dataset every_dtype();
// One dtype of each element size, for ops that only move data.
Dataset every_width();

// Sizes under one vector, on each side of the usual unrolled steps, and just past a block.
Dataset vector_tails(const std::string& name);
// 1 to 65: every residue of a step of up to 64 elements.
Dataset every_residue(const std::string& name);

}  // namespace assay
