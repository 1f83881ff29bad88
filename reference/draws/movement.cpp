#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "reference/draws/draws.h"

namespace assay {
namespace {

// For an op that copies elements as they are.
void set_copied(Draw& draw, std::vector<Shape> inputs) {
  draw.outline.inputs = std::move(inputs);
  draw.outline.may_widen = false;
}

std::string on_axis(std::string_view name, size_t axis, const Shape& shape) {
  return fmt::format("{} -{}", name, shape.size() - axis);
}

// How much to add to one end of an axis, or to leave of it.
int64_t draw_margin(Draw& draw, const std::string& name) {
  constexpr int64_t any = -1;
  const int64_t usual = draw.one_of(name, {0, 0, 0, 1, 1, 1, 2, 3, 4, 7, any, any});
  return usual == any ? draw.size(name + " size") : usual;
}

struct AxisSlice {
  int64_t length = 0;  // of the input
  int64_t begin = 0;
  int64_t end = 0;
  int64_t stride = 1;
};

// Takes `count` elements, whichever way its ends are spelt.
AxisSlice draw_axis_slice(Draw& draw, const std::string& name, int64_t count) {
  const int64_t stride = draw.one_of(name + " stride", {1, 1, 1, 1, 1, 2, 2, 3, 4, -1, -1, -2, -3});
  const int64_t first = draw_margin(draw, name + " before");
  const int64_t last = first + (std::max<int64_t>(count, 1) - 1) * std::abs(stride);
  const int64_t length = last + 1 + draw_margin(draw, name + " after");
  AxisSlice slice{.length = length, .begin = first, .end = last + 1, .stride = stride};
  if (stride < 0) {
    slice.begin = last;
    slice.end = first - 1 - length;
  }
  if (draw.one_in(name + " begins from the end", 4)) slice.begin -= length;
  if (draw.one_in(name + " ends far", 8)) slice.end = stride > 0 ? INT32_MAX : INT32_MIN;
  return slice;
}

int64_t draw_block(Draw& draw) {
  const int64_t block = usual_or_any(draw, "block", {2, 2, 2, 2, 2, 3, 3, 4, 4, 1, 8, 16}, 9);
  draw.set("block", {block});
  return block;
}

Shape draw_image(Draw& draw) {
  return {draw.size("batch", Extent::batch), draw.size("height", Extent::side),
          draw.size("width", Extent::side), draw.size("channels", Extent::channels)};
}

}  // namespace

void draw_gather(Draw& draw) {
  // The axis that holds blocks cannot be indexed.
  const int closed_axes = is_block(draw.case_dtype) ? 1 : 0;
  Shape x = draw.shape(/*least_rank=*/1 + closed_axes);
  x.back() *= draw.block_of(0);
  draw.set("axis", {draw.between("axis", 0, std::ssize(x) - 1 - closed_axes)});
  const int64_t index_rank = draw.one_of("index rank", {1, 1, 1, 1, 1, 2, 2, 0});
  Shape indices;
  if (index_rank > 1) indices.push_back(draw.size("index rows", Extent::batch));
  if (index_rank > 0) indices.push_back(draw.size("indices"));
  set_copied(draw, {x, indices});
}

void draw_strided_slice(Draw& draw) {
  Shape x = draw.shape();
  std::map<std::string, std::vector<int64_t>> lists;
  std::map<std::string, int64_t> masks{{"begin_mask", 0}, {"end_mask", 0}, {"shrink_axis_mask", 0}};
  const bool has_masks = draw.one_in("masks", 3);
  for (size_t axis = 0; axis < x.size(); ++axis) {
    const std::string name = on_axis("slice", axis, x);
    AxisSlice slice{.length = x[axis], .end = x[axis]};
    if (draw.one_in(name, 2)) slice = draw_axis_slice(draw, name, x[axis]);
    x[axis] = slice.length;
    lists["begin"].push_back(slice.begin);
    lists["end"].push_back(slice.end);
    lists["strides"].push_back(slice.stride);
    for (auto& [mask, bits] : masks) {
      if (has_masks && draw.one_in(on_axis(mask, axis, x), 4)) bits |= int64_t{1} << axis;
    }
  }
  for (const auto& [param, list] : lists) draw.set(param, list);
  for (const auto& [param, bits] : masks) draw.set(param, {bits});
  set_copied(draw, {x});
}

void draw_transpose(Draw& draw) {
  enum Order : uint8_t { last_two, channels_first, channels_last, heads, any };
  const Shape x = draw.shape(/*least_rank=*/2);
  std::vector<int64_t> perm(x.size());
  std::iota(perm.begin(), perm.end(), 0);
  const int64_t order = draw.one_of(
      "order", {last_two, last_two, channels_first, channels_last, heads, any, any, any});
  if (order == last_two || x.size() == 2) {
    std::swap(perm.end()[-2], perm.end()[-1]);
  } else if (order == channels_first) {
    std::rotate(perm.begin() + 1, perm.end() - 1, perm.end());
  } else if (order == channels_last) {
    std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  } else if (order == heads) {
    std::swap(perm.end()[-3], perm.end()[-2]);
  } else {
    for (int64_t axis = 1; axis < std::ssize(x); ++axis) {
      std::swap(perm[axis], perm[draw.between(fmt::format("swap {}", axis), 0, axis)]);
    }
  }
  draw.set("perm", perm);
  set_copied(draw, {x});
}

void draw_tile(Draw& draw) {
  Shape x = draw.shape(/*least_rank=*/1);
  std::vector<int64_t> repeats(x.size(), 1);
  for (size_t axis = 0; axis < x.size(); ++axis) {
    const std::string name = on_axis("repeats", axis, x);
    if (!draw.one_in(name + " at all", 2)) continue;
    repeats[axis] = draw.size(name, Extent::side);
    if (draw.one_in(name + " one element", 4)) x[axis] = 1;
  }
  draw.set("repeats", repeats);
  set_copied(draw, {x});
}

void draw_depth_to_space(Draw& draw) {
  const int64_t block = draw_block(draw);
  Shape x = draw_image(draw);
  x[3] *= block * block;
  set_copied(draw, {x});
}

void draw_space_to_depth(Draw& draw) {
  const int64_t block = draw_block(draw);
  Shape x = draw_image(draw);
  x[1] *= block;
  x[2] *= block;
  set_copied(draw, {x});
}

void draw_concat(Draw& draw) {
  Shape first = draw.shape(/*least_rank=*/1);
  const int axis = draw.axis(static_cast<int>(first.size()));
  const bool stacks = draw.one_in("stacks", 6);
  if (stacks) first[axis] = 1;
  const int64_t count =
      draw.one_in("any number of inputs", 3)
          ? draw.between("number of inputs", 1, 18)
          : draw.one_of("inputs", {2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 4, 8, 17, 33, 65});
  std::vector<Shape> inputs(count, first);
  const bool are_alike = stacks || draw.one_in("alike", 3);
  // Many inputs take turns among a few lengths.
  constexpr size_t lengths = 5;
  for (size_t input = 1; input < inputs.size() && !are_alike; ++input) {
    const std::string name = fmt::format("length {}", input % lengths);
    inputs[input][axis] = draw.one_in(name + " is 0", 16) ? 0 : draw.size(name);
  }
  set_copied(draw, std::move(inputs));
  draw.outline.may_requantize = true;
}

void draw_select(Draw& draw) {
  set_copied(draw, draw.broadcasting(draw.shape(), /*operands=*/3));
  draw.outline.may_requantize = true;
}

void draw_pad(Draw& draw) {
  const Shape x = draw.shape(/*least_rank=*/1);
  std::vector<int64_t> before(x.size());
  std::vector<int64_t> after(x.size());
  const bool is_even = draw.one_in("even", 3);
  const bool may_crop = draw.one_in("crops", 6);
  for (size_t axis = 0; axis < x.size(); ++axis) {
    const std::string name = on_axis("pad", axis, x);
    if (draw.one_in(name + " is none", x.size() > 2 ? 2 : 4)) continue;
    before[axis] = draw_margin(draw, name + " before");
    after[axis] = is_even ? before[axis] : draw_margin(draw, name + " after");
    if (!may_crop) continue;
    if (draw.one_in(name + " crops before", 2)) before[axis] = -std::min(before[axis], x[axis] / 2);
    if (draw.one_in(name + " crops after", 2)) after[axis] = -std::min(after[axis], x[axis] / 3);
  }
  draw.set("before", before);
  draw.set("after", after);
  draw.set_one_of("value", {"", "", "", "", "1", "-2", "100", "257", "0.337", "-inf"});
  set_copied(draw, {x});
}

}  // namespace assay
