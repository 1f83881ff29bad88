// Boxes as x1, y1, x2, y2, and their geometry as a kernel computes it in f32.
#pragma once

#include <assay/op.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace assay {

using Box = std::array<Bounded, 4>;

// The type of boxes that go with scores or features of this type.
TensorType box_type(const TensorType& companion, Shape shape);
// Coordinates have a float companion's dtype, or else `quantized` with a scale of 1/8.
void require_coordinates(const TensorType& type, std::string_view name, DType companion,
                         DType quantized);
// Checks that the shape is [R, 4], and gives R.
int64_t require_box_list(const TensorType& type, std::string_view name);
void require_batch_indices(const TensorType& type, int64_t count);
// f32, f16 or qasymm8, whichever of the inputs comes first.
DType proposal_dtype(const Signature& signature);
inline constexpr DTypeSet proposal_dtypes{DType::f32, DType::f16, DType::qasymm8};

// The four values from index 4 * row.
Box box_at(const Tensor& boxes, int64_t row);
// Row `row` of a list that has every anchor at each cell of a grid with this width.
Box anchor_at(const Tensor& anchors, int64_t row, int64_t width, std::span<const double> stride);
// Moves and scales a box by dx, dy, dw, dh, and clips it to an image of `image_sizes`.
Box transformed(const Box& box, const Box& deltas, const Tensor& image_sizes, int64_t image,
                bool plus_one, const Arithmetic& arithmetic);

// The width (axis 0) or the height (axis 1).
Bounded side(const Box& box, int axis, bool plus_one);
// Its bound is 0 only if every step is exact even where division is not correctly rounded.
Bounded intersection_over_union(const Box& first, const Box& second, bool plus_one);

// Input::adjust for deltas and for anchors.
void make_deltas(Tensor& deltas, const Signature& signature, Fill fill, Random& random);
void make_anchors(Tensor& anchors, const Signature& signature, Fill fill, Random& random);
// Input::adjust for boxes that crowd round a few objects in an image of about 200 by 300.
void make_boxes(Tensor& boxes, const Signature& signature, Fill fill, Random& random);

Param plus_one_param();

}  // namespace assay
