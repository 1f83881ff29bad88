#include "neon/normalization/mask.h"

#include <algorithm>

#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

using Truth = uint8_t;

float32x4_t biases(const Truth* truths, int64_t left) {
  const uint8x8_t bytes = vget_low_u8(load_bytes(truths, std::min<int64_t>(left, 4)));
  const uint32x4_t words = vmovl_u16(vget_low_u16(vmovl_u8(bytes)));
  return from_bits(vceqzq_u32(words) & bits_of(splat(-infinity)));
}

template <typename Stored>
float32x4_t biases(const Stored* values, int64_t left) {
  return load_up_to(values, left);
}

// The mask's elements are neighbours, or one stands for all.
template <typename Stored>
[[gnu::flatten]] void add_run(const Stored* mask, bool repeats, int64_t count, float* logits) {
  if (repeats) {
    const float32x4_t bias = vdupq_laneq_f32(biases(mask, 1), 0);
    return transform(logits, count, [=](float32x4_t x) { return x + bias; }, logits);
  }
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) store4(logits + i, load4(logits + i) + biases(mask + i, 4));
  if (i == count) return;
  store_tail(logits + i, load_tail(logits + i, count - i) + biases(mask + i, count - i), count - i);
}

}  // namespace

Mask::Mask(const Tensor& mask, std::span<const int64_t> logits_shape) {
  require(is_one_of(mask, float_dtypes | dtypes(ASSAY_BOOL)), "needs a mask of floats or of bool");
  for (const int64_t size : logits_shape) axes_.push_back({size});
  const size_t added_axes = logits_shape.size() - mask.rank();
  for (int axis = 0; axis < mask.rank(); ++axis) {
    if (mask.dim(axis) != 1) axes_[added_axes + axis].strides[0] = mask.stride(axis);
  }
  axes_ = merge_axes(axes_);
  if (axes_.empty()) axes_.emplace_back();
}

int64_t Mask::place_of(int64_t index) const {
  int64_t place = 0;
  for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
    place += index % axis->size * axis->strides[0];
    index /= axis->size;
  }
  return place;
}

void Mask::add(const Tensor& mask, int64_t first, int64_t count, float* logits) const {
  const Axis& last = axes_.back();
  const bool repeats = last.strides[0] == 0;
  while (count > 0) {
    const int64_t run = std::min(count, last.size - first % last.size);
    const int64_t place = place_of(first);
    switch (mask.dtype()) {
      case ASSAY_BOOL:
        add_run(mask.data<const Truth>() + place, repeats, run, logits);
        break;
      case ASSAY_F16:
        add_run(mask.data<const Half>() + place, repeats, run, logits);
        break;
      case ASSAY_BF16:
        add_run(mask.data<const BFloat16>() + place, repeats, run, logits);
        break;
      default:
        add_run(mask.data<const float>() + place, repeats, run, logits);
    }
    first += run;
    count -= run;
    logits += run;
  }
}

}  // namespace assay::neon
