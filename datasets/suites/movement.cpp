// Every dtype meets each op's corners. The larger products cover one dtype of each width.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

Dataset cases(const std::vector<std::string>& patterns) { return axis("case", patterns); }

Dataset one_of_each_op() {
  return cases({"gather {dtype}:5x19 s32:23 axis=0",
                "strided_slice {dtype}:5x37 begin=4,1 end=0,35 strides=-1,2",
                "transpose {dtype}:3x9x17 perm=0,2,1", "concat {dtype}:3x19 {dtype}:3x6 axis=1",
                "pad {dtype}:3x19 before=1,2 after=2,3 value=1", "tile {dtype}:3x7 repeats=2,3",
                "depth_to_space {dtype}:2x3x5x12 block=2", "space_to_depth {dtype}:2x4x6x5 block=2",
                "select bool:3x37 {dtype}:3x37 {dtype}:3x37"});
}

Dataset index_dtypes() { return axis("index", {"s32", "s64", "u32"}); }
Dataset pad_modes() { return axis("mode", {"constant", "reflect", "edge", "wrap"}); }
Dataset block_modes() { return axis("mode", {"dcr", "crd"}); }

void add_corners(Suite& suite, const Dataset& dataset) {
  suite.add("{case} fill=uniform", dataset * every_dtype());
}
void add_product(Suite& suite, const Dataset& dataset) {
  suite.add("{case} fill=uniform", dataset * every_width());
}

void add_tails(Suite& suite, const Dataset& widths, const Dataset& lengths) {
  suite.add(
      "{case} fill=uniform",
      cases({"gather {dtype}:5x{n} s32:3", "gather {dtype}:2x41 s32:{n} axis=1",
             "strided_slice {dtype}:2x{n} begin=1 end=2",
             "strided_slice {dtype}:2x{n} strides=1,{step}", "transpose {dtype}:{n}x11",
             "transpose {dtype}:19x{n}", "concat {dtype}:2x{n} {dtype}:2x{n} axis=1",
             "pad {dtype}:2x{n} before=1,2 after=0,{n} value=1", "tile {dtype}:2x{n} repeats=2,2",
             "select bool:{n} {dtype}:{n} {dtype}:{n}", "space_to_depth {dtype}:1x2x4x{n} block=2",
             "depth_to_space {dtype}:1x2x3x{deep} block=2"}) *
          in_turn(
              widths * derive(lengths, "deep",
                              [](const Row& row) { return std::to_string(4 * row.integer("n")); }),
              axis("step", {2, -1, 3})));
}

void add_gathers(Suite& suite) {
  // No axis has the length of the rank, which a kernel may take for the axis's.
  suite.add("gather {dtype}:5x2x7 {index}:{indices} axis={axis} fill=extremes",
            every_dtype() * all_pairs({index_dtypes(), range("axis", -1, 2),
                                       axis("indices", {"scalar", "1", "45", "5x9", "2x3x7"})}));
  suite.add("gather {dtype}:{x} {index}:45 axis={axis} fill=sweep",
            every_dtype() * index_dtypes() *
                zip(axis("x", {"9", "9x33", "3x9"}), axis("axis", {0, 0, 1})));
  add_corners(suite, cases({"gather {dtype}:70001 s32:67", "gather {dtype}:70001x2 s64:67",
                            "gather {dtype}:2x70001 u32:67 axis=1", "gather {dtype}:7 s32:70001",
                            "gather {dtype}:3x1x5 s32:9 axis=1", "gather {dtype}:0x5 s32:3"}));
  add_corners(
      suite,
      cases({"gather {dtype}:3x70001 s32:2=2,-3", "gather {dtype}:70001x3 s32:2=2,-3 axis=1",
             "gather {dtype}:5x4099 s32:7", "gather {dtype}:3x4 s32:0", "gather {dtype}:3x0 s32:2",
             "gather {dtype}:5 s32:scalar=-2", "gather {dtype}:2x1x3x2x5x1x2x3 s32:9 axis=4",
             "gather {dtype}:5 s32:2x1x3x2x1x2x2x3"}));
}

void add_slices(Suite& suite) {
  const std::vector<int64_t> places{-12, -10, -9, -4, -1, 0, 1, 4, 8, 9, 12};
  const Dataset ranges = all_pairs(
      {axis("begin", places), axis("end", places), axis("step", {1, -1, 2, -2, 3, -4, 20}),
       axis("masks", {"", "", "", "begin_mask={bit}", "end_mask={bit}"}),
       zip(cases({"strided_slice {dtype}:3x9 begin=0,{begin} end=3,{end} "
                  "strides=1,{step} {masks}",
                  "strided_slice {dtype}:9x5 begin={begin} end={end} "
                  "strides={step} {masks}"}),
           axis("bit", {2, 1}))});
  add_product(suite, ranges);
  add_product(suite,
              cases({"strided_slice {dtype}:4x5x7 {slice} begin_mask={begins} end_mask={ends} "
                     "shrink_axis_mask={shrunk}"}) *
                  all_pairs({axis("slice", {"begin=1,-3,2 end=3,4,-1 strides=1,1,2",
                                            "begin=-1,3,5 end=1,0,1 strides=-1,-2,-1"}),
                             range("begins", 0, 7), range("ends", 0, 7),
                             axis("shrunk", {0, 0, 1, 2, 3, 4, 5, 6, 7})}));
  add_corners(suite, cases({"strided_slice {dtype}:9 begin=4 end=4",
                            "strided_slice {dtype}:3x9 begin=0,4 end=3,4 strides=1,-2",
                            "strided_slice {dtype}:3x9 begin=0,5 end=3,4 strides=1,3",
                            "strided_slice {dtype}:3x71 begin=1,3 end=3,70",
                            "strided_slice {dtype}:3x71 begin=1,3 end=3,70 strides=1,4",
                            "strided_slice {dtype}:3x71 begin=2,69 end=0,2 strides=-1,-2",
                            "strided_slice {dtype}:70001 begin=65530 end=65600",
                            "strided_slice {dtype}:70001x2 begin=-1 end=0 strides=-997"}));
  add_corners(suite,
              cases({"strided_slice {dtype}:70001 strides=-1",
                     "strided_slice {dtype}:70001x2 begin=1 end=-1",
                     "strided_slice {dtype}:140001 strides=66000", "strided_slice {dtype}:scalar",
                     "strided_slice {dtype}:0x3 strides=-1",
                     "strided_slice {dtype}:9 begin=-9223372036854775808 end=9223372036854775807",
                     "strided_slice {dtype}:9 begin=4294967298 end=-4294967290 strides=-1",
                     "strided_slice {dtype}:9x2 begin=3 end=9 strides=4294967297",
                     "strided_slice {dtype}:3x2x3x2x3x2x3x4 strides=2,-1,1,1,-2,1,2,-1"}));
}

void add_slice_masks(Suite& suite) {
  add_corners(
      suite,
      cases({"strided_slice {dtype}:5x7 {slice} {masks}"}) *
          axis("slice", {"begin=1,-5 end=-1,6 strides=1,2", "begin=3,-2 end=1,2 strides=-1,-2"}) *
          axis("masks", {"", "begin_mask=1", "begin_mask=2", "end_mask=1", "end_mask=2",
                         "begin_mask=3 end_mask=3", "shrink_axis_mask=1", "shrink_axis_mask=2",
                         "shrink_axis_mask=3"}));
}

void add_transposes(Suite& suite) {
  const Dataset orders =
      filter(range("i", 0, 3) * range("j", 0, 3) * range("k", 0, 3), [](const Row& row) {
        return row["i"] != row["j"] && row["i"] != row["k"] && row["j"] != row["k"];
      });
  add_product(suite, cases({"transpose {dtype}:2x5x3x9 perm={i},{j},{k},{l}"}) *
                         derive(orders, "l", [](const Row& row) {
                           return std::to_string(6 - row.integer("i") - row.integer("j") -
                                                 row.integer("k"));
                         }));
  add_corners(suite,
              cases({"transpose {dtype}:{x}"}) *
                  axis("x", {"8x8", "32x64", "33x65", "131x67", "1x19", "18x17x35 perm=2,0,1",
                             "18x17x35 perm=1,2,0", "18x17x35 perm=1,0,2", "18x3x35",
                             "3x1x5x1 perm=3,2,0,1", "3x37x33 perm=0,2,1"}));
  add_corners(suite, cases({"transpose {dtype}:{x}"}) *
                         axis("x", {"scalar", "7", "70001x2", "2x70001", "66001x2x2 perm=0,2,1",
                                    "3x0x2", "2x3x2x3x2 perm=3,0,4,2,1", "2x3x2x2x3x2x2x3",
                                    "2x3x2x2x3x2x2x3 perm=5,0,1,6,3,2,7,4", "5x9 perm=0,1"}));
}

void add_concats(Suite& suite) {
  add_corners(suite, cases({"concat {dtype}:2x3x5 {dtype}:1x3x5 {dtype}:4x3x5 axis=0",
                            "concat {dtype}:2x3x5 {dtype}:2x1x5 {dtype}:2x4x5 axis=-2",
                            "concat {dtype}:2x3x1 {dtype}:2x3x17 {dtype}:2x3x4 axis=-1",
                            "concat {dtype}:3x0 {dtype}:3x5 {dtype}:3x0 {dtype}:3x2 axis=1",
                            "concat {dtype}:19x1 {dtype}:19x1 axis=1", "concat {dtype}:3x7",
                            "concat {dtype}:2x1 {dtype}:2x2 {dtype}:2x3 {dtype}:2x4 {dtype}:2x5 "
                            "{dtype}:2x6 {dtype}:2x7 {dtype}:2x8 {dtype}:2x9 axis=1"}));
  add_corners(suite,
              cases({"concat {dtype}:0x3 {dtype}:0x2 axis=1", "concat {dtype}:70001 {dtype}:5",
                     "concat {dtype}:66001x1 {dtype}:66001x2 axis=1",
                     "concat {dtype}:2x4099 {dtype}:2x1025 axis=1",
                     "concat {dtype}:2x1x2x3x2x1x2x3 {dtype}:2x1x2x1x2x1x2x3 axis=3"}));
}

// The inputs differ in scale, in zero point alone, or from an output that saturates.
void add_requantizations(Suite& suite) {
  const Dataset quantizations =
      axis("q", {"qasymm8", "qasymm8_signed", "qasymm16"}) *
          zip(zip(axis("first", {"{q}@0.05,17", "{q}@0.5,100", "{q}@0.05,17"}),
                  axis("second", {"{q}@0.03,101", "{q}@0.5,3", "{q}@0.05,17"})),
              axis("out", {"", "out={q}@1,50", "out={q}@0.021,90"})) +
      axis("q", {"qsymm8", "qsymm16"}) * axis("first", {"{q}@0.05"}) *
          axis("second", {"{q}@0.03"}) * axis("out", {"", "out={q}@0.04"});
  suite.add("{case} {out} fill=uniform",
            quantizations * cases({"concat {first}:3x259 {second}:3x261 {first}:3x3 axis=1",
                                   "select bool:1031 {first}:1031 {second}:1031",
                                   "select bool:19x1 {first}:7 {second}:19x7"}));
}

void add_pads(Suite& suite) {
  // Amounts that crop, that reach the axis's length of 4 or 5, and that pass it several times.
  add_product(suite,
              cases({"pad {dtype}:4x5 before={top},{left} after={bottom},{right} mode={mode} "
                     "value=-2"}) *
                  pad_modes() *
                  all_pairs({axis("top", {0, -1, 3, 9}), axis("bottom", {0, -2, 1, 4}),
                             axis("left", {0, -2, 1, 5, 21}), axis("right", {0, -1, 2, 4, 13})}));
  add_corners(suite,
              pad_modes() * cases({"pad {dtype}:2x3x4x19 before=0,1,2,0 after=0,2,1,0 mode={mode}",
                                   "pad {dtype}:2x37 before=1,18 after=0,35 mode={mode}",
                                   "pad {dtype}:4x5 before=-1,11 after=9,-2 mode={mode} value=1",
                                   "pad {dtype}:1x1 before=2,3 after=1,2 mode={mode}"}));
  add_corners(suite,
              pad_modes() *
                  cases({"pad {dtype}:70001 before=3 after=5 mode={mode}",
                         "pad {dtype}:2x1x2x2x1x2x2x3 before=1,0,0,1,0,0,0,2 after=0,1,0,0,0,1,0,1 "
                         "mode={mode}"}));
  add_corners(suite, cases({"pad {dtype}:0x3 before=2 after=1 value=1", "pad {dtype}:scalar",
                            "pad {dtype}:4x3 before=-4,0 after=2,1 value=1", "pad {dtype}:3x5",
                            "pad {dtype}:4x3 before=-2,0 after=-2,0",
                            "pad {dtype}:3 before=66001 value=1"}));
  suite.add("pad {dtype}:2x5 before=1 after=0,19 fill=uniform", every_dtype());
  suite.add("pad {dtype}:2x5 before=1 after=0,19 value={value} fill=uniform",
            (floats() + q8()) * axis("value", {"0.337", "-1e30", "inf"}));
  suite.add("pad {x} before=1 after=18 fill=uniform",
            axis("x", {"s32:5 value=2147483647", "s32:5 value=-16777217", "u32:5 value=4294967295",
                       "s64:5 value=-9007199254740991", "s8:5 value=-128", "u16:5 value=65535"}));
}

void add_tiles_and_blocks(Suite& suite) {
  add_product(suite, cases({"tile {dtype}:2x{rows}x{columns} repeats={i},{j},{k}"}) *
                         all_pairs({axis("rows", {1, 3}), axis("columns", {1, 5, 16}),
                                    range("i", 1, 2), range("j", 1, 3), axis("k", {1, 2, 3, 19})}));
  add_corners(suite, cases({"tile {dtype}:scalar repeats=1", "tile {dtype}:2x3 repeats=0,2",
                            "tile {dtype}:0x3 repeats=2", "tile {dtype}:1 repeats=70001",
                            "tile {dtype}:66001 repeats=2",
                            "tile {dtype}:2x1x2x1x2x1x2x3 repeats=1,2,2,1,1,3,1,2"}));
  add_corners(suite, block_modes() * range("block", 1, 3) *
                         cases({"depth_to_space {dtype}:2x3x5x36 block={block} mode={mode}",
                                "space_to_depth {dtype}:2x6x12x5 block={block} mode={mode}"}));
  add_corners(suite,
              block_modes() * cases({"depth_to_space {dtype}:1x3x19x4 block=2 mode={mode}",
                                     "space_to_depth {dtype}:1x4x38x1 block=2 mode={mode}",
                                     "depth_to_space {dtype}:1x2x1x272 block=4 mode={mode}",
                                     "space_to_depth {dtype}:1x4x8x17 block=4 mode={mode}",
                                     "depth_to_space {dtype}:1x1x33001x4 block=2 mode={mode}",
                                     "space_to_depth {dtype}:1x2x66002x1 block=2 mode={mode}",
                                     "depth_to_space {dtype}:0x2x3x4 block=2 mode={mode}",
                                     "space_to_depth {dtype}:1x2x0x3 block=2 mode={mode}"}));
}

void add_selects(Suite& suite) {
  const Dataset select = cases({"select bool:{a} {dtype}:{b} {dtype}:{c}"});
  add_product(suite, select * broadcast_masks({7, 19}, 3));
  add_corners(suite, select * broadcast_masks({37}, 3));
  add_corners(
      suite,
      cases({"select bool:scalar {dtype}:scalar {dtype}:scalar",
             "select bool:0x3 {dtype}:3 {dtype}:1", "select bool:5 {dtype}:3x1 {dtype}:2x1x1",
             "select bool:2x3x5 {dtype}:3x5 {dtype}:scalar",
             "select bool:70001 {dtype}:70001 {dtype}:70001",
             "select bool:5x5 {dtype}:5 {dtype}:5x1",
             "select bool:2x1x2x1x2x1x2x3 {dtype}:2x2x1x1x2x2x1 {dtype}:3x1x2x1x3"}));
}

void smoke(Suite& suite) { suite.add("{case} fill=uniform", one_of_each_op() * every_dtype()); }

void precommit(Suite& suite) {
  suite.add("{case} fill=sweep", one_of_each_op() * every_dtype());
  suite.add("{case} fill=special", one_of_each_op() * floats());
  add_tails(suite, axis("dtype", {"f32", "qasymm8@0.05,117"}), every_residue("n"));
  add_tails(suite, axis("dtype", {"f16", "s64"}), tail_lengths(32));
  add_tails(suite, every_dtype(), axis("n", {1, 3, 6, 8, 13, 16, 25, 63, 130}));
  add_gathers(suite);
  add_slices(suite);
  add_slice_masks(suite);
  add_transposes(suite);
  // Rows of whole vectors.
  add_product(
      suite,
      cases({"transpose {dtype}:2x9x5x32 perm=0,2,1,3",
             "strided_slice {dtype}:67x96 begin=1,32 end=67,80",
             "concat {dtype}:9x16 {dtype}:9x48 {dtype}:9x0 {dtype}:9x32 {dtype}:9x16 axis=1"}));
  add_concats(suite);
  add_requantizations(suite);
  add_pads(suite);
  add_tiles_and_blocks(suite);
  add_selects(suite);
}

void nightly(Suite& suite) {
  add_tails(suite, every_width(), every_residue("n") + axis("n", {255, 513, 1025, 4099}));
  suite.add("{case}", one_of_each_op() * every_dtype());
  // Offsets past 2^31.
  suite.add("gather u8:32771x65537 s32:4=32770,0,-2,32768 fill=uniform");
  suite.add("strided_slice u8:32771x65537 begin=32765,1 end=32771,65537 strides=1,97 fill=uniform");
  suite.add("tile u8:3x65537 repeats=10924,1 fill=uniform");
  suite.add("pad u8:3x65537 before=32768,0 value=7 fill=uniform");
  suite.add("select bool:32771x1 u8:65537 u8:65537 fill=uniform");
  suite.add("transpose u8:3x10924x65537 perm=1,0,2 fill=uniform");
}

}  // namespace

Family movement_family() { return {"movement", smoke, precommit, nightly}; }

}  // namespace assay
