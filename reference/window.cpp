#include "reference/window.h"

#include <assay/schema.h>

#include <algorithm>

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

}  // namespace assay
