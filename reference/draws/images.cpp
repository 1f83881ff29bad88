#include <algorithm>

#include "reference/draws/draws.h"

namespace assay {
namespace {

// Quantized coordinates are in eighths of a pixel, so they end at 4,096 or 8,192.
constexpr int64_t most_cells = 200;

void set_coordinates(Draw& draw, std::initializer_list<size_t> inputs) {
  for (const size_t input : inputs) draw.outline.fixed_quantization[input] = "0.125,0";
}

void draw_cell_stride(Draw& draw) {
  draw.set_one_of("stride", {"", "", "8,8", "4,4", "8,16", "12.5,7.3"});
}

void draw_iou(Draw& draw) { draw.set_one_of("iou", {"", "0.25", "0.3", "0.45", "0.5", "0.7"}); }

}  // namespace

void draw_resize(Draw& draw) {
  draw.outline.oracle_effort = 4;
  const Shape x{draw.size("batch", Extent::batch), draw.size("height", Extent::side),
                draw.size("width", Extent::side), draw.size("channels", Extent::channels)};
  draw.outline.inputs = {x};
  draw.outline.may_requantize = true;
  draw.outline.params["scales"] = "";
  enum Target : uint8_t { multiple, scaled, fraction, corners, width_alone, any };
  const int64_t target = draw.one_of("target", {multiple, multiple, multiple, scaled, scaled,
                                                fraction, corners, width_alone, any, any, any});
  if (target == scaled) {
    return draw.set_one_of("scales", {"2,2", "2,2", "4,4", "0.5,0.5", "1.5,1.5", "1,2", "3,0.75",
                                      "1.3,2.7", "0.6,0.35",
                                      // These often give the sizes that a round scale would.
                                      "2.04,2.04", "2.1,2.1", "1.05,1.05", "0.52,0.52", "4.1,4.1"});
  }
  const int64_t factor = draw.one_of("factor", {2, 2, 2, 2, 4, 3, 1, 8});
  const auto resized = [&](int64_t side) {
    if (target == fraction) return std::max<int64_t>(side / factor, 1);
    return target == corners ? (side - 1) * factor + 1 : side * factor;
  };
  std::vector<int64_t> sizes{resized(x[1]), resized(x[2])};
  if (target == any || target == width_alone) sizes = {x[1], draw.size("new width", Extent::side)};
  if (target == any) sizes[0] = draw.size("new height", Extent::side);
  draw.set("sizes", sizes);
}

void draw_roi_align(Draw& draw) {
  draw.outline.oracle_effort = 3;
  const int64_t regions = draw.size("regions", Extent::side);
  draw.outline.inputs = {
      {draw.size("batch", Extent::batch), draw.size("height", Extent::side, most_cells),
       draw.size("width", Extent::side, most_cells), draw.size("channels", Extent::channels)},
      {regions, 4},
      {regions}};
  set_coordinates(draw, {1});
  const std::vector<int64_t> bins{7, 7, 1, 2, 2, 3, 4, 5, 14};
  const int64_t rows = draw.one_of("output_height", bins);
  draw.set("output_height", {rows});
  draw.set("output_width", {draw.one_in("oblong", 3) ? draw.one_of("output_width", bins) : rows});
  draw.set("sampling_ratio", {draw.one_of("sampling_ratio", {2, 2, 0, 0, 1, 3, 4})});
  draw.set_one_of("spatial_scale", {"", "0.25", "0.125", "0.0625", "0.3"});
}

void draw_compute_anchors(Draw& draw) {
  draw.outline.oracle_effort = 4;
  draw.outline.inputs = {{draw.size("anchors", Extent::side), 4}};
  draw.outline.may_widen = false;
  set_coordinates(draw, {0});
  draw.set("height", {draw.size("height", Extent::side, most_cells)});
  draw.set("width", {draw.size("width", Extent::side, most_cells)});
  draw_cell_stride(draw);
}

void draw_bbox_transform(Draw& draw) {
  draw.outline.oracle_effort = 4;
  const int64_t boxes = draw.size("boxes");
  draw.outline.inputs = {{boxes, 4},
                         {boxes, 4 * draw.size("classes", Extent::side)},
                         {boxes},
                         {draw.size("images", Extent::batch), 2}};
  draw.outline.may_widen = false;
  set_coordinates(draw, {0, 3});
}

void draw_generate_proposals(Draw& draw) {
  draw.outline.oracle_effort = 2;
  const int64_t images = draw.size("images", Extent::batch);
  const int64_t height = draw.size("height", Extent::side, most_cells);
  const int64_t width = draw.size("width", Extent::side, most_cells);
  const int64_t anchors = draw.size("anchors", Extent::side);
  draw.outline.inputs = {{images, height, width, anchors},
                         {images, height, width, 4 * anchors},
                         {anchors, 4},
                         {images, 2}};
  draw.outline.may_widen = false;
  set_coordinates(draw, {2, 3});
  draw_cell_stride(draw);
  draw_iou(draw);
  draw.set("pre_nms", {draw.one_in("every candidate", 4) ? 0 : draw.size("pre_nms")});
  draw.set("post_nms", {draw.size("post_nms")});
  draw.set_one_of("min_size", {"", "0", "1", "4", "21.5"});
}

void draw_box_nms_limit(Draw& draw) {
  draw.outline.oracle_effort = 1.5;
  const int64_t boxes = draw.size("boxes");
  const int64_t classes = 1 + draw.size("classes", Extent::side);
  draw.outline.inputs = {{boxes, classes}, {boxes, 4 * classes}, {boxes}};
  draw.outline.may_widen = false;
  set_coordinates(draw, {1});
  draw_iou(draw);
  draw.set("max_detections", {draw.one_of("max_detections", {-1, -1, 100, 0, 1, 7, 20, 300})});
  draw.set_one_of("score_threshold", {"", "0.125", "0.3", "0.5", "0.75"});
  draw.set_one_of("sigma", {"", "0.2", "1.5"});
  draw.set_one_of("nms_score_threshold", {"", "0.04", "0.25"});
}

}  // namespace assay
