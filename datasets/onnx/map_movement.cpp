// Ops that only move data.
#include <assay/schema.h>

#include <algorithm>
#include <cmath>

#include "datasets/onnx/mappings.h"
#include "framework/op/indexing.h"
#include "framework/support/text.h"

namespace assay::onnx {
namespace {

Layers gather(Step& step) {
  return {{"gather",
           {operand(step, 0), operand(step, 1)},
           fmt::format("axis={}", step.integer("axis", 0))}};
}

Layers slice(Step& step) {
  const Shape& shape = step.shape(0);
  const Integers starts = step.moved_list("starts", 10, 1);
  const Integers ends = step.moved_list("ends", 10, 2);
  const Integers axes = step.moved_list("axes", 10, 3, first_axes(starts.size()));
  const Integers steps = step.has_input(4) ? step.input_integers(4) : Integers(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() ||
      steps.size() != starts.size()) {
    decline("its lists differ in length");
  }
  Integers begin(shape.size(), 0);
  Integers end = shape;
  Integers strides(shape.size(), 1);
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    const int axis = axis_in(axes[entry], step.rank(0));
    const int64_t length = shape[axis];
    const bool backwards = steps[entry] < 0;
    const auto clamped = [&](int64_t index, int64_t low) {
      return std::min(std::max(index < 0 ? index + length : index, low), length - backwards);
    };
    // Unlike NumPy, ONNX moves a start before the first element onto it.
    begin[axis] = clamped(starts[entry], 0);
    end[axis] = clamped(ends[entry], backwards ? -1 : 0);
    if (end[axis] < 0) end[axis] = -length - 1;
    strides[axis] = steps[entry];
  }
  return {{"strided_slice",
           {operand(step, 0)},
           fmt::format("begin={} end={} strides={}", list_text(begin), list_text(end),
                       list_text(strides))}};
}

// One slice for each output.
Layers split(Step& step) {
  const Shape& shape = step.shape(0);
  const int axis = axis_in(step.integer("axis", 0), step.rank(0));
  const int64_t parts = std::ssize(step.node.outputs);
  step.require_default("num_outputs", parts);
  Integers lengths = step.moved_list("split", 13, 1, Integers{});
  if (lengths.empty() && parts > 0) {
    lengths.assign(parts, (shape[axis] + parts - 1) / parts);
    lengths.back() = shape[axis] - (parts - 1) * lengths[0];
  }
  if (std::ssize(lengths) != parts) {
    decline("it has {} outputs and {} lengths", parts, lengths.size());
  }
  Layers layers;
  Integers begin(shape.size(), 0);
  Integers end = shape;
  for (size_t part = 0; part < lengths.size(); ++part) {
    if (lengths[part] < 0) decline("a part has a negative length");
    end[axis] = checked_add(begin[axis], lengths[part]);
    layers.push_back({"strided_slice",
                      {operand(step, 0)},
                      fmt::format("begin={} end={}", list_text(begin), list_text(end)),
                      {{part}}});
    begin[axis] = end[axis];
  }
  if (begin[axis] != shape[axis]) decline("its parts do not add up to the axis");
  return layers;
}

Layers transpose(Step& step) {
  return {
      {"transpose", {operand(step, 0)}, "perm=" + list_text(step.integers("perm", Integers{}))}};
}

Layers concat(Step& step) {
  const int64_t axis = step.opset < 4 ? step.integer("axis", 1) : step.integer("axis");
  Layer layer{"concat", {}, fmt::format("axis={}", axis)};
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    layer.inputs.push_back(operand(step, index));
  }
  return {layer};
}

double pad_value(Step& step) {
  if (step.opset < 11) return step.real("value", 0);
  return step.has_input(2) ? step.input_scalar(2) : 0;
}

Layers pad(Step& step) {
  const int rank = step.rank(0);
  const Integers pads = step.moved_list(step.opset < 2 ? "paddings" : "pads", 11, 1);
  const Integers axes = step.has_input(3) ? step.input_integers(3) : first_axes(rank);
  if (pads.size() != 2 * axes.size()) {
    decline("it has {} pads for {} axes", pads.size(), axes.size());
  }
  Integers before(rank, 0);
  Integers after(rank, 0);
  for (size_t entry = 0; entry < axes.size(); ++entry) {
    before[axis_in(axes[entry], rank)] = pads[entry];
    after[axis_in(axes[entry], rank)] = pads[axes.size() + entry];
  }
  const double value = pad_value(step);
  return {{"pad",
           {operand(step, 0)},
           fmt::format("before={} after={} mode={} value={}", list_text(before), list_text(after),
                       step.word("mode", "constant"), real_text(value))}};
}

Layers tile(Step& step) {
  Integers repeats(step.rank(0), 1);
  if (step.opset >= 6) {
    repeats = step.input_integers(1);
  } else {
    const auto whole = [&](size_t index) {
      const double value = step.input_scalar(index);
      return std::abs(value) < 0x1p31 ? static_cast<int64_t>(value) : INT64_MIN;
    };
    repeats[axis_in(whole(2), step.rank(0))] = whole(1);
  }
  if (std::ssize(repeats) != step.rank(0)) decline("it needs a count for each axis");
  return {{"tile", {operand(step, 0)}, "repeats=" + list_text(repeats)}};
}

// Broadcasting tiles the axes of length 1.
Layers expand(Step& step) {
  Integers repeats = broadcast_shapes(step.shape(0), step.input_integers(1));
  Shape shape = step.shape(0);
  shape.insert(shape.begin(), repeats.size() - shape.size(), 1);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) repeats[axis] = 1;
  }
  return {{"tile", {operand(step, 0).reshaped(shape)}, "repeats=" + list_text(repeats)}};
}

Layers blocks(Step& step, std::string op) {
  if (step.rank(0) != 4) decline("the input must have rank 4");
  return {{std::move(op),
           {channels_last(operand(step, 0))},
           fmt::format("block={} mode={}", step.integer("blocksize"), step.word("mode", "DCR")),
           {channels_first(4)}}};
}

}  // namespace

void add_movement_mappings(Mappings& mappings) {
  mappings["Gather"] = gather;
  mappings["Slice"] = slice;
  mappings["Split"] = split;
  mappings["Transpose"] = transpose;
  mappings["Concat"] = concat;
  mappings["Pad"] = pad;
  mappings["Tile"] = tile;
  mappings["Expand"] = expand;
  mappings["DepthToSpace"] = [](Step& step) { return blocks(step, "depth_to_space"); };
  mappings["SpaceToDepth"] = [](Step& step) { return blocks(step, "space_to_depth"); };
}

}  // namespace assay::onnx
