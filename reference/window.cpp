#include "reference/window.h"

#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/support/text.h"

namespace assay {

std::vector<Param> window_params() {
  return {integer_param("stride", "1,1", "height,width", 2),
          integer_param("dilation", "1,1", "the step between taps: height,width", 2),
          integer_param("pad", "0,0,0,0", "top,left,bottom,right", 4)};
}

void check_window(const Signature& signature, int64_t height, int64_t width) {
  const TensorType& x = signature.inputs[0];
  require_rank(x, "x", 4);
  require_range(signature.params, "stride", 1, largest_window);
  require_range(signature.params, "dilation", 1, largest_window);
  require_range(signature.params, "pad", 0, largest_window);
  if (std::min(height, width) < 1 || std::max(height, width) > largest_window) {
    refuse("the window is {}x{}; each side must be 1 to {}", height, width, largest_window);
  }
  constexpr int64_t largest_side = int64_t{1} << 36;
  if (std::max(x.shape[1], x.shape[2]) > largest_side) {
    refuse("x is {}; an image's side is at most {}", shape_text(x.shape), largest_side);
  }
}

std::array<Slide, 2> slides(const Shape& x, int64_t height, int64_t width, const Params& params) {
  const std::vector<int64_t>& stride = params.integers("stride");
  const std::vector<int64_t>& dilation = params.integers("dilation");
  const std::vector<int64_t>& pad = params.integers("pad");
  return {Slide{x[1], height, stride[0], dilation[0], pad[0], pad[2]},
          Slide{x[2], width, stride[1], dilation[1], pad[1], pad[3]}};
}

int64_t place_count(const Slide& slide) {
  if (slide.room() < 0) {
    refuse("a window that spans {} does not fit a side of {} with {} of padding", slide.span(),
           slide.input, slide.before + slide.after);
  }
  return slide.room() / slide.stride + 1;
}

double share_inside(const Slide& slide, int64_t places) {
  if (places == 0) return 0;
  // How many places have this tap before a position.
  const auto places_before = [&](int64_t tap, int64_t position) {
    const int64_t distance = position - slide.position(0, tap);
    return std::clamp<int64_t>((distance + slide.stride - 1) / slide.stride, 0, places);
  };
  double inside = 0;
  for (int64_t tap = 0; tap < slide.taps; ++tap) {
    inside += static_cast<double>(places_before(tap, slide.input) - places_before(tap, 0));
  }
  return inside / static_cast<double>(places) / static_cast<double>(slide.taps);
}

double unread_bytes(const Signature& signature, const std::array<Slide, 2>& slides) {
  double share_read = 1;
  for (size_t axis = 0; axis < slides.size(); ++axis) {
    const Slide& slide = slides[axis];
    // Of each stride's positions, the taps reach only those that their steps can add up to.
    const int64_t reachable = slide.stride / std::gcd(slide.stride, slide.dilation);
    const auto per_place = static_cast<double>(std::min(slide.taps, reachable));
    if (per_place == static_cast<double>(slide.stride)) continue;
    const auto places = static_cast<double>(signature.outputs[0].shape[axis + 1]);
    share_read *= std::min(1.0, places * per_place / std::max<double>(slide.input, 1));
  }
  return std::floor((1 - share_read) * static_cast<double>(signature.inputs[0].byte_size()));
}

}  // namespace assay
