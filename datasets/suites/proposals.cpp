// compute_anchors, bbox_transform, box_nms_limit and generate_proposals.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

// The types of "scores", "deltas", "anchors" and "boxes". Power-of-two scales keep ties exact.
Dataset dtypes() {
  return zip(zip(axis("scores", {"f32", "f16", "qasymm8@0.00390625,3"}),
                 axis("deltas", {"f32", "f16", "qasymm8@0.015625,119"})),
             zip(axis("anchors", {"f32", "f16", "qsymm16@0.125"}),
                 axis("boxes", {"f32", "f16", "qasymm16@0.125,0"})));
}

Dataset conventions() { return axis("plus_one", {"false", "true"}); }

// Adds "coordinates", 4 for each of an axis that counts boxes.
Dataset with_coordinates(const Dataset& dataset, const std::string& count) {
  return derive(dataset, "coordinates",
                [&](const Row& row) { return std::to_string(4 * row.integer(count)); });
}

Dataset boxes(const std::vector<int64_t>& rows, const std::vector<int64_t>& classes) {
  return with_coordinates(zip(axis("rows", rows), axis("classes", classes)), "classes");
}

// "images" of "cells" (HxW) with "a" anchors each.
Dataset grids(const std::vector<int64_t>& images, const std::vector<std::string>& cells,
              const std::vector<int64_t>& anchors) {
  return with_coordinates(
      zip(zip(axis("images", images), axis("cells", cells)), axis("a", anchors)), "a");
}

const std::string compute_anchors = "compute_anchors {anchors}:{a}x4 height={height} width={width}";
const std::string bbox_transform =
    "bbox_transform {boxes}:{rows}x4 {deltas}:{rows}x{coordinates} s32:{rows} {boxes}:3x2";
const std::string box_nms_limit =
    "box_nms_limit {scores}:{rows}x{classes} {boxes}:{rows}x{coordinates} s32:{rows}";
const std::string generate_proposals =
    "generate_proposals {scores}:{images}x{cells}x{a} {deltas}:{images}x{cells}x{coordinates} "
    "{anchors}:{a}x4 {boxes}:{images}x2";

void smoke(Suite& suite) {
  suite.add("compute_anchors {anchors}:3x4 height=4 width=5 fill=uniform", dtypes());
  suite.add(bbox_transform + " fill=uniform", dtypes() * boxes({9}, {3}));
  suite.add(box_nms_limit + " fill=uniform", dtypes() * boxes({19}, {3}));
  suite.add(generate_proposals + " post_nms=20 fill=uniform", dtypes() * grids({2}, {"4x5"}, {3}));
}

void add_transforms(Suite& suite) {
  suite.add(compute_anchors + " stride={stride} fill=uniform",
            dtypes() * all_pairs({axis("a", {1, 2, 3, 9, 17}),
                                  zip(axis("height", {1, 3, 19}), axis("width", {1, 7, 5})),
                                  axis("stride", {"16", "8,4", "2.3,31.7"})}));
  suite.add(compute_anchors + " stride=0.5,0.125 fill=uniform",
            dtypes() * axis("a", {1}) * zip(axis("height", {0, 259}), axis("width", {3, 255})));
  suite.add(bbox_transform + " plus_one={plus_one}",
            dtypes() * conventions() * boxes({1, 35, 7}, {1, 1, 9}));
  suite.add(bbox_transform + " plus_one={plus_one} fill=uniform",
            dtypes() * conventions() *
                (boxes({2, 3, 4, 5, 8, 17, 261, 3, 0}, {1, 2, 4, 3, 5, 2, 1, 81, 2}) +
                 with_coordinates(range("rows", 1, 17) * axis("classes", {1}), "classes")));
}

void add_box_nms_limit(Suite& suite) {
  const Dataset methods = axis("method", {"hard", "linear", "gaussian"});
  const std::string line = box_nms_limit + " method={method} plus_one={plus_one}";
  // Each threshold is one that the pattern `ties` meets exactly.
  suite.add(line + " {thresholds} max_detections={limit} fill={fill}",
            dtypes() * methods *
                all_pairs({boxes({23, 37, 12}, {2, 3, 6}), conventions(), axis("limit", {-1, 1, 7}),
                           axis("thresholds",
                                {"", "score_threshold=0.25 iou=0.25 sigma=0.2",
                                 "score_threshold=0.125 nms_score_threshold=0.25 sigma=1.5"}),
                           fills({"uniform", "ties"})}));
  suite.add(line + " score_threshold={least} fill=ties",
            dtypes() * methods * conventions() * boxes({67, 9}, {3, 9}) *
                axis("least", {"0.05", "0.5", "0.75"}));
  suite.add(box_nms_limit + " fill=uniform",
            dtypes() * with_coordinates(every_residue("rows") * axis("classes", {2}), "classes"));
  suite.add(box_nms_limit + " method={method} nms_score_threshold=0.04 fill=uniform",
            dtypes() * methods * boxes({1, 2, 67, 300, 5}, {2, 2, 2, 2, 35}));
  suite.add(box_nms_limit + " {params} fill=uniform",
            dtypes() * zip(boxes({0, 5, 9, 9, 9, 1100}, {3, 1, 3, 3, 3, 2}),
                           axis("params", {"", "", "score_threshold=2", "max_detections=0", "iou=0",
                                           "iou=0.3"})));
}

void add_generate_proposals(Suite& suite) {
  suite.add(
      generate_proposals + " plus_one={plus_one} {limits} {thresholds} stride={stride} fill={fill}",
      dtypes() * all_pairs({grids({1, 2, 3}, {"5x7", "4x3", "2x5"}, {3, 9, 1}), conventions(),
                            axis("limits", {"post_nms=110", "pre_nms=9 post_nms=12",
                                            "pre_nms=0 post_nms=5", "pre_nms=33 post_nms=17"}),
                            axis("thresholds", {"", "iou=0.5 min_size=0", "iou=0.25 min_size=8",
                                                "iou=0.4 min_size=21.5"}),
                            axis("stride", {"16", "8,16", "12.5,7.3"}),
                            fills({"uniform", "ties", "negative", "wide"})}));
  // Sides and IoUs that are exactly at their thresholds.
  suite.add(generate_proposals + " plus_one={plus_one} {thresholds} post_nms=120 fill=ties",
            dtypes() * conventions() * grids({2, 1}, {"4x5", "3x4"}, {6, 13}) *
                axis("thresholds", {"iou=0.5 min_size=4", "iou=0.25 min_size=4", "min_size=16"}));
  suite.add(generate_proposals + " pre_nms={pre} post_nms=70 iou=0.4 min_size=2 fill=uniform",
            dtypes() * grids({1}, {"4x6"}, {3}) * every_residue("pre"));
  // Past a wavefront, a work-group and a sort's block, with many equal scores across them.
  suite.add(generate_proposals + " {limits} fill={fill}",
            dtypes() * fills({"uniform", "ties"}) *
                zip(grids({1, 2, 1}, {"7x11", "13x9", "19x25"}, {4, 9, 9}),
                    axis("limits", {"iou=0.5", "pre_nms=259 post_nms=70",
                                    "pre_nms=1100 post_nms=40 iou=0.3"})));
  suite.add(generate_proposals + " {params} fill=uniform",
            dtypes() * zip(grids({0, 1, 1, 2}, {"2x3", "0x3", "1x1", "2x3"}, {2, 2, 1, 2}),
                           axis("params", {"", "post_nms=2", "post_nms=1 min_size=0",
                                           "post_nms=3 min_size=999"})));
  suite.add(
      "generate_proposals f32:1x259x255x1 f32:1x259x255x4 f32:1x4 f32:1x2 stride=4 pre_nms=400 "
      "post_nms=400 min_size=1 fill=uniform");
}

void precommit(Suite& suite) {
  add_transforms(suite);
  add_box_nms_limit(suite);
  add_generate_proposals(suite);
}

void nightly(Suite& suite) {
  const Dataset rows = with_coordinates(every_residue("rows") * axis("classes", {3}), "classes");
  suite.add(bbox_transform + " plus_one={plus_one}", dtypes() * conventions() * rows);
  suite.add(box_nms_limit + " method={method} plus_one={plus_one}",
            in_turn(dtypes() * axis("method", {"hard", "linear", "gaussian"}) *
                        (rows + boxes({1000}, {4})),
                    conventions()));
  suite.add(generate_proposals + " plus_one={plus_one} pre_nms={pre}",
            dtypes() * conventions() * axis("pre", {1000, 6000}) * grids({2}, {"25x38"}, {9}));
}

}  // namespace

Family proposals_family() { return {"proposals", smoke, precommit, nightly}; }

}  // namespace assay
