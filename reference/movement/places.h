// Where ONNX's gathers and scatters read and write, and the indices that they are given.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace assay {

inline constexpr DTypeSet index_dtypes{DType::s32, DType::s64};

// The first input, and what is taken from it or put into it, are cut into slices of `width`
// elements. `of` gives the number of the former's slice for one of the latter's, or nothing if an
// index is out of range.
struct Places {
  int64_t width = 1;
  std::function<std::optional<int64_t>(int64_t slice)> of;
};

// Each index stands for one coordinate of one element, on the parameter "axis".
void resolve_element_indices(Signature& signature);
Places element_places(const Call& call);

// Each row of the indices gives the coordinates that follow the first `batch_axes`. Returns the
// shape of the slices that they name.
Shape resolve_tuple_indices(const Signature& signature, int batch_axes);
Places tuple_places(const Call& call, int batch_axes);

// Under `uniform`, which benchmarks use, these draw indices in [0, n). Under other fills some count
// from the end, and some are out of range.
enum class Repeats : uint8_t { allowed, never };
void draw_element_indices(Tensor& indices, const Signature& signature, Fill fill, Repeats repeats,
                          Random& random);
void draw_tuple_indices(Tensor& indices, const Signature& signature, int batch_axes, Fill fill,
                        Repeats repeats, Random& random);

// `count` different numbers of [0, range), in any order; fewer if there are not so many.
std::vector<int64_t> distinct_numbers(int64_t count, int64_t range, Random& random);

}  // namespace assay
