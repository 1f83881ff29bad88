// Convolution and pooling, over one or two spatial axes.
#include <assay/schema.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "datasets/onnx/mappings.h"
#include "framework/support/text.h"

namespace assay::onnx {
namespace {

using Role = Operand::Role;

// Lists run height, width; and top, left, bottom, right.
struct Window {
  Integers input, taps, stride, dilation, pad;
  std::string auto_pad;

  int64_t span(size_t axis) const { return checked_multiply(taps[axis] - 1, dilation[axis]) + 1; }
  bool pads_to_same() const { return auto_pad.starts_with("SAME"); }
  // An odd total has its larger half at the end only for SAME_UPPER.
  void share_padding(size_t axis, int64_t total) {
    pad[axis] = auto_pad == "SAME_UPPER" ? total >> 1 : total - (total >> 1);
    pad[axis + 2] = total - pad[axis];
  }
  std::string params() const {
    return fmt::format("stride={} dilation={} pad={}", list_text(stride), list_text(dilation),
                       list_text(pad));
  }
};

// A list with an entry for each spatial axis, where a missing height gets `neutral`.
Integers lifted(Integers list, int spatial_axes, int64_t neutral) {
  if (std::ssize(list) != spatial_axes) decline("a list lacks an entry for each spatial axis");
  for (const int64_t entry : list) {
    if (entry < neutral || entry > INT32_MAX) decline("{} is out of range for a window", entry);
  }
  if (spatial_axes == 1) list.insert(list.begin(), neutral);
  return list;
}

Integers lifted(Step& step, std::string_view name, int64_t neutral) {
  const int spatial_axes = step.rank(0) - 2;
  return lifted(step.integers(name, Integers(spatial_axes, neutral)), spatial_axes, neutral);
}

Window explicit_window(Step& step, const Operand& x, Integers taps) {
  const int spatial_axes = step.rank(0) - 2;
  const Integers pads = step.integers("pads", Integers(2 * spatial_axes, 0));
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Window window{{x.type.shape[1], x.type.shape[2]},
                std::move(taps),
                lifted(step, "strides", 1),
                lifted(step, "dilations", 1),
                lifted({pads.begin(), middle}, spatial_axes, 0),
                step.word("auto_pad", "NOTSET")};
  for (const int64_t after : lifted({middle, pads.end()}, spatial_axes, 0)) {
    window.pad.push_back(after);
  }
  if (window.auto_pad.empty()) window.auto_pad = "NOTSET";
  const std::array<std::string_view, 4> known{"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"};
  if (std::ranges::find(known, window.auto_pad) == known.end()) {
    decline("auto_pad={} is unknown", window.auto_pad);
  }
  if (window.auto_pad != "NOTSET" && window.pad != Integers(4, 0)) {
    decline("it has both pads and auto_pad");
  }
  return window;
}

Window sliding_window(Step& step, const Operand& x, Integers taps) {
  Window window = explicit_window(step, x, std::move(taps));
  if (!window.pads_to_same()) return window;
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t last_start = (window.input[axis] - 1) / window.stride[axis] * window.stride[axis];
    const int64_t reach = checked_add(last_start, window.span(axis));
    window.share_padding(axis, std::max<int64_t>(reach - window.input[axis], 0));
  }
  return window;
}

// The height and width of weights in ONNX's layout, which kernel_shape may only repeat.
Integers filter_taps(Step& step, const Operand& w) {
  if (w.type.rank() != step.rank(0)) decline("its input and weights differ in rank");
  const Integers taps(w.type.shape.begin() + 2, w.type.shape.end());
  if (step.integers("kernel_shape", taps) != taps) {
    decline("kernel_shape is not that of the weights");
  }
  return lifted(taps, step.rank(0) - 2, 1);
}

Layer convolution(Step& step, const Operand& image, const Operand& filter,
                  std::optional<size_t> bias) {
  const Operand x = channels_last(image);
  const Window window = sliding_window(step, x, filter_taps(step, filter));
  const Operand w = channels_last(filter).as(Role::weight);
  const int64_t groups = step.integer("group", 1);
  Layer layer{"conv2d", {x, w}, window.params(), {channels_first(step.rank(0))}};
  if (groups > 1 && groups == x.type.shape[3] && w.type.shape[3] == 1) {
    layer.op = "depthwise_conv2d";
    layer.inputs[1] = w.permuted({3, 1, 2, 0});
  } else {
    layer.params += fmt::format(" groups={}", groups);
  }
  if (bias && step.has_input(*bias)) layer.inputs.push_back(operand(step, *bias).as(Role::bias));
  return layer;
}

Layers quantized_convolution(Step& step) {
  Layer layer = convolution(step, quantized(step, 0, {.scale = 1, .zero_point = 2}),
                            quantized(step, 3, {.scale = 4, .zero_point = 5}), /*bias=*/8);
  layer.out = quantized_type(step, operand(step, 7).type, {.scale = 6, .zero_point = 7});
  layer.results[0].element = step.input(7).element;
  return {layer};
}

Layers integer_convolution(Step& step) {
  Layer layer = convolution(step, quantized(step, 0, {.zero_point = 2}),
                            quantized(step, 1, {.zero_point = 3}), /*bias=*/{});
  layer.out = {DType::s32};
  layer.results[0].element = Element::s32;
  return {layer};
}

// Sets the padding that gives the stated output size. Less than none at the end is output padding.
void fit_transposed(Step& step, Window& window, Integers& output_pad) {
  const bool stated = step.attribute("output_shape") != nullptr;
  if (!stated && !window.pads_to_same()) return;
  const Integers wanted = lifted(step, "output_shape", 1);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t stretched = checked_multiply(window.input[axis], window.stride[axis]);
    const int64_t full =
        checked_add(stretched - window.stride[axis], window.span(axis) + output_pad[axis]);
    window.share_padding(axis, full - (stated ? wanted[axis] : stretched));
    if (window.pad[axis + 2] < 0) output_pad[axis] -= std::exchange(window.pad[axis + 2], 0);
  }
}

Layers transposed_convolution(Step& step) {
  const Operand x = channels_last(operand(step, 0));
  const Operand filter = operand(step, 1);
  Window window = explicit_window(step, x, filter_taps(step, filter));
  Integers output_pad = lifted(step, "output_padding", 0);
  fit_transposed(step, window, output_pad);
  const int64_t groups = step.integer("group", 1);
  if (groups < 1 || groups > filter.type.shape[0]) {
    decline("group={} does not fit the weights", groups);
  }
  const int64_t inputs = filter.type.shape[0] / groups;
  const int64_t outputs = filter.type.shape[1];
  const Operand w = filter.reshaped({groups, inputs, outputs, window.taps[0], window.taps[1]})
                        .permuted({0, 2, 3, 4, 1})
                        .reshaped({groups * outputs, window.taps[0], window.taps[1], inputs});
  Layer layer{
      "conv2d_transpose",
      {x, w.as(Role::weight)},
      fmt::format("{} groups={} output_pad={}", window.params(), groups, list_text(output_pad)),
      {channels_first(step.rank(0))}};
  if (step.has_input(2)) layer.inputs.push_back(operand(step, 2).as(Role::bias));
  return {layer};
}

Layers pool(Step& step, std::string op, const std::string& more_params) {
  const Operand x = channels_last(operand(step, 0));
  const Window window =
      sliding_window(step, x, lifted(step.integers("kernel_shape"), step.rank(0) - 2, 1));
  // With auto_pad the size of the output does not depend on ceil_mode.
  const bool ceil_mode = step.integer("ceil_mode", 0) != 0 && window.auto_pad == "NOTSET";
  return {{std::move(op),
           {x},
           fmt::format("window={} {} ceil_mode={} {}", list_text(window.taps), window.params(),
                       ceil_mode, more_params),
           {channels_first(step.rank(0))}}};
}

Layers max_pool(Step& step) {
  step.ignore({"storage_order"});  // of the indices
  return pool(step, "max_pool2d", "");
}

Layers average_pool(Step& step) {
  return pool(step, "avg_pool2d",
              fmt::format("count_include_pad={}", step.integer("count_include_pad", 0) != 0));
}

Layers global_pool(Step& step, std::string op) {
  Shape shape = step.shape(0);
  if (shape.size() < 3) decline("the input has no spatial axis");
  const int64_t width = shape.back();
  const int64_t height = element_count(std::span(shape).subspan(2, shape.size() - 3));
  const Operand x = channels_last(operand(step, 0).reshaped({shape[0], shape[1], height, width}));
  std::fill(shape.begin() + 2, shape.end(), 1);
  return {{std::move(op),
           {x},
           fmt::format("window={},{}", height, width),
           {{.reshape = reshape_to(shape)}}}};
}

}  // namespace

Operand channels_last(const Operand& x) {
  Shape shape = x.type.shape;
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  if (shape.size() != 4) decline("only one or two spatial axes have a counterpart");
  return x.reshaped(shape).permuted({0, 2, 3, 1});
}

OutputMapping channels_first(int rank) {
  return {.order = {0, 3, 1, 2}, .reshape = [rank](Shape shape) {
            if (rank == 3) shape.erase(shape.begin() + 2);
            return shape;
          }};
}

void add_window_mappings(Mappings& mappings) {
  mappings["Conv"] = [](Step& step) {
    return Layers{convolution(step, operand(step, 0), operand(step, 1), /*bias=*/2)};
  };
  mappings["QLinearConv"] = quantized_convolution;
  mappings["ConvInteger"] = integer_convolution;
  mappings["ConvTranspose"] = transposed_convolution;
  mappings["MaxPool"] = max_pool;
  mappings["AveragePool"] = average_pool;
  mappings["GlobalMaxPool"] = [](Step& step) { return global_pool(step, "max_pool2d"); };
  mappings["GlobalAveragePool"] = [](Step& step) { return global_pool(step, "avg_pool2d"); };
}

}  // namespace assay::onnx
