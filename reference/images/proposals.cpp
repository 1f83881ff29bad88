// From anchors to region proposals.
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/images/suppression.h"

namespace assay {
namespace {

Param stride_param() { return real_param("stride", "16,16", "between cells: height,width", 2); }

void resolve_compute_anchors(Signature& signature) {
  const TensorType& anchors = signature.inputs[0];
  require_dtype(anchors, "anchors", float_dtypes + DTypeSet{DType::qsymm16});
  require_coordinates(anchors, "anchors", anchors.dtype, DType::qsymm16);
  require_finite(signature.params, "stride");
  int64_t rows = require_box_list(anchors, "anchors");
  for (const char* name : {"height", "width"}) {
    require_range(signature.params, name, 0, int64_t{1} << 24);
    rows = checked_multiply(rows, signature.params.integer(name));
  }
  signature.outputs.push_back(inherited(anchors, {rows, 4}));
}

Oracle compute_anchors(const Call& call) {
  return [call, width = call.params.integer("width"), stride = call.params.reals("stride")](
             size_t, int64_t index) {
    return anchor_at(call.inputs[0], index / 4, width, stride)[index % 4];
  };
}

void resolve_bbox_transform(Signature& signature) {
  const TensorType& boxes = signature.inputs[0];
  const TensorType& deltas = signature.inputs[1];
  const TensorType& image_sizes = signature.inputs[3];
  require_dtype(deltas, "deltas", float_dtypes + q8_dtypes);
  require_coordinates(boxes, "boxes", deltas.dtype, DType::qasymm16);
  require_coordinates(image_sizes, "image_sizes", deltas.dtype, DType::qasymm16);
  const int64_t rows = require_box_list(boxes, "boxes");
  if (deltas.rank() != 2 || deltas.shape[0] != rows || deltas.shape[1] % 4 != 0) {
    refuse("deltas is {}; it must be {} rows of 4 for each class", shape_text(deltas.shape), rows);
  }
  require_batch_indices(signature.inputs[2], rows);
  require_rank(image_sizes, "image_sizes", 2);
  require_shape(image_sizes, "image_sizes", {image_sizes.shape[0], 2});
  if (rows > 0 && image_sizes.shape[0] == 0) refuse("there are boxes, but no image");
  signature.outputs.push_back(inherited(boxes, deltas.shape));
}

Oracle bbox_transform(const Call& call) {
  return [call, plus_one = call.params.flag("plus_one")](size_t, int64_t index) {
    const int64_t row = index / call.outputs[0].shape[1];
    const int64_t image = call.inputs[2].integer(row);
    if (image < 0 || image >= call.inputs[3].shape()[0]) return Bounded{.ignored = true};
    return transformed(box_at(call.inputs[0], row), box_at(call.inputs[1], index / 4),
                       call.inputs[3], image, plus_one, call.arithmetic)[index % 4];
  };
}

void resolve_generate_proposals(Signature& signature) {
  const TensorType& scores = signature.inputs[0];
  const Shape& shape = scores.shape;
  require_dtype(scores, "scores", float_dtypes + q8_dtypes);
  require_rank(scores, "scores", 4);
  require_dtype(signature.inputs[1], "deltas", {scores.dtype});
  require_shape(signature.inputs[1], "deltas", {shape[0], shape[1], shape[2], 4 * shape[3]});
  require_coordinates(signature.inputs[2], "anchors", scores.dtype, DType::qsymm16);
  require_shape(signature.inputs[2], "anchors", {shape[3], 4});
  require_coordinates(signature.inputs[3], "image_sizes", scores.dtype, DType::qasymm16);
  require_shape(signature.inputs[3], "image_sizes", {shape[0], 2});
  for (const char* name : {"stride", "iou", "min_size"}) require_finite(signature.params, name);
  require_range(signature.params, "pre_nms", INT32_MIN, INT32_MAX);
  require_range(signature.params, "post_nms", 1, INT32_MAX);
  const int64_t rows = checked_multiply(shape[0], signature.params.integer("post_nms"));
  append_detection_outputs(signature, rows, 1);
}

// The flat indices of an image's `pre_nms` best scores.
std::vector<int64_t> best_scores(const Tensor& scores, int64_t image, int64_t pre_nms) {
  const int64_t size = scores.size() / scores.shape()[0];
  std::vector<std::pair<double, int64_t>> ranks;
  for (int64_t index = image * size; index < (image + 1) * size; ++index) {
    ranks.emplace_back(-scores.real(index), index);
  }
  std::ranges::sort(ranks);
  if (pre_nms > 0 && pre_nms < size) ranks.resize(pre_nms);
  std::vector<int64_t> indices;
  for (const auto& rank : ranks) indices.push_back(rank.second);
  return indices;
}

Oracle generate_proposals(const Call& call) {
  if (!all_finite(call.inputs)) return undefined_detections();
  const Tensor& scores = call.inputs[0];
  const Params& params = call.params;
  const Suppression rule{.iou = params.real("iou"), .plus_one = params.flag("plus_one")};
  Witness witness(call.actual);
  std::vector<ScoredBox> kept;
  for (int64_t image = 0; image < scores.shape()[0]; ++image) {
    std::vector<ScoredBox> candidates;
    for (const int64_t index : best_scores(scores, image, params.integer("pre_nms"))) {
      const int64_t row = index % (scores.size() / scores.shape()[0]);
      const Box anchor = anchor_at(call.inputs[2], row, scores.shape()[2], params.reals("stride"));
      const Box box = transformed(anchor, box_at(call.inputs[1], index), call.inputs[3], image,
                                  rule.plus_one, call.arithmetic);
      if (box[0].ignored || box[1].ignored) return undefined_detections();
      ScoredBox candidate{index, {scores.real(index)}, box, {image}};
      const auto too_small = [&](int axis) {
        return witness.removes(candidate, side(box, axis, rule.plus_one), params.real("min_size"),
                               Below::or_equal);
      };
      if (!too_small(0) && !too_small(1)) candidates.push_back(candidate);
    }
    for (const ScoredBox& proposal :
         suppress(std::move(candidates), rule, params.integer("post_nms"), witness)) {
      kept.push_back(proposal);
    }
  }
  return detections(call, std::move(kept));
}

// About 24 operations to make a box, and 16 for each IoU of a candidate with a proposal.
Cost generate_proposals_cost(const Signature& signature) {
  const Shape& shape = signature.inputs[0].shape;
  const int64_t anchors = shape[1] * shape[2] * shape[3];
  const int64_t pre_nms = signature.params.integer("pre_nms");
  const int64_t candidates = pre_nms > 0 ? std::min(pre_nms, anchors) : anchors;
  const int64_t proposals = std::min(signature.params.integer("post_nms"), candidates);
  const double flops =
      static_cast<double>(shape[0] * candidates) * (24 + 8 * static_cast<double>(proposals));
  // The first few candidates may give all the proposals, and only those need their deltas.
  const auto delta_bytes = static_cast<double>(signature.inputs[1].byte_size());
  return {.flops = flops, .bytes = tensor_bytes(signature) - delta_bytes, .avoidable_flops = flops};
}

void pick_any_image(Tensor& indices, const Signature& signature, Fill, Random& random) {
  for (int64_t row = 0; row < indices.size(); ++row) {
    indices.set_integer(row, random.integer(0, signature.inputs[3].shape[0] - 1));
  }
}

// Each image has its own size, of 3/4 to 5/4 of this one, so that some boxes cross each edge.
void set_image_sizes(Tensor& sizes, double height, double width, Fill fill, Random& random) {
  const double step = fill == Fill::ties ? 16 : 1;
  for (int64_t index = 0; index < sizes.size(); ++index) {
    const double size = std::clamp(index % 2 == 0 ? height : width, 48.0, 6000.0);
    sizes.set_real(index, step * std::floor(size * random.real(0.75, 1.25) / step));
  }
}

void size_box_images(Tensor& sizes, const Signature&, Fill fill, Random& random) {
  set_image_sizes(sizes, 120, 200, fill, random);
}

void size_grid_images(Tensor& sizes, const Signature& signature, Fill fill, Random& random) {
  const Shape& shape = signature.inputs[0].shape;
  const std::vector<double>& stride = signature.params.reals("stride");
  set_image_sizes(sizes, stride[0] * static_cast<double>(shape[1]),
                  stride[1] * static_cast<double>(shape[2]), fill, random);
}

void keep_finite(Tensor& scores, const Signature&, Fill, Random&) {
  for (int64_t index = 0; index < scores.size(); ++index) {
    if (!std::isfinite(scores.real(index))) scores.set_real(index, 0);
  }
}

}  // namespace

void add_proposal_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "compute_anchors",
      .summary = "Shifts anchors[A, 4] to every cell of a grid, ordered by y, x, then anchor.",
      .inputs = {{.name = "anchors", .adjust = make_anchors}},
      .params = {integer_param("height", required, "cells"),
                 integer_param("width", required, "cells"), stride_param()},
      .dtypes = proposal_dtypes,
      .example = "compute_anchors f32:3x4 height=5 width=7",
      .resolve = resolve_compute_anchors,
      .oracle = compute_anchors,
      .case_dtype = proposal_dtype,
      .family = "proposals",
      .bound = "u·(3·|shift| + |anchor|), in f32, for the stride, its product and the sum. Exact "
               "on multiples of 1/256.",
      .benchmarks = {"compute_anchors f32:9x4 height=38 width=50"},
      .draw = draw_compute_anchors,
  });
  catalogue.add({
      .name = "bbox_transform",
      .summary = "Moves and scales boxes[R, 4] by deltas[R, 4C] (dx, dy, dw, dh), and clips each "
                 "to its image's height and width.",
      .inputs = {{.name = "boxes", .adjust = make_boxes},
                 {.name = "deltas", .adjust = make_deltas},
                 {.name = "batch_indices", .adjust = pick_any_image},
                 {.name = "image_sizes", .adjust = size_box_images}},
      .params = {plus_one_param()},
      .dtypes = proposal_dtypes,
      .example = "bbox_transform f32:9x4 f32:9x12 s32:9 f32:2x2",
      .fills = {Fill::uniform, Fill::wide, Fill::ties},
      .resolve = resolve_bbox_transform,
      .oracle = bbox_transform,
      .cost = cost_per_output(6),
      .case_dtype = proposal_dtype,
      .family = "proposals",
      .bound = "5u of the sizes that are added, the error of exp, and that of the side, all in "
               "f32. That allows centre and size in any order. A coordinate that is clipped by "
               "more than that is exact.",
      .benchmarks = {"bbox_transform f32:300x4 f32:300x324 s32:300 f32:1x2=600,800"},
      .draw = draw_bbox_transform,
      .contract_words = {.functions = {Function::exp}},
  });
  catalogue.add({
      .name = "generate_proposals",
      .summary = "For each image: transforms the anchors with the best scores[N, H, W, A] by "
                 "deltas[N, H, W, 4A], drops small boxes, and suppresses overlaps.",
      .inputs = {{.name = "scores", .adjust = keep_finite},
                 {.name = "deltas", .adjust = make_deltas},
                 {.name = "anchors", .adjust = make_anchors},
                 {.name = "image_sizes", .adjust = size_grid_images}},
      .params = {stride_param(),
                 integer_param("pre_nms", "6000", "the candidates of an image; 0 or less: all"),
                 integer_param("post_nms", "300", "the most proposals of an image"),
                 real_param("iou", "0.7", "the overlap at which a box is suppressed"),
                 real_param("min_size", "16", "both sides of a box must be above this"),
                 plus_one_param()},
      .outputs = {{.name = "scores", .counted = true},
                  {.name = "boxes", .counted = true},
                  {.name = "batch_indices", .counted = true},
                  {"count"}},
      .dtypes = proposal_dtypes,
      .example = "generate_proposals f32:2x5x7x3 f32:2x5x7x12 f32:3x4 f32:2x2 post_nms=20",
      .fills = {Fill::uniform, Fill::ties, Fill::negative, Fill::wide, Fill::trend, Fill::sparse},
      .resolve = resolve_generate_proposals,
      .oracle = generate_proposals,
      .cost = generate_proposals_cost,
      .case_dtype = proposal_dtype,
      .follows_decisions = true,
      .family = "proposals",
      .bound = "Scores are exact, and boxes have the bounds of compute_anchors and bbox_transform. "
               "Whether a side is above min_size, and whether an IoU is at its threshold, are "
               "decisions.",
      .benchmarks = {"generate_proposals f32:1x38x50x9 f32:1x38x50x36 f32:9x4 f32:1x2=600,800"},
      .draw = draw_generate_proposals,
      .contract_words = {.functions = {Function::exp}},
  });
}

}  // namespace assay
