#pragma once

#include <assay/op.h>

namespace assay {

inline constexpr const char* decoding_bound =
    "A block's element is exact, but for 3u·(|scale·code| + |offset|) where it has an offset.";

// An element of a block tensor, as a kernel decodes it in f32.
Bounded decoded(const Tensor& blocks, int64_t index);

}  // namespace assay
