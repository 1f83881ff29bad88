#include <algorithm>
#include <span>
#include <string>

#include "reference/draws/draws.h"

namespace assay {
namespace {

// For an op that copies elements, so that its output is never wider.
void set_inputs(Draw& draw, std::vector<Shape> inputs) {
  draw.outline.inputs = std::move(inputs);
  draw.outline.may_widen = false;
}

// A scatter copies quantized updates as they are.
void share_quantization(Draw& draw) {
  draw.outline.fixed_quantization = {{0, "0.05,0"}, {2, "0.05,0"}};
}

// Returns whether updates replace what is there, and so need a place each.
bool draw_reduction(Draw& draw) {
  const DType dtype = draw.case_dtype;
  if (!is_float(dtype) && dtype != DType::s32 && dtype != DType::s64) {
    draw.outline.params["reduction"] = "none";
    return true;
  }
  draw.set_one_of("reduction", {"none", "none", "none", "add", "add", "add", "mul", "min", "max"});
  return draw.outline.params.at("reduction") == "none";
}

struct IndexedShapes {
  Shape data;
  Shape indices;
};

IndexedShapes draw_elements(Draw& draw, bool needs_room) {
  const Shape indices = draw.shape(/*least_rank=*/1);
  const int axis = draw.axis(static_cast<int>(indices.size()));
  Shape data = indices;
  const int64_t margin = draw.one_of("margin of the other axes", {0, 0, 0, 1, 3});
  for (int64_t& size : data) size += margin;
  data[axis] = needs_room ? indices[axis] + draw.size("room") - 1 : draw.size("length");
  data[axis] = std::max<int64_t>(data[axis], 0);
  return {data, indices};
}

Shape draw_sizes(Draw& draw, const std::string& name, const std::vector<int64_t>& ranks) {
  Shape shape(draw.one_of(name + " axes", ranks));
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = draw.size(name + " " + std::to_string(axis));
  }
  return shape;
}

Shape joined(std::initializer_list<Shape> parts) {
  Shape whole;
  for (const Shape& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

// The axes that indices address, those of the rows of indices, and those of a slice.
struct TupleShapes {
  explicit TupleShapes(Draw& draw)
      : indexed(draw_sizes(draw, "indexed", {1, 1, 1, 2, 2, 3, 4})),
        tuples(draw_sizes(draw, "tuples", {1, 1, 1, 1, 2, 3, 0})),
        slice(draw_sizes(draw, "slice", {1, 1, 1, 0, 0, 2})) {}

  Shape indices() const { return joined({tuples, {std::ssize(indexed)}}); }

  Shape indexed;
  Shape tuples;
  Shape slice;
};

// How many entries are written, and how many there are: one more token, a prompt, or all.
std::pair<int64_t, int64_t> draw_written(Draw& draw) {
  const int64_t written = draw.one_in("one token", 4) ? 1 : draw.size("written");
  return {written, written + std::max<int64_t>(draw.size("room") - 1, 0)};
}

}  // namespace

void draw_gather_elements(Draw& draw) {
  const auto [data, indices] = draw_elements(draw, /*needs_room=*/false);
  set_inputs(draw, {data, indices});
}

void draw_scatter_elements(Draw& draw) {
  const auto [data, indices] = draw_elements(draw, draw_reduction(draw));
  share_quantization(draw);
  set_inputs(draw, {data, indices, indices});
}

void draw_gather_nd(Draw& draw) {
  const Shape batch = draw_sizes(draw, "batch", {0, 0, 0, 1, 1, 2});
  const TupleShapes shapes(draw);
  draw.set("batch_dims", {std::ssize(batch)});
  set_inputs(draw,
             {joined({batch, shapes.indexed, shapes.slice}), joined({batch, shapes.indices()})});
}

void draw_scatter_nd(Draw& draw) {
  TupleShapes shapes(draw);
  if (draw_reduction(draw)) {
    const int64_t others = element_count(std::span(shapes.indexed).subspan(1));
    shapes.indexed[0] += element_count(shapes.tuples) / std::max<int64_t>(others, 1);
  }
  share_quantization(draw);
  set_inputs(draw, {joined({shapes.indexed, shapes.slice}), shapes.indices(),
                    joined({shapes.tuples, shapes.slice})});
}

void draw_scatter_rows(Draw& draw) {
  const Shape batch = draw_sizes(draw, "batch", {0, 0, 0, 1, 2});
  const auto [written, length] = draw_written(draw);
  const int64_t width = draw.size("width", Extent::channels);
  const Shape index_batch = batch.empty() ? batch : draw.broadcasting(batch, 2)[1];
  set_inputs(draw, {joined({batch, {length, width}}), joined({batch, {written, width}}),
                    joined({index_batch, {written}})});
}

void draw_cache_update(Draw& draw) {
  const int64_t batch = draw.size("batch", Extent::batch);
  const Shape before = draw_sizes(draw, "heads", {1, 1, 1, 0});
  const Shape after = draw_sizes(draw, "size", {1, 1, 1, 1, 2, 0});
  const auto [written, length] = draw_written(draw);
  draw.set("axis", {1 + std::ssize(before)});
  set_inputs(draw, {joined({{batch}, before, {length}, after}),
                    joined({{batch}, before, {written}, after}),
                    {batch}});
}

}  // namespace assay
