// The values that sizes take in generated cases.
#pragma once

#include <assay/draw.h>
#include <assay/fill.h>

#include <cstdint>

namespace assay {

// Up to a few hundred: small ones, those of real models, whole vectors and their neighbours.
int64_t ordinary_size(Extent extent, Random& random);

// Within about half of `target`: on or past a threshold at which a kernel may start a new block,
// or a size of real models.
int64_t size_near(int64_t target, Random& random);

}  // namespace assay
