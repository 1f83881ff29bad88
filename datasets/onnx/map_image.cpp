// Resize, Upsample and RoiAlign.
#include <algorithm>
#include <cmath>

#include "datasets/onnx/mappings.h"
#include "datasets/onnx/resize_target.h"

namespace assay::onnx {
namespace {

bool is_early(const Step& step) { return step.node.op == "Upsample" || step.opset < 11; }

// Empty if the node gives sizes.
std::vector<double> given_scales(Step& step) {
  if (step.opset < 7) return {1, 1, step.real("height_scale", 0), step.real("width_scale", 0)};
  if (step.opset < 9) {
    const Attribute* scales = step.attribute("scales");
    return scales ? scales->reals : std::vector<double>{};
  }
  if (is_early(step)) return step.input_reals(1);
  const bool given = step.has_input(2) && element_count(step.shape(2)) > 0;
  return given ? step.input_reals(2) : std::vector<double>{};
}

int64_t whole_size(double size) {
  if (!(size >= 0 && size < 0x1p31)) decline("a size of {} is out of range", size);
  return static_cast<int64_t>(size);
}

// With keep_aspect_ratio_policy, one scale serves all the axes and the sizes are only limits.
void keep_aspect_ratio(const Shape& input, const Integers& axes, bool not_larger,
                       ResizeTarget& target) {
  std::vector<double> ratios;
  for (const int64_t axis : axes) {
    ratios.push_back(static_cast<double>(target.sizes[axis]) / static_cast<double>(input[axis]));
  }
  target.scales.assign(input.size(), 1);
  for (const int64_t axis : axes) {
    target.scales[axis] = not_larger ? std::ranges::min(ratios) : std::ranges::max(ratios);
    target.sizes[axis] =
        whole_size(std::round(target.scales[axis] * static_cast<double>(input[axis])));
  }
}

// The first of the two neighbouring axes outside which nothing is resized; the last two if it can.
size_t height_axis(const Shape& input, const ResizeTarget& target) {
  std::vector<size_t> resized;
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const bool scaled = !target.scales.empty() && target.scales[axis] != 1;
    if (scaled || target.sizes[axis] != input[axis]) resized.push_back(axis);
  }
  if (resized.empty()) return 2;
  if (resized.back() - resized.front() > 1 || resized.front() == 0) {
    decline("only a height and a width can be resized");
  }
  return std::min<size_t>(resized.front(), 2);
}

// Whether the coordinates depend on taking the resized length as input * scale, or as its floor.
bool depends_on_fraction(const std::string& coordinates, double length, int64_t size) {
  if (round_to(DType::f32, length) == static_cast<double>(size)) return false;
  return size == 1 ? coordinates == "pytorch_half_pixel" : coordinates == "align_corners";
}

std::string resize_modes(Step& step, const ResizeTarget& target) {
  std::string mode = step.word("mode", "nearest");
  if (mode == "bilinear" && step.opset < 7) mode = "linear";
  if (mode != "nearest" && mode != "linear") decline("mode={} has no counterpart", mode);
  const std::string coordinates =
      is_early(step) ? "asymmetric" : step.word("coordinate_transformation_mode", "half_pixel");
  if (coordinates == "tf_crop_and_resize") decline("{} has no counterpart", coordinates);
  for (size_t axis = 0; axis < target.scales.size(); ++axis) {
    const double length = target.scales[axis] * static_cast<double>(step.shape(0)[axis]);
    // ONNX has published tests of opset 19 with either answer.
    if (step.opset >= 19 && depends_on_fraction(coordinates, length, target.sizes[axis])) {
      decline("ONNX's releases disagree on {} to a fractional length", coordinates);
    }
    if (is_early(step) && mode == "nearest" && target.scales[axis] < 1) {
      decline("opset 10 does not say which pixel is nearest when shrinking");
    }
  }
  return fmt::format("mode={} coordinate_transformation_mode={} nearest_mode={}", mode, coordinates,
                     is_early(step) ? "floor" : step.word("nearest_mode", "round_prefer_floor"));
}

Layers resize(Step& step) {
  step.require_default("antialias", 0);
  step.ignore({"cubic_coeff_a", "exclude_outside", "extrapolation_value"});  // of the other modes
  ResizeTarget target = resize_target(step);
  const std::string modes = resize_modes(step, target);
  OutputMapping result{.reshape = reshape_to(target.sizes)};

  Shape input = step.shape(0);
  if (input.size() > 4) decline("only one or two spatial axes have a counterpart");
  while (input.size() < 4) {
    const int64_t position = input.size() == 3 && step.rank(0) == 3 ? 2 : 0;
    input.insert(input.begin() + position, 1);
    target.sizes.insert(target.sizes.begin() + position, 1);
    if (!target.scales.empty()) target.scales.insert(target.scales.begin() + position, 1);
  }
  const size_t height = height_axis(input, target);
  std::string sizes = fmt::format("sizes={},{} ", target.sizes[height], target.sizes[height + 1]);
  if (!target.scales.empty()) {
    sizes += fmt::format("scales={},{} ", target.scales[height], target.scales[height + 1]);
  }
  Operand x = operand(step, 0).reshaped(input);
  if (height == 2) {
    x = channels_last(x);
    result.order = channels_first(4).order;
  }
  return {{"resize", {x}, sizes + modes, {result}}};
}

Layers roi_align(Step& step) {
  if (step.rank(0) != 4) decline("the input must have rank 4");
  const std::string coordinates = step.opset < 16
                                      ? "output_half_pixel"
                                      : step.word("coordinate_transformation_mode", "half_pixel");
  return {
      {"roi_align",
       {channels_last(operand(step, 0)), operand(step, 1).as(Operand::Role::boxes),
        operand(step, 2).converted(DType::s32)},
       fmt::format("mode={} output_height={} output_width={} sampling_ratio={} spatial_scale={} "
                   "coordinate_transformation_mode={}",
                   step.word("mode", "avg"), step.integer("output_height", 1),
                   step.integer("output_width", 1), step.integer("sampling_ratio", 0),
                   real_text(step.real("spatial_scale", 1)), coordinates),
       {channels_first(4)}}};
}

}  // namespace

ResizeTarget resize_target(Step& step) {
  const Shape& input = step.shape(0);
  Integers axes = step.integers("axes", first_axes(input.size()));
  for (int64_t& axis : axes) axis = axis_in(axis, step.rank(0));
  const std::string policy = step.word("keep_aspect_ratio_policy", "stretch");
  const std::vector<double> scales = given_scales(step);
  const Integers sizes = scales.empty() ? step.input_integers(3) : Integers{};
  if (scales.size() + sizes.size() != axes.size()) {
    decline("it needs a scale or a size for each axis");
  }

  ResizeTarget target{input, std::vector<double>(scales.empty() ? 0 : input.size(), 1)};
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    const int64_t axis = axes[entry];
    if (scales.empty()) {
      target.sizes[axis] = whole_size(static_cast<double>(sizes[entry]));
    } else {
      // In f32, as ONNX's shape inference does it: 10 * 0.7f is 7.
      target.scales[axis] = scales[entry];
      target.sizes[axis] =
          whole_size(round_to(DType::f32, scales[entry] * static_cast<double>(input[axis])));
    }
  }
  if (scales.empty() && policy != "stretch") {
    if (policy != "not_larger" && policy != "not_smaller") {
      decline("the policy {} is unknown", policy);
    }
    keep_aspect_ratio(input, axes, policy == "not_larger", target);
  }
  return target;
}

void add_image_mappings(Mappings& mappings) {
  mappings["Resize"] = resize;
  mappings["Upsample"] = resize;
  mappings["RoiAlign"] = roi_align;
}

}  // namespace assay::onnx
