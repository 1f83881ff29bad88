#include "opencl/product/hopper/operand.h"

#include "opencl/runtime/fitting.h"

namespace assay::opencl::hopper {
namespace {

constexpr int64_t long_line = 256;  // padding to whole cache lines adds little to it

}  // namespace

bool is_aligned(const View& view) {
  for (const Extent& extent : {view.x, view.y, view.image, view.matrix}) {
    if (extent.size > 1 && extent.stride % chunk_elements != 0) return false;
  }
  return true;
}

void Operand::unfold(const Call& call, const Slide& down, const Slide& across) {
  const auto fold_of = [](const Slide& slide, const Extent& extent) {
    return Fold{Divisor(slide.outputs), Divisor(slide.taps),    extent.stride,
                narrowed(extent.size),  narrowed(slide.stride), narrowed(slide.dilation),
                narrowed(slide.before)};
  };
  const int64_t channels = narrowed(down.taps * across.taps * view_.channels);
  const int64_t pitch =
      round_up(channels, channels < long_line ? narrow_slice : cache_line_elements);
  unfolding_ = {fold_of(across, view_.x),  fold_of(down, view_.y),
                Divisor(view_.channels),   Divisor(pitch / chunk_elements),
                Divisor(view_.image.size), view_.image.stride,
                view_.matrix.stride};

  view_.channels = pitch;
  view_.x = {across.outputs, pitch};
  view_.y = {down.outputs, view_.x.size * view_.x.stride};
  view_.image.stride = view_.y.size * view_.y.stride;
  view_.matrix.stride = view_.image.size * view_.image.stride;
  const int64_t elements = view_.matrix.size * view_.matrix.stride;
  chunks_ = narrowed(elements / chunk_elements);
  copy_ = Buffer(call, elements * element_bytes);
  unfold_ = Kernel(call, {"product/hopper/unfold.cl"}, "unfold", {limits_of(call).group_of(256)});
  copies_in_each_run_ = call.input(input_).raw().constant == 0;
  if (!copies_in_each_run_) copy(call);
}

void Operand::align(const Call& call) {
  if (!is_aligned(view_)) unfold(call, each_pixel(view_.y), each_pixel(view_.x));
}

void Operand::align_to_cache_lines(const Call& call) {
  const bool straddles = view_.channels >= long_line && view_.x.stride % cache_line_elements != 0;
  if (straddles && call.input(input_).raw().constant != 0) {
    unfold(call, each_pixel(view_.y), each_pixel(view_.x));
  }
}

Address Operand::for_run(const Call& call) const {
  if (!unfold_) return call.input(input_);
  if (copies_in_each_run_) copy(call);
  return copy_;
}

void Operand::copy(const Call& call) const {
  unfold_(call, unfold_.grid_for(chunks_), call.input(input_), copy_, unfolding_, chunks_);
}

}  // namespace assay::opencl::hopper
