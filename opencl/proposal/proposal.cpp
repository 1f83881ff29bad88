// The four region-proposal ops.
#include <algorithm>
#include <optional>

#include "opencl/kernels.h"
#include "opencl/reduction/top_k.h"

namespace assay::opencl {
namespace {

// These three mirror the structs of the .cl files.
struct AnchorGrid {
  int64_t width;
  int64_t per_cell;
  float stride_y;
  float stride_x;
};

struct Proposals {
  AnchorGrid grid;
  int64_t anchors;
  int64_t candidates;
  int64_t most;
  float iou;
  float min_size;
  float one;
};

struct Suppression {
  int32_t rows;
  int32_t classes;
  int32_t method;
  float score_threshold;
  float iou;
  float sigma;
  float least_score;
  float one;
};

// `indices` is the input that is s32, if any. So are the outputs after scores and boxes.
Split checked_split(const Call& call, int indices) {
  constexpr uint64_t reals = float_dtypes | quantized_dtypes;
  for (int i = 0; i < call.input_count(); ++i) {
    require_dtype(call.input(i), i == indices ? s32_dtype : reals);
  }
  for (int i = 0; i < call.output_count(); ++i) {
    require_dtype(call.output(i), i >= 2 ? s32_dtype : reals);
  }
  return split_for_any_dtype(call);
}

Kernel proposal_kernel(const Call& call, const Split& split, const std::string& name) {
  return split.kernel(call, {"proposal/program.cl"}, name);
}

AnchorGrid anchor_grid(const Call& call, int64_t width, int64_t per_cell) {
  const std::span<const double> stride = call.reals("stride");
  return {width, per_cell, static_cast<float>(stride[0]), static_cast<float>(stride[1])};
}

Run prepare_compute_anchors(const Call& call) {
  const Split split = checked_split(call, -1);
  return [kernel = proposal_kernel(call, split, "compute_anchors"),
          grid = anchor_grid(call, call.integer("width"), call.input(0).dim(0))](const Call& call) {
    const Tensor anchors = call.input(0);
    const Tensor y = call.output();
    kernel(call, grid_of_items(y.dim(0)), anchors, format_of(anchors), y, format_of(y), grid,
           y.dim(0));
  };
}

Run prepare_bbox_transform(const Call& call) {
  const Split split = checked_split(call, 2);
  return [kernel = proposal_kernel(call, split, "bbox_transform"),
          one = real_parameter(call, "plus_one")](const Call& call) {
    const Tensor boxes = call.input(0);
    const Tensor deltas = call.input(1);
    const Tensor sizes = call.input(3);
    const Tensor y = call.output();
    kernel(call, grid_of_items(y.size() / 4), boxes, format_of(boxes), deltas, format_of(deltas),
           call.input(2), sizes, format_of(sizes), y, format_of(y), y.size() / 4, y.dim(1) / 4,
           sizes.dim(0), one);
  };
}

Run prepare_generate_proposals(const Call& call) {
  const Split split = checked_split(call, -1);
  const Tensor scores = call.input(0);
  const int64_t images = scores.dim(0);
  const int64_t anchors = scores.size(1, 4);
  require(anchors <= INT32_MAX, "an image has too many anchors");
  const int64_t pre_nms = call.integer("pre_nms");
  const int64_t candidates = pre_nms > 0 ? std::min(pre_nms, anchors) : anchors;
  const Proposals plan{anchor_grid(call, scores.dim(2), scores.dim(3)),
                       anchors,
                       candidates,
                       std::min(call.integer("post_nms"), candidates),
                       real_parameter(call, "iou"),
                       real_parameter(call, "min_size"),
                       real_parameter(call, "plus_one")};
  std::optional<TopKeys> best;
  if (scores.size() > 0) best.emplace(call, Lines{images, anchors, 1}, candidates, true);
  return [=, keep = proposal_kernel(call, split, "keep_proposals"),
          write = proposal_kernel(call, split, "write_proposals"),
          boxes = Buffer(call, images * plan.most * 4 * sizeof(float)),
          kept = Buffer(call, images * plan.most * sizeof(int32_t)),
          counts = Buffer(call, images * sizeof(int32_t))](const Call& call) {
    const auto input = [&](int index) { return call.input(index); };
    const auto output = [&](int index) { return call.output(index); };
    const auto keep_best = [&](const Buffer& keys, TopKeys::Batch batch) {
      keep(call, {batch.count}, keys, batch.first, input(1), format_of(input(1)), input(2),
           format_of(input(2)), input(3), format_of(input(3)), plan, boxes, kept, counts);
    };
    if (best) {
      for (const TopKeys::Batch& batch : best->batches()) {
        keep_best((*best)(call, input(0), batch), batch);
      }
    } else {
      keep_best(Buffer(), {.first = 0, .count = images});
    }
    write(call, grid_of_items(output(0).size() + 1), boxes, kept, counts, input(0),
          format_of(input(0)), output(0), format_of(output(0)), output(1), format_of(output(1)),
          output(2), output(3), plan, images, output(0).size());
  };
}

Run prepare_box_nms_limit(const Call& call) {
  const Split split = checked_split(call, 2);
  require(call.input(1).size() <= INT32_MAX, "there are too many boxes");
  const std::string_view method = call.word("method");
  const Suppression rule{static_cast<int32_t>(call.input(0).dim(0)),
                         static_cast<int32_t>(call.input(0).dim(1)),
                         method == "hard"     ? 0
                         : method == "linear" ? 1
                                              : 2,
                         real_parameter(call, "score_threshold"),
                         real_parameter(call, "iou"),
                         real_parameter(call, "sigma"),
                         real_parameter(call, "nms_score_threshold"),
                         real_parameter(call, "plus_one")};
  const int64_t count = call.output(0).size();
  const auto most = static_cast<int32_t>(call.integer("max_detections"));
  const Buffer slots(call, count * sizeof(int64_t));
  return [=, suppress = proposal_kernel(call, split, "suppress_boxes"),
          limit = proposal_kernel(call, split, "limit_detections"),
          write = proposal_kernel(call, split, "write_detections"),
          left = Buffer(call, count * sizeof(float)),
          limited = most < 0 ? slots : Buffer(call, count * sizeof(int64_t)),
          image_rows = Buffer(call, 2 * sizeof(int32_t) * rule.rows)](const Call& call) {
    const Tensor scores = call.input(0);
    const Tensor boxes = call.input(1);
    const auto output = [&](int index) { return call.output(index); };
    suppress(call, {count}, scores, format_of(scores), boxes, format_of(boxes), call.input(2), rule,
             left, slots, image_rows);
    if (most >= 0) limit(call, grid_of_items(count), slots, limited, image_rows, rule, most);
    write(call, Grid{}, limited, boxes, format_of(boxes), call.input(2), output(0),
          format_of(output(0)), output(1), format_of(output(1)), output(2), output(3), output(4),
          rule);
  };
}

}  // namespace

void add_proposals(plugin::Plugin& plugin) {
  add_kernel(plugin, "compute_anchors", "boxes", real_dtypes, 0, prepare_compute_anchors);
  add_kernel(plugin, "bbox_transform", "boxes", real_dtypes, 0, prepare_bbox_transform);
  add_kernel(plugin, "generate_proposals", "rounds", real_dtypes, 0, prepare_generate_proposals);
  add_kernel(plugin, "box_nms_limit", "picks", real_dtypes, 0, prepare_box_nms_limit);
}

}  // namespace assay::opencl
