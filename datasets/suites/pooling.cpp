// max_pool2d and avg_pool2d.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

Dataset dtypes() { return floats() + q8(); }

// Under "signed", padding that is read as 0, or a wrong identity or divisor, shows.
Dataset pools() {
  return zip(ops({"max_pool2d", "avg_pool2d"}), axis("signed", {"negative", "positive"}));
}

// The average with either divisor.
Dataset variants() {
  return pools() + ops({"avg_pool2d count_include_pad=true"}) * axis("signed", {"positive"});
}

Dataset common_windows() {
  return axis("params", {"window=2 stride=2", "window=3 stride=2 pad=1", "window=3 pad=1",
                         "window=3 stride=2", "window=3 stride=2 ceil_mode=true"});
}

void smoke(Suite& suite) {
  suite.add("{op} {dtype}:1x7x6x9 window=3,2 stride=2,1 pad=1 fill=uniform", pools() * dtypes());
}

void add_geometry(Suite& suite) {
  const Dataset pairs = all_pairs(
      {axis("window", {"3,3", "2,3", "4,2"}), axis("stride", {"1,1", "2,2", "3,2", "1,4"}),
       axis("dilation", {"1,1", "1,1", "2,3"}), axis("pad", {"0", "1", "0,1,1,0", "1,0,0,1"}),
       axis("ceil", {"false", "true"}), axis("image", {"1x9x8", "2x8x11"}),
       fills({"uniform", "{signed}"})});
  suite.add(
      "{op} {dtype}:{image}x5 window={window} stride={stride} dilation={dilation} pad={pad} "
      "ceil_mode={ceil} fill={fill}",
      variants() * dtypes() * pairs);
  suite.add(
      "{op} {dtype}:{corner} fill={signed}",
      variants() * dtypes() *
          axis("corner", {
                             // Padding wider than the input.
                             "2x2x3x9 window=5,7 pad=4,5,3,6",
                             // ceil_mode drops the last row of windows, and overhangs the padding.
                             "1x5x6x9 window=2,3 stride=2 pad=1 ceil_mode=true",
                             "1x6x8x9 window=3 stride=2 pad=1 ceil_mode=true",
                             "1x5x7x9 window=1 stride=2,3",
                             "1x1x1x9 window=3 pad=1",
                         }));
  suite.add("{op} {dtype}:{x} window=2 fill=uniform",
            pools() * dtypes() * axis("x", {"0x4x5x3", "1x4x5x0"}));
}

void precommit(Suite& suite) {
  add_geometry(suite);
  suite.add("{op} {dtype}:1x3x5x{n} window=2,3 stride=1,2 pad=1 fill=uniform",
            pools() * dtypes() * every_residue("n"));
  suite.add("{op} {dtype}:1x4x5x{n} {params} fill={signed}",
            pools() * dtypes() * in_turn(vector_tails("n"), common_windows()));
  suite.add(
      "{op} {dtype}:1x3x1{n}x{channels} {params} fill={signed}",
      pools() * dtypes() * in_turn(range("n", 0, 9) * axis("channels", {1, 5}), common_windows()));
  // NaNs fall on every tap of a window, and in every lane.
  suite.add("{op} {dtype}:2x8x9x{n} {params} fill=special",
            pools() * floats() * axis("n", {3, 16, 37}) * common_windows());
  suite.add("{op} {dtype}:2x9x12x16 {params} fill=uniform", pools() * dtypes() * common_windows());
  suite.add("{op} {dtype}:1x9x11x19 window=3 stride=2 pad=1", pools() * dtypes());
  // Global pooling, and windows past what a 16-bit sum or one pass of 9 or 25 taps holds.
  suite.add(
      "{op} {dtype}:{large} fill={fill}",
      pools() * dtypes() * fills({"uniform", "{signed}"}) *
          axis("large", {"2x7x9x35 window=7,9", "1x13x9x9 window=6,5 stride=3,2",
                         "1x45x47x5 window=45,47", "1x2x3x1031 window=2", "1x3x261x2 window=2"}));
  // From 2^20 narrow elements on, a GPU takes wider vectors.
  suite.add("{op} f16:1x128x128x64 {params} fill=uniform",
            pools() * axis("params", {"window=2 stride=2", "window=128"}));
  suite.add("avg_pool2d {dtype}:{large} fill=maximum",
            axis("dtype", {"f16", "qasymm8@0.5,0", "qasymm8_signed@0.5,-128"}) *
                axis("large", {"1x17x19x17 window=17,19", "1x259x257x2 window=259,257"}));
  // Most libraries keep the input's quantization.
  suite.add("avg_pool2d {dtype}:2x9x12x19 {params} out={dtype} fill=uniform",
            q8() * (common_windows() +
                    axis("params", {"window=9,12", "window=3 pad=1 count_include_pad=true"})));
  suite.add("{op} {q}@0.05,100:1x7x6x19 window=2 out={q}@0.013,60 fill=uniform",
            pools() * axis("q", {"qasymm8", "qasymm8_signed"}));
  suite.add("max_pool2d {dtype}:1x2x2x1=-inf,-inf,-inf,-inf window=2 pad=1", floats());
  suite.add("{op} {dtype}:{x} fill=uniform",
            pools() * dtypes() * axis("x", {"1x1x66001x1 window=1,2", "1x66001x1x1 window=2,1"}));
}

void nightly(Suite& suite) {
  suite.add(
      "{op} {dtype}:{x} {params} fill={signed}",
      in_turn(variants() * dtypes() * every_residue("n") * axis("x", {"1x5x7x{n}", "1x4x1{n}x3"}),
              common_windows()));
  suite.add("{op} {dtype}:2x29x31x67 {params}", variants() * dtypes() * common_windows());
  suite.add("max_pool2d qasymm8@0.05,117:1x4099x4099x128 window=3 stride=512 fill=uniform");
}

}  // namespace

Family pooling_family() { return {"pooling", smoke, precommit, nightly}; }

}  // namespace assay
