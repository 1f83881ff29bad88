#include "opencl/product/hopper/geometry.h"

#include <algorithm>
#include <limits>

namespace assay::opencl::hopper {
namespace {

constexpr int64_t longest_reach = 256;  // of a box, in input pixels

struct Box {
  int64_t x;
  int64_t y;
  int64_t images;
};

int64_t longest_side(const Slide& slide) {
  if (slide.stride > longest_stride) return 1;
  return std::min({slide.outputs, slab_rows, longest_reach / slide.stride});
}

// The widest of the boxes that cover the output with the fewest slabs.
Box best_box(const Slide& down, const Slide& across, int64_t images) {
  Box best = {};
  int64_t fewest = std::numeric_limits<int64_t>::max();
  for (int64_t x = longest_side(across); x > 0; --x) {
    for (int64_t y = std::min(longest_side(down), slab_rows / x); y > 0; --y) {
      const Box box = {x, y, std::min(images, slab_rows / (x * y))};
      const int64_t slabs =
          divide_up(across.outputs, x) * divide_up(down.outputs, y) * divide_up(images, box.images);
      if (slabs >= fewest) continue;
      best = box;
      fewest = slabs;
    }
  }
  narrowed(fewest);
  return best;
}

// The shortest side that takes no more slabs.
int64_t evened(int64_t side, int64_t outputs) {
  return divide_up(outputs, divide_up(outputs, side));
}

Phase phase_of(const Slide& slide) {
  return {narrowed(slide.first_tap), narrowed(slide.taps), narrowed(slide.before),
          narrowed(slide.first_output)};
}

Walk walk_of(const Slide& slide, int64_t side, const Extent& outputs) {
  const int64_t box = evened(side, slide.outputs);
  return {.slabs = Divisor(divide_up(slide.outputs, box)),
          .box = Divisor(box),
          .y_stride = outputs.stride,
          .outputs = narrowed(outputs.size),
          .output_step = narrowed(slide.output_step),
          .stride = narrowed(slide.stride),
          .dilation = narrowed(slide.dilation),
          .tap_step = narrowed(slide.tap_step),
          .last_corner = narrowed(slide.outputs - box)};
}

}  // namespace

std::vector<Layer> layers_of(const Convolution& convolution) {
  std::vector<Layer> layers;
  for (int32_t batch = 0; batch < std::ssize(convolution.pairs); ++batch) {
    const auto [a_matrix, b_matrix] = convolution.pairs[batch];
    for (const Slide& down : convolution.down) {
      for (const Slide& across : convolution.across) {
        layers.push_back({a_matrix, b_matrix, batch, 0, phase_of(across), phase_of(down)});
      }
    }
  }
  return layers;
}

// The first phase has the most outputs.
Geometry geometry_of(const Convolution& convolution) {
  const Slide& down = convolution.down.front();
  const Slide& across = convolution.across.front();
  const View& y = convolution.y;
  const Box box = best_box(down, across, y.image.size);
  Walk x = walk_of(across, box.x, y.x);
  if (convolution.a_along_rows) {
    // Its boxes start at whole chunks.
    x.box = Divisor(box.x);
    x.last_corner = narrowed(last_start(across.outputs, slab_rows));
  }
  return {.x = x,
          .y = walk_of(down, box.y, y.y),
          .image = walk_of(each_pixel(y.image), box.images, y.image),
          .first_layer = {0, 0, 0, 0, phase_of(across), phase_of(down)},
          .y_batch_stride = y.matrix.stride,
          .columns = narrowed(y.channels),
          .channels_per_batch = narrowed(convolution.channels_per_batch)};
}

}  // namespace assay::opencl::hopper
