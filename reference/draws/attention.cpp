// attention, and the ops that take a mask.
#include <algorithm>

#include "framework/support/parts.h"
#include "reference/attention/attention_sizes.h"
#include "reference/draws/draws.h"

namespace assay {
namespace {

// Only f32 queries take keys and values of another dtype, and most caches have one for both.
void settle_cache_dtypes(Draw& draw) {
  std::map<size_t, DType>& dtypes = draw.outline.dtypes;
  if (draw.case_dtype != DType::f32 || !dtypes.contains(1)) dtypes[1] = draw.case_dtype;
  const bool may_differ = dtypes[1] != draw.case_dtype && draw.one_in("two cache dtypes", 4);
  if (!may_differ) dtypes[2] = dtypes[1];
}

void draw_mask_dtype(Draw& draw, size_t input) {
  const auto number = [](DType dtype) { return static_cast<int64_t>(dtype); };
  const int64_t own = number(draw.case_dtype);
  const int64_t truth = number(DType::boolean);
  const int64_t picked = draw.one_of(
      "mask dtype", {own, own, own, truth, truth, truth, number(DType::f16), number(DType::f32)});
  draw.outline.dtypes[input] = static_cast<DType>(picked);
}

// Of a shape that broadcasts to `whole`.
Shape any_mask(Draw& draw, const Shape& whole) {
  Shape mask = whole;
  const int64_t spread_axes =
      draw.between("axes of 1", 0, (1 << std::min<size_t>(whole.size(), 6)) - 1);
  for (size_t axis = 0; axis < mask.size(); ++axis) {
    if ((spread_axes >> axis & 1) != 0) mask[axis] = 1;
  }
  const int64_t dropped = draw.one_of("dropped axes", {0, 0, 0, 0, 1, 1, 2, 3, 4});
  mask.erase(mask.begin(), mask.begin() + std::min(dropped, std::ssize(mask)));
  return mask;
}

Shape attention_mask_shape(Draw& draw, const Shape& q, int64_t keys) {
  enum Kind : uint8_t { none, matrix, padding, of_batches, of_heads, whole, any };
  switch (draw.one_of("mask", {matrix, none, none, padding, of_batches, of_heads, whole, any})) {
    case none:
      return {0};
    case matrix:
      return {q[2], keys};
    case padding:
      return {q[0], 1, 1, keys};
    case of_batches:
      return {q[0], 1, q[2], keys};
    case of_heads:
      return {1, q[1], q[2], keys};
    case whole:
      return {q[0], q[1], q[2], keys};
    default:
      return any_mask(draw, {q[0], q[1], q[2], keys});
  }
}

void draw_positions(Draw& draw, int64_t queries, int64_t keys) {
  enum Offset : uint8_t { usual, at_the_end, inside };
  const int64_t offset = draw.one_of("offset", {usual, usual, usual, at_the_end, inside, inside});
  draw.outline.params["offset"] = "";
  if (offset == at_the_end) draw.set("offset", {keys - queries});
  // As in a cache that is not full yet.
  if (offset == inside) draw.set("offset", {keys * draw.between("eighths", 0, 7) / 8});

  enum Window : uint8_t { none, share, any };
  const int64_t kind = draw.one_of("window", {none, none, none, share, share, any});
  int64_t window = 0;
  if (kind == share) window = 1 + keys * draw.between("sevenths", 1, 7) / 7;
  if (kind == any) window = draw.one_of("usual window", {4, 1, 2, 3, 16, 17, 32, 63, 64, 128, 512});
  draw.set("window", {window});
}

void draw_heads(Draw& draw, int64_t largest_size) {
  draw.outline.oracle_effort = 1.5;
  settle_cache_dtypes(draw);
  const int64_t batch = draw.size("batch", Extent::batch);
  const int64_t key_heads = draw.size("heads", Extent::batch);
  const int64_t heads =
      key_heads * usual_or_any(draw, "sharing", {1, 1, 1, 1, 1, 1, 2, 2, 3, 4, 4, 8}, 7);
  const int64_t keys = draw.size("keys");
  enum Queries : uint8_t { as_many, one, any };
  const int64_t kind = draw.one_of("queries", {as_many, as_many, as_many, one, one, any, any, any});
  int64_t queries = keys;
  if (kind != as_many) queries = kind == one ? 1 : draw.size("rows");
  // Kernels are often built for each of the sizes that models have.
  int64_t size = draw.one_of("usual size", {64, 64, 64, 128, 128, 32, 32, 16, 80, 96, 256, 0,
                                            0,  0,  0,  0,   0,   0,  0,  0,  0,  0,  0});
  if (size == 0) size = draw.size("size", Extent::channels, largest_size);
  int64_t value_size = draw.one_in("other value size", 4)
                           ? draw.size("value size", Extent::channels, largest_size)
                           : size;
  size = parts_of(size, draw.block_of(1)) * draw.block_of(1);
  value_size = parts_of(value_size, draw.block_of(2)) * draw.block_of(2);
  draw.outline.inputs = {{batch, heads, queries, size},
                         {batch, key_heads, keys, size},
                         {batch, key_heads, keys, value_size}};
  draw.set("causal", {draw.one_in("causal", 2)});
  draw.set_one_of("scale", {"", "", "", "", "", "", "", "1", "0.125", "0.5", "2", "-0.7"});
}

}  // namespace

void draw_attention(Draw& draw) { draw_heads(draw, INT64_MAX); }

void draw_masked_attention(Draw& draw) {
  // Several times the largest head of any model, which leaves the work to the tokens.
  draw_heads(draw, /*largest_size=*/2048);
  draw.outline.oracle_effort = 3;
  std::vector<Shape>& inputs = draw.outline.inputs;
  const Shape q = inputs[0];
  const int64_t keys = inputs[1][2];
  draw_positions(draw, q[2], keys);
  draw.set_one_of("softcap", {"", "", "", "", "", "", "50", "30", "2", "0.5"});

  const Shape mask = attention_mask_shape(draw, q, keys);
  const bool has_sinks = draw.one_in("sinks", 2);
  if (mask != Shape{0} || has_sinks) inputs.push_back(mask);
  if (has_sinks) inputs.push_back({q[1]});
  draw_mask_dtype(draw, attention_mask);
}

void draw_masked_softmax(Draw& draw) {
  draw_softmax(draw);
  draw.outline.oracle_effort = 3.5;
  const Shape x = draw.outline.inputs[0];
  enum Kind : uint8_t { whole, matrix, any };
  const int64_t kind = draw.one_of("mask", {whole, matrix, any, any});
  Shape mask = kind == any ? any_mask(draw, x) : x;
  if (kind == matrix && x.size() > 2) mask.erase(mask.begin(), mask.end() - 2);
  draw.outline.inputs.push_back(mask);
  draw_mask_dtype(draw, 1);
}

}  // namespace assay
