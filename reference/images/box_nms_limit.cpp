#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "framework/support/text.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/images/suppression.h"
#include "reference/interval.h"

namespace assay {
namespace {

void resolve_box_nms_limit(Signature& signature) {
  const TensorType& scores = signature.inputs[0];
  Params& params = signature.params;
  require_dtype(scores, "scores", float_dtypes + q8_dtypes);
  require_rank(scores, "scores", 2);
  const int64_t rows = scores.shape[0];
  const int64_t classes = scores.shape[1];
  if (classes == 0) refuse("scores has no classes, not even the background");
  require_coordinates(signature.inputs[1], "boxes", scores.dtype, DType::qasymm16);
  require_shape(signature.inputs[1], "boxes", {rows, 4 * classes});
  require_batch_indices(signature.inputs[2], rows);
  for (const char* name : {"score_threshold", "iou", "sigma", "nms_score_threshold"}) {
    require_finite(params, name);
  }
  require_range(params, "max_detections", -1, INT32_MAX);
  if (params.word("method") == "gaussian" && params.real("sigma") < 0x1p-100) {
    refuse("sigma must be positive");
  }
  if (params.word("method") != "hard" && params.real("nms_score_threshold") < 0) {
    refuse("nms_score_threshold must not be negative, since decay would raise a negative score");
  }
  append_detection_outputs(signature, rows * (classes - 1), 2);
}

Suppression::Method method_named(const std::string& name) {
  if (name == "hard") return Suppression::Method::hard;
  if (name == "linear") return Suppression::Method::linear;
  return Suppression::Method::gaussian;
}

Suppression rule_of(const Params& params) {
  return {.method = method_named(params.word("method")),
          .iou = params.real("iou"),
          .plus_one = params.flag("plus_one"),
          .sigma = params.real("sigma"),
          .least_score = params.real("nms_score_threshold")};
}

// Keeps the `limit` best in their order. Among scores too close to rank, the kernel's choice wins.
void keep_best(std::vector<ScoredBox>& found, int64_t limit) {
  if (limit < 0 || std::ssize(found) <= limit) return;
  const auto rank = [](const ScoredBox& candidate) {
    return std::pair(candidate.seen ? -highest(candidate.score) : -lowest(candidate.score),
                     candidate.index);
  };
  std::vector<std::pair<double, int64_t>> ranks;
  for (const ScoredBox& candidate : found) ranks.push_back(rank(candidate));
  std::ranges::nth_element(ranks, ranks.begin() + limit);
  std::erase_if(found, [&](const ScoredBox& candidate) { return rank(candidate) >= ranks[limit]; });
}

// The detections of the image that has rows `first` up to `end`.
std::vector<ScoredBox> detect(const Call& call, int64_t first, int64_t end, Witness& witness) {
  const Tensor& scores = call.inputs[0];
  const int64_t classes = scores.shape()[1];
  const int64_t image = call.inputs[2].integer(first);
  const double threshold = call.params.real("score_threshold");
  std::vector<ScoredBox> found;
  for (int64_t label = 1; label < classes; ++label) {
    std::vector<ScoredBox> candidates;
    for (int64_t index = first * classes + label; index < end * classes; index += classes) {
      const double score = scores.real(index);
      ScoredBox candidate{index, {score}, box_at(call.inputs[1], index), {label, image}};
      if (witness.removes(candidate, in_f32(score), threshold, Below::or_equal)) continue;
      candidates.push_back(candidate);
    }
    for (const ScoredBox& kept :
         suppress(std::move(candidates), rule_of(call.params), end, witness)) {
      found.push_back(kept);
    }
  }
  keep_best(found, call.params.integer("max_detections"));
  return found;
}

Oracle box_nms_limit(const Call& call) {
  if (!all_finite(call.inputs)) return undefined_detections();
  const Tensor& images = call.inputs[2];
  Witness witness(call.actual);
  std::vector<ScoredBox> kept;
  for (int64_t first = 0, end = 0; first < images.size(); first = end) {
    while (end < images.size() && images.integer(end) == images.integer(first)) ++end;
    if (end < images.size() && images.integer(end) < images.integer(first)) {
      return undefined_detections();
    }
    for (const ScoredBox& found : detect(call, first, end, witness)) kept.push_back(found);
  }
  return detections(call, std::move(kept));
}

// Scores lie in [0, 1]. Under `trend` each class's are sorted, and `sparse` keeps its zeros.
void make_scores(Tensor& scores, const Signature&, Fill fill, Random& random) {
  const bool falls = fill == Fill::trend && random.one_in(2);
  for (int64_t index = 0; index < scores.size(); ++index) {
    if (fill == Fill::sparse && scores.real(index) == 0) continue;
    if (fill == Fill::trend) {
      const double place = static_cast<double>(index) + random.real(0, 1);
      const double share = place / static_cast<double>(scores.size());
      scores.set_real(index, falls ? 1 - share : share);
      continue;
    }
    const double eighths = static_cast<double>(random.integer(0, 7)) / 8;
    scores.set_real(index, fill == Fill::ties ? eighths : random.real(0, 1));
  }
}

// Two or three images on average, and now and then one that has no boxes.
void make_runs(Tensor& indices, const Signature&, Fill, Random& random) {
  int64_t image = 0;
  for (int64_t row = 0; row < indices.size(); ++row) {
    if (random.one_in(indices.size() * 2 / 3 + 2)) image += random.one_in(3) ? 2 : 1;
    indices.set_integer(row, image);
  }
}

}  // namespace

void add_box_nms_limit_ops(Catalogue& catalogue) {
  catalogue.add({
      .name = "box_nms_limit",
      .summary = "Suppresses overlapping boxes[R, 4C] by scores[R, C], for each image and each "
                 "class but 0. Results are ordered by image, class, then score.",
      .inputs = {{.name = "scores", .adjust = make_scores},
                 {.name = "boxes", .adjust = make_boxes},
                 {.name = "batch_indices", .adjust = make_runs}},
      .params = {real_param("score_threshold", "0.05", "a score must be above this at the start"),
                 integer_param("max_detections", "-1", "for each image; -1: no limit"),
                 word_param("method", {"hard", "linear", "gaussian"},
                            "an overlap drops a box, or scales its score by 1 - IoU or "
                            "exp(-IoU^2 / sigma)"),
                 real_param("iou", "0.5", "the overlap at which hard and linear act"),
                 real_param("sigma", "0.5", "the width of gaussian"),
                 real_param("nms_score_threshold", "0", "a score that falls below this is dropped"),
                 plus_one_param()},
      .outputs = {{.name = "scores", .counted = true},
                  {.name = "boxes", .counted = true},
                  {.name = "classes", .counted = true},
                  {.name = "batch_indices", .counted = true},
                  {"count"}},
      .dtypes = proposal_dtypes,
      .example = "box_nms_limit f32:20x3 f32:20x12 s32:20 iou=0.4",
      .fills = {Fill::uniform, Fill::ties, Fill::trend, Fill::sparse},
      .resolve = resolve_box_nms_limit,
      .oracle = box_nms_limit,
      // At worst an IoU, of about 16 operations, for each pair of boxes in a class.
      .cost =
          [](const Signature& signature) {
            const auto boxes = static_cast<double>(signature.inputs[0].shape[0]);
            Cost cost = cost_per_output(8 * boxes)(signature);
            cost.avoidable_flops = cost.flops;  // if few scores pass the threshold
            return cost;
          },
      .case_dtype = proposal_dtype,
      .follows_decisions = true,
      .family = "proposals",
      .bound = "Exact, since it copies boxes, but a soft score carries the errors of its IoUs, "
               "computed in f32. Whether an IoU is at its threshold, and which of two decayed "
               "scores is larger, are decisions.",
      .benchmarks = {"box_nms_limit f32:100x21 f32:100x84 s32:100"},
      .draw = draw_box_nms_limit,
  });
}

}  // namespace assay
