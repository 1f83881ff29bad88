// conv2d, conv2d_transpose and depthwise_conv2d.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"
#include "datasets/suites/layers.h"

namespace assay {
namespace {

// A row gives the "image" (NxHxW), its "channels", the "taps" (HxW), and the "filters" or, for
// depthwise, nothing more.
const char* const forward =
    "conv2d {dtype}:{image}x{channels} {weights}:{filters}x{taps}x{channels} {bias}:{filters}";
const char* const transposed =
    "conv2d_transpose {dtype}:{image}x{channels} {weights}:{filters}x{taps}x{channels} "
    "{bias}:{filters}";
const char* const depthwise =
    "depthwise_conv2d {dtype}:{image}x{channels} {weights}:1x{taps}x{channels} {bias}:{channels}";

Dataset all_three() { return axis("layer", {forward, transposed, depthwise}); }
Dataset every_kind() { return layer_dtypes() + symmetric_weights(); }

// Each listed dtype, and per-channel weights.
Dataset main_kinds() {
  return filter(every_kind(), [](const Row& row) { return row["weights"] != "qsymm8@0.004"; });
}

Dataset shape(const std::string& image, const std::string& channels, const std::string& filters) {
  return axis("image", {image}) * axis("channels", {channels}) * axis("filters", {filters});
}

Dataset window(const std::string& taps, const std::string& params) {
  return axis("taps", {taps}) * axis("params", {params});
}

// The windows that libraries have fast paths for.
Dataset common_windows() {
  return window("1x1", "") + window("3x3", "pad=1") + window("3x3", "stride=2 pad=1") +
         window("3x3", "") + window("3x3", "stride=2 pad=0,0,1,1") + window("1x1", "stride=2") +
         window("5x5", "pad=2") + window("5x5", "stride=2 pad=2") + window("2x2", "stride=2") +
         window("3x3", "dilation=2 pad=2") + window("1x7", "pad=0,3,0,3");
}

constexpr std::string_view line = "{layer} {params} fill={fill}";
constexpr std::string_view uniform_line = "{layer} {params} fill=uniform";

void smoke(Suite& suite) {
  suite.add(uniform_line, all_three() * layer_dtypes() * shape("1x6x5", "5", "7") *
                              window("3x3", "stride=2,1 pad=1"));
}

void add_parameter_pairs(Suite& suite) {
  const auto pairs = [](const Dataset& channels, const Dataset& pads, const Dataset& images) {
    return all_pairs({axis("taps", {"1x1", "3x3", "2x3", "4x1"}),
                      axis("stride", {"1,1", "2,2", "2,1", "1,3"}),
                      axis("dilation", {"1,1", "2,2", "1,2", "3,1"}), pads, channels, images,
                      clamps(), axis("with", {"", "{bias}:{out}"})});
  };
  const Dataset pads = axis("pad", {"0", "1", "0,1,2,0", "2,0,1,3"});
  const Dataset images = axis("image", {"1x10x7", "2x11x6"});
  // Channels in, for each group, and out. The last has a group for each channel.
  const Dataset groups = zip(zip(axis("in", {3, 5, 6, 3}), axis("depth", {3, 5, 3, 1})),
                             zip(axis("out", {5, 2, 10, 6}), axis("groups", {1, 1, 2, 3})));
  const std::string params = " {with} stride={stride} dilation={dilation} pad={pad} clamp={clamp}";
  const std::string grouped =
      " {dtype}:{image}x{in} {weights}:{out}x{taps}x{depth} groups={groups}";
  suite.add("conv2d" + grouped + params + " fill=uniform",
            main_kinds() * pairs(groups, pads, images));
  suite.add("conv2d_transpose" + grouped + params + " output_pad={extra} fill=uniform",
            in_turn(main_kinds() * pairs(groups, pads, axis("image", {"1x5x4", "2x4x5"})),
                    axis("extra", {"0,0", "1,0", "0,0", "0,2", "1,1"})));
  const Dataset multipliers = zip(axis("in", {5, 19, 3, 9}), axis("out", {5, 19, 9, 18}));
  suite.add(
      "depthwise_conv2d {dtype}:{image}x{in} {weights}:1x{taps}x{out}" + params + " fill=uniform",
      main_kinds() * pairs(multipliers, pads, images));
}

void add_tails(Suite& suite) {
  const Dataset sweeps = shape("1x3x4", "{n}", "9") + shape("1x3x4", "3", "{n}");
  const Dataset short_lengths = range("n", 1, 17) + axis("n", {31, 33, 65});
  const Dataset strides = window("3x3", "pad=1") + window("3x3", "stride=2 pad=1");
  suite.add(uniform_line, axis("layer", {forward}) * main_kinds() * sweeps *
                              (every_residue("n") * window("2x3", "pad=0,1,0,0") +
                               short_lengths * (window("3x3", "pad=1") + window("1x1", ""))));
  suite.add(uniform_line, axis("layer", {transposed}) * main_kinds() * sweeps *
                              (range("n", 1, 33) + axis("n", {65})) *
                              window("2x3", "stride=2 pad=1"));
  suite.add(uniform_line,
            axis("layer", {depthwise}) * main_kinds() * shape("1x4x5", "{n}", "") *
                (every_residue("n") * window("3x3", "pad=1") +
                 short_lengths * (window("3x3", "stride=2 pad=1") + window("2x3", ""))));
  // Tiles along the width, which may span rows.
  suite.add(uniform_line, all_three() * layer_dtypes() * (range("n", 1, 9) + axis("n", {17, 34})) *
                              shape("1x3x{n}", "5", "9") * strides);
}

void add_fast_paths(Suite& suite) {
  // Winograd kernels want many channels, in whole vectors.
  suite.add("conv2d f32:2x9x6x16 f32:20x3x3x16 f32:20 pad={pad}", axis("pad", {"0", "1"}));
  // Large enough for a GPU to build a program for each.
  suite.add("{layer} fill=special",
            axis("layer", {"conv2d f32:1x12x12x32 f32:36x3x3x32 f32:36 pad=1",
                           "conv2d f32:2x32x32x3 f32:48x4x4x3 stride=4",
                           "conv2d f32:1x17x19x32 f32:32x3x3x4 f32:32 pad=1 groups=8",
                           "conv2d_transpose f32:1x8x8x32 f32:32x4x4x32 f32:32 stride=2 pad=1"}));
  suite.add(uniform_line, axis("layer", {depthwise}) * layer_dtypes() * shape("1x29x14", "64", "") *
                              (window("7x7", "pad=3") + window("7x7", "stride=2 pad=3")));
  suite.add(uniform_line, all_three() * main_kinds() * common_windows() * shape("1x7x8", "8", "8"));
  // A squeeze of one pixel or a few, and groups whose channels fill one register.
  suite.add(uniform_line, axis("layer", {forward}) * main_kinds() * window("1x1", "") *
                              (shape("1x1x1", "24", "40") + shape("3x1x1", "16", "8")));
  suite.add(
      "conv2d {dtype}:1x6x7x{in} {weights}:6x3x3x{depth} groups=2 stride=1,2 pad=1 fill=uniform",
      main_kinds() * zip(axis("in", {8, 16, 32}), axis("depth", {4, 8, 16})));
  suite.add(uniform_line, axis("layer", {forward}) * main_kinds() *
                              (shape("2x9x6", "16", "17") * window("3x3", "pad=1") +
                               shape("2x9x15", "33", "35") * window("1x1", "") +
                               shape("1x4x3", "5", "9") * window("1x1", "pad=1,0,0,2") +
                               shape("1x15x12", "3", "9") * window("7x7", "stride=2 pad=3") +
                               shape("2x8x12", "3", "9") * window("4x4", "stride=4") +
                               shape("2x3x5", "7", "9") * window("3x5", "")));
  suite.add(uniform_line, axis("layer", {transposed}) * main_kinds() * shape("2x3x5", "9", "17") *
                              (window("4x4", "stride=2 pad=1") + window("2x1", "stride=3,2") +
                               window("3x3", "stride=2 pad=1 output_pad=1")));
  suite.add(uniform_line, axis("layer", {depthwise}) * main_kinds() *
                              (shape("2x13x11", "32", "") * window("3x3", "pad=1") +
                               shape("1x9x8", "19", "") * window("7x7", "pad=3")));
  // Lines of several tiles of pixels, with padding at both ends.
  suite.add(uniform_line,
            axis("layer", {depthwise}) * main_kinds() * shape("1x3x{n}", "17", "") *
                axis("n", {14, 54}) *
                (window("3x3", "pad=1") + window("3x3", "stride=2 pad=1") + window("5x5", "pad=2") +
                 window("5x5", "stride=2 pad=2") + window("4x7", "pad=3") +
                 window("3x3", "dilation=2 pad=2") + window("2x4", "pad=1")));
  suite.add(
      "depthwise_conv2d {dtype}:1x5x4x{in} {weights}:1x3x3x{out} {bias}:{out} pad=1 fill=uniform",
      main_kinds() * zip(axis("in", {1, 4, 17}), axis("out", {19, 16, 34})));
}

// Padding wider than the input, windows larger than it, and nothing at all.
void add_corners(Suite& suite) {
  suite.add(uniform_line, axis("layer", {forward, depthwise}) * main_kinds() *
                              (shape("2x2x3", "5", "6") *
                                   (window("3x2", "pad=4,3,5,6") + window("5x7", "pad=2,3,2,3") +
                                    window("3x3", "dilation=4,5 pad=4,5,4,5")) +
                               shape("1x1x1", "5", "6") * window("3x3", "pad=1") +
                               shape("1x9x11", "5", "6") * window("2x2", "stride=4,5")));
  suite.add(uniform_line, axis("layer", {transposed}) * main_kinds() *
                              (shape("1x1x1", "5", "6") * window("3x4", "stride=2") +
                               shape("1x5x6", "5", "6") * window("2x3", "stride=2 pad=3,4,2,3")));
  suite.add(uniform_line, all_three() * layer_dtypes() * window("3x3", "pad=1") *
                              (shape("0x4x5", "3", "2") + shape("1x4x5", "0", "2")));
}

// Sizes just past a cache block, and past 2^16.
void add_blocks(Suite& suite) {
  const Dataset dense = axis("layer", {forward, transposed});
  suite.add(line, dense * main_kinds() *
                      (shape("1x2x3", "259", "5") * window("3x3", "pad=1") * fills({"exact"}) +
                       shape("1x2x3", "1031", "3") * window("1x2", "") * fills({"positive"}) +
                       shape("1x2x3", "3", "261") * window("2x2", "") * fills({"uniform"}) +
                       shape("1x23x25", "2", "3") * window("3x3", "pad=1") * fills({"uniform"})));
  suite.add(line, axis("layer", {depthwise}) * main_kinds() *
                      (shape("1x2x3", "1031", "") * window("3x3", "pad=1") * fills({"uniform"}) +
                       shape("1x19x67", "3", "") * window("3x3", "pad=1") * fills({"uniform"}) +
                       shape("1x18x20", "9", "") * window("17x19", "") * fills({"positive"})));
  suite.add("{layer} fill=exact",
            all_three() * layer_dtypes() * axis("taps", {"1x2"}) * shape("1x1x66001", "1", "1"));
}

void add_values(Suite& suite) {
  const Dataset usual = shape("1x6x7", "9", "10") * window("3x3", "pad=1");
  suite.add("{layer} {params}", all_three() * layer_dtypes() * usual);
  suite.add(uniform_line, all_three() * symmetric_weights() * usual);
  suite.add("{layer} {params} clamp=0,6 fill={fill}",
            all_three() * layer_dtypes() * usual * fills({"special"}));
  suite.add(line, all_three() * lopsided_weights() * usual * fills({"extremes", "maximum"}));
  suite.add("{layer} {params} out={out} fill={fill}", all_three() * requantizations() * usual);
}

void precommit(Suite& suite) {
  add_parameter_pairs(suite);
  add_tails(suite);
  add_fast_paths(suite);
  add_corners(suite);
  add_blocks(suite);
  add_values(suite);
}

void nightly(Suite& suite) {
  suite.add(uniform_line, in_turn(all_three() * every_kind() * every_residue("n") *
                                      (shape("1x7x9", "{n}", "9") + shape("1x7x9", "5", "{n}")),
                                  common_windows()));
  suite.add(line, all_three() * every_kind() * common_windows() * shape("2x15x13", "35", "33") *
                      fills({"uniform", "exact"}));
  suite.add(
      "conv2d qasymm8@0.02,117:1x4099x4099x128 qasymm8@0.004,139:4x1x1x128 stride=683 "
      "out=qasymm8@0.092,149 fill=uniform");
}

}  // namespace

Family convolution_family() { return {"convolution", smoke, precommit, nightly}; }

}  // namespace assay
