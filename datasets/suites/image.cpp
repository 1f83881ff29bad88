// resize and roi_align.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

Dataset dtypes() { return floats() + q8(); }

// With the dtype of "rois".
Dataset roi_dtypes() {
  return floats() * axis("rois", {"{dtype}"}) + q8() * axis("rois", {"qasymm16@0.125,0"});
}

Dataset resize_modes() { return axis("mode", {"nearest", "linear"}); }

Dataset coordinate_modes() {
  return axis("coordinates", {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                              "align_corners", "asymmetric", "tf_half_pixel_for_nn"});
}

Dataset nearest_modes() {
  return axis("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
}

// Steps of 2 and 1/2 make exact ties. Scales that the sizes do not repeat tell the two apart.
Dataset targets() {
  return axis("target", {"4x6x{n} sizes=8,3", "5x3x{n} sizes=9,7", "9x11x{n} sizes=4,5",
                         "5x7x{n} scales=1.7,0.6", "4x1x{n} sizes=1,3"});
}

constexpr std::string_view resize =
    "resize {dtype}:{batch}x{target} mode={mode} coordinate_transformation_mode={coordinates} "
    "nearest_mode={rounding} fill=uniform";
constexpr std::string_view roi_align = "roi_align {dtype}:{x} {rois}:{r}x4 s32:{r}";

// Stored baselines know these lines by their output scales, which are not the fitted ones.
constexpr std::string_view resize_to_stated_scale =
    "resize {x} scales=1.7,0.6 mode=linear coordinate_transformation_mode=align_corners "
    "nearest_mode={rounding} out={out} fill=uniform";

void smoke(Suite& suite) {
  suite.add("resize {dtype}:1x4x5x9 sizes=7,8 mode=linear fill=uniform", dtypes());
  suite.add(std::string(roi_align) + " output_height=2 output_width=3 fill=uniform",
            roi_dtypes() * axis("x", {"2x7x9x5"}) * axis("r", {6}));
}

void add_resize(Suite& suite) {
  const Dataset linear = axis("mode", {"linear"}) * axis("rounding", {"round_prefer_floor"});
  const Dataset nearest = axis("mode", {"nearest"});
  const Dataset layouts = zip(axis("batch", {1, 2}), axis("n", {3, 5}));

  suite.add(resize, dtypes() * in_turn(linear * coordinate_modes() * targets(), layouts));
  suite.add(resize, dtypes() * in_turn(nearest * coordinate_modes() * nearest_modes() * targets(),
                                       layouts));
  suite.add(resize_to_stated_scale,
            linear * zip(axis("x", {"qasymm8@0.05,117:1x5x7x3", "qasymm8_signed@0.04,-9:1x5x7x3"}),
                         axis("out", {"qasymm8@0.058,117", "qasymm8_signed@0.043,-12"})));
  // One row of pixels, from a length of 1.6.
  suite.add(
      "resize {dtype}:1x4x7x3 scales=0.4,0.6 mode={mode} "
      "coordinate_transformation_mode={coordinates} fill=uniform",
      dtypes() * resize_modes() * coordinate_modes());
  suite.add("resize {dtype}:1x2x3x{n} sizes=3,5 mode={mode} fill=uniform",
            dtypes() * resize_modes() * (range("n", 1, 33) + axis("n", {64, 67})));
  suite.add("resize {dtype}:{x} mode={mode} fill=uniform",
            dtypes() * resize_modes() *
                axis("x", {"2x5x6x8 scales=2", "1x3x5x2 sizes=3,5", "1x2x131x1 sizes=3,301",
                           "1x259x2x1 sizes=67,3", "1x9x11x48 scales=2", "0x2x3x4 sizes=3,4"}));
  suite.add("resize {dtype}:1x7x9x19 sizes=11,13 mode={mode}", dtypes() * resize_modes());
  suite.add(
      "resize {dtype}:1x5x7x19 sizes=11,13 mode=linear out={dtype} "
      "coordinate_transformation_mode={coordinates} fill=uniform",
      q8() * axis("coordinates", {"half_pixel", "align_corners", "asymmetric"}));
  suite.add("resize f32:1x1x{x} mode={mode} fill=uniform",
            resize_modes() * axis("x", {"33001x1 scales=1,2", "70001x1 sizes=1,257"}));
}

void add_roi_align(Suite& suite) {
  const std::string line(roi_align);
  const Dataset modes = axis("mode", {"avg", "max"});
  suite.add(line +
                " mode={mode} output_height={height} output_width={width} sampling_ratio={ratio} "
                "spatial_scale={scale} coordinate_transformation_mode={coordinates} fill={fill}",
            roi_dtypes() * modes * axis("r", {12}) *
                all_pairs({axis("x", {"1x7x10x3", "3x9x6x2"}),
                           zip(axis("height", {1, 2, 3}), axis("width", {1, 4, 2})),
                           axis("ratio", {0, 1, 2, 3}), axis("scale", {"1", "0.25", "0.3"}),
                           axis("coordinates", {"half_pixel", "output_half_pixel"}),
                           fills({"uniform", "negative"})}));
  suite.add(line + " output_height=2 sampling_ratio=2 fill=uniform",
            roi_dtypes() * axis("r", {3}) * axis("x", {"2x4x5x{n}"}) *
                (range("n", 1, 33) + axis("n", {64, 67})));
  suite.add(line + " mode={mode} output_height=2 output_width=3",
            roi_dtypes() * modes * axis("r", {6}) * axis("x", {"2x5x6x9"}));
  suite.add(line + " {params} fill=uniform",
            roi_dtypes() * zip(zip(axis("x", {"1x4x5x3", "2x4x5x1", "1x9x11x4", "1x45x47x2"}),
                                   axis("r", {0, 261, 3, 2})),
                               axis("params", {"", "",
                                               "output_height=7 output_width=7 sampling_ratio=2 "
                                               "spatial_scale=0.0625",
                                               ""})));
  suite.add(line + " output_width=2 fill=uniform", axis("dtype", {"f16", "bf16"}) *
                                                       axis("rois", {"f32"}) * axis("r", {6}) *
                                                       axis("x", {"2x5x6x9"}));
  // Samples that lie exactly on each edge are inside, and those half a pixel further are not.
  suite.add(
      "roi_align {dtype}:1x3x4x2 {dtype}:4x4=-1,-1,1,1,3,2,5,4,-1.5,0,0.5,2,0,2.5,2,4.5 "
      "s32:4=0,0,0,0 "
      "output_height=2 output_width=2 sampling_ratio=1 mode={mode} fill=positive",
      floats() * modes);
}

void precommit(Suite& suite) {
  add_resize(suite);
  add_roi_align(suite);
}

void nightly(Suite& suite) {
  suite.add(resize_to_stated_scale,
            nearest_modes() *
                zip(axis("x", {"qasymm8@0.05,117:2x5x7x19", "qasymm8_signed@0.04,-9:2x5x7x19"}),
                    axis("out", {"qasymm8@0.055,115", "qasymm8_signed@0.046,-14"})));
  suite.add(resize, dtypes() * resize_modes() * coordinate_modes() * nearest_modes() * targets() *
                        axis("batch", {2}) * axis("n", {19}));
  suite.add("resize {dtype}:1x3x7x{n} sizes=5,{n} mode={mode} fill=uniform",
            dtypes() * resize_modes() * every_residue("n"));
  suite.add(std::string(roi_align) + " mode={mode} output_height=3 output_width=2 fill=uniform",
            roi_dtypes() * axis("mode", {"avg", "max"}) * every_residue("n") * axis("r", {6}) *
                axis("x", {"2x9x11x{n}"}));
}

}  // namespace

Family image_family() { return {"image", smoke, precommit, nightly}; }

}  // namespace assay
