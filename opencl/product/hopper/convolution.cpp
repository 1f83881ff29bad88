#include "opencl/product/hopper/convolution.h"

#include <algorithm>
#include <cstdlib>

#include "opencl/product/problem.h"

namespace assay::opencl::hopper {
namespace {

// A tap of fewer channels would leave most of a slice empty.
constexpr int64_t few_channels = 24;
// A copy of such patches is no larger than a usual output.
constexpr int64_t small_patch = 64;
// From here on, several tiles load each weight.
constexpr int64_t many_rows = 256;

void take_each_pixel(Convolution& convolution) {
  convolution.down = {each_pixel(convolution.y.y)};
  convolution.across = {each_pixel(convolution.y.x)};
}

Convolution matrix_product(const Call& call) {
  Product product = products_of(call).at(0);
  const Problem& problem = product.problem;
  const auto view_of = [](const opencl::Operand& operand) -> View {
    const Extent matrix = {operand.matrices, operand.matrix_stride};
    if (operand.layout == Layout::along_rows) {
      return {
          .channels = operand.images, .x = {operand.channels, operand.images}, .matrix = matrix};
    }
    return {
        .channels = operand.channels, .x = {operand.images, operand.channels}, .matrix = matrix};
  };
  Convolution convolution;
  convolution.a = {0, view_of(problem.a)};
  convolution.b = {1, view_of(problem.b)};
  convolution.y = {.channels = problem.columns,
                   .x = {problem.rows, problem.columns},
                   .matrix = {problem.batches, problem.y.batch_stride}};
  convolution.a_along_rows = problem.a.layout == Layout::along_rows;
  convolution.b_along_rows = problem.b.layout == Layout::along_rows;
  convolution.channels = problem.depth;
  convolution.is_matrix_product = true;
  convolution.pairs = std::move(product.pairs);
  take_each_pixel(convolution);
  convolution.a.align(call);
  if (problem.rows >= many_rows) convolution.b.align_to_cache_lines(call);
  convolution.b.align(call);
  if (!convolution.b_along_rows) {
    View filters = convolution.b.view();
    std::swap(filters.x, filters.image);
    convolution.b.reshape(filters);
  }
  return convolution;
}

View pixels_of(const Tensor& tensor) {
  return {.channels = tensor.dim(3),
          .x = {narrowed(tensor.dim(2)), tensor.dim(3)},
          .y = {narrowed(tensor.dim(1)), tensor.size(2, 4)},
          .image = {narrowed(tensor.dim(0)), tensor.size(1, 4)}};
}

// Each group of channels is a matrix.
View images_of(const Tensor& tensor, int64_t groups) {
  View view = pixels_of(tensor);
  view.channels = narrowed(view.channels / groups);
  view.matrix = {groups, view.channels};
  return view;
}

View filters_of(const Tensor& tensor, int64_t groups) {
  View view = pixels_of(tensor);
  view.image.size /= groups;
  view.matrix = {groups, view.image.size * view.image.stride};
  return view;
}

View as_one_line(View view) {
  view.x.size = narrowed(view.x.size * view.y.size * view.image.size);
  view.y = view.image = {};
  return view;
}

// For pixels that follow each other without gaps: the taps across a window become channels.
View with_joined_taps(View view, const Slide& across) {
  view.channels *= across.taps;
  view.x = {across.outputs, across.stride * view.x.stride};
  return view;
}

bool joins_taps_in_place(const View& images, const Slide& across) {
  const int64_t reach = (across.outputs - 1) * across.stride + across.taps;
  return across.taps > 1 && across.dilation == 1 && across.before == 0 && reach <= images.x.size &&
         images.matrix.size == 1 && is_aligned(with_joined_taps(images, across));
}

constexpr Slide all_taps(const Extent& taps) { return {1, taps.size, 1, 1, 0}; }

// Makes the images readable, and where a tap has few channels, makes more of them from taps.
void fold_window(const Call& call, Convolution& convolution) {
  const View images = convolution.a.view();
  const View filters = convolution.b.view();
  Slide& down = convolution.down.front();
  Slide& across = convolution.across.front();
  const bool strides_far = across.stride > longest_stride;
  const bool has_few_channels = !is_aligned(images) && images.channels < few_channels;
  const bool patches_are_cheap =
      down.taps <= down.stride || down.taps * across.taps * images.channels <= small_patch;
  if (joins_taps_in_place(images, across)) {
    convolution.a.reshape(with_joined_taps(images, across));
    convolution.b.reshape(with_joined_taps(filters, all_taps(filters.x)));
    across = each_pixel(convolution.y.x);
  } else if (strides_far || (has_few_channels && patches_are_cheap)) {
    convolution.a.unfold(call, down, across);
    convolution.b.unfold(call, all_taps(filters.y), all_taps(filters.x));
    take_each_pixel(convolution);
  } else if (has_few_channels) {
    convolution.a.unfold(call, each_pixel(images.y), across);
    convolution.b.unfold(call, each_pixel(filters.y), all_taps(filters.x));
    across = each_pixel(convolution.y.x);
  }
}

bool takes_each_pixel(const std::vector<Slide>& slides, const Extent& inputs) {
  const Slide& slide = slides.front();
  return slides.size() == 1 && slide.taps == 1 && slide.stride == 1 && slide.before == 0 &&
         slide.output_step == 1 && slide.outputs == inputs.size;
}

// Lines that follow each other at the pixels' own stride make one line.
bool is_pointwise(const Convolution& convolution) {
  const View& images = convolution.a.view();
  return takes_each_pixel(convolution.down, images.y) &&
         takes_each_pixel(convolution.across, images.x) &&
         images.y.stride == images.x.size * images.x.stride;
}

void require_readable(const std::vector<Slide>& slides) {
  for (const Slide& slide : slides) {
    require(slide.taps > 0, "needs a tap for each phase of the stride");
    narrowed((slide.outputs + 256) * std::max(slide.stride, slide.output_step) +
             slide.taps * std::abs(slide.dilation) + std::abs(slide.before));
  }
}

Convolution windowed_product(const Call& call) {
  const int64_t groups = call.integer("groups");
  Convolution convolution;
  convolution.a = {0, images_of(call.input(0), groups)};
  convolution.b = {1, filters_of(call.input(1), groups)};
  convolution.y = images_of(call.output(), groups);
  convolution.channels_per_batch = convolution.y.channels;
  for (int32_t group = 0; group < groups; ++group) convolution.pairs.push_back({group, group});
  if (call.op() == "conv2d") {
    convolution.down = {forward_slide(call, 0)};
    convolution.across = {forward_slide(call, 1)};
  } else {
    convolution.down = phases(call, 0);
    convolution.across = phases(call, 1);
  }
  require_readable(convolution.down);
  require_readable(convolution.across);
  if (call.op() == "conv2d") fold_window(call, convolution);
  convolution.a.align(call);
  convolution.b.align(call);
  convolution.channels = convolution.a.view().channels;
  if (is_pointwise(convolution)) {
    convolution.a.reshape(as_one_line(convolution.a.view()));
    convolution.y = as_one_line(convolution.y);
    convolution.is_matrix_product = true;
    take_each_pixel(convolution);
  }
  return convolution;
}

}  // namespace

Convolution convolution_of(const Call& call) {
  if (call.op() == "matmul" || call.op() == "fully_connected") return matrix_product(call);
  return windowed_product(call);
}

}  // namespace assay::opencl::hopper
