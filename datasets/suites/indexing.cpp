// The gathers and scatters that take coordinates, and the writes into a cache.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/scans.h"

namespace assay {
namespace {

// Those that can be reduced.
Dataset dtypes() { return floats() + axis("dtype", {"s32", "s64"}); }
Dataset index_types() { return axis("index", {"s32", "s64"}); }
Dataset reductions() { return axis("reduction", {"none", "add", "mul", "min", "max"}); }

// The second has negative indices, and some out of range.
Dataset index_fills() { return fills({"uniform", "sweep"}); }

void smoke(Suite& suite) {
  for (const char* line :
       {"gather_elements {dtype}:5x7 s32:4x19 axis=1 fill=uniform",
        "gather_nd {dtype}:4x5x19 s32:3x2 fill=uniform",
        "scatter_elements {dtype}:5x23 s32:4x19 {dtype}:4x19 axis=1 fill=uniform",
        "scatter_nd {dtype}:4x5x19 s32:3x2 {dtype}:3x19 fill=uniform"}) {
    suite.add(line, every_dtype());
  }
  suite.add("scatter_rows {dtype}:7x19 {dtype}:3x19 s64:3 fill=uniform", floats());
  suite.add("cache_update {dtype}:2x3x9x5 {dtype}:2x3x4x5 s32:2 fill=uniform", floats());
}

void add_gathers(Suite& suite) {
  const Dataset elements = axis("shapes", {"{dtype}:37 {index}:67", "{dtype}:5x4x3 {index}:7x3x2",
                                           "{dtype}:3x5x9 {index}:2x6x9 axis=1"});
  suite.add("gather_elements {shapes} fill=sweep",
            every_dtype() * in_turn(elements, index_types()));
  const Dataset tuples =
      axis("shapes", {"{dtype}:9x37 {index}:2x11x1", "{dtype}:3x4x5 {index}:35x3",
                      "{dtype}:2x3x4x5x3 {index}:2x3x7x2 batch_dims=2"});
  suite.add("gather_nd {shapes} fill=sweep", every_dtype() * in_turn(tuples, index_types()));
  for (const char* line : {
           "gather_elements f32:2x66001 s64:2x301 axis=1",
           "gather_elements f32:0x3 s32:2x3",
           "gather_elements f32:3x3 s32:0x3 fill=uniform",
           "gather_nd f16:66001x3 s64:301x1",
           "gather_nd f32:3x1031 s32:1 fill=uniform",
           "gather_nd f32:0x3 s32:2x1 fill=uniform",
           "gather_nd f32:3x0 s32:2x1 fill=uniform",
       }) {
    suite.add(line);
  }
}

void add_scatters(Suite& suite) {
  const Dataset kinds =
      in_turn(dtypes() * reductions() + axis("dtype", {"bool", "u8", "s16", "qasymm8@0.05,117"}) *
                                            axis("reduction", {"none"}),
              index_types());
  suite.add(
      "scatter_elements {dtype}:4x29x7 {index}:3x21x5 {dtype}:3x21x5 axis=1 "
      "reduction={reduction} fill={fill}",
      kinds * index_fills());
  suite.add(
      "scatter_nd {dtype}:5x4x{n} {index}:2x7x2 {dtype}:2x7x{n} reduction={reduction} "
      "fill={fill}",
      in_turn(kinds * index_fills(), axis("n", {19, 1, 37})));
  // Many updates meet in each element, and one that is lost shows among small integers.
  for (const char* line : {"scatter_elements {dtype}:23 s32:1031 {dtype}:1031 reduction=add",
                           "scatter_nd {dtype}:7x5 s64:301x1 {dtype}:301x5 reduction=add"}) {
    suite.add(std::string(line) + " fill=exact", dtypes());
  }
  for (const char* line :
       {"scatter_elements f32:9x7 s32:9x7 f32:9x7", "scatter_nd f32:9x7 s32:8x1 f32:8x7"}) {
    suite.add(std::string(line) + " reduction={reduction} fill=special", reductions());
  }
  for (const char* line : {
           "scatter_elements f32:2x66001 s64:2x301 f32:2x301 axis=1 fill=sweep",
           "scatter_elements f32:3x3 s32:0x3 f32:0x3 fill=uniform",
           "scatter_elements f32:0x3 s32:2x3 f32:2x3 reduction=add fill=uniform",
           "scatter_nd f16:66001x3 s64:301x1 f16:301x3 fill=sweep",
           "scatter_nd f32:3x1031 s32:1 f32:1031 reduction=add fill=uniform",
           "scatter_nd f32:3x4 s32:0x1 f32:0x4 fill=uniform",
           "scatter_nd f32:3x0 s32:2x1 f32:2x0 fill=uniform",
       }) {
    suite.add(line);
  }
}

void add_cache_writes(Suite& suite) {
  const Dataset pairs = floats() * axis("new", {"f32", "f16", "bf16"});
  const Dataset widths = axis("n", {1, 35, 64, 131});
  suite.add("scatter_rows {dtype}:9x{n} {new}:5x{n} {index}:5 fill={fill}",
            in_turn(pairs, index_types()) * in_turn(widths, fills({"sweep", "special"})));
  suite.add("scatter_rows {dtype}:2x3x7x5 {dtype}:2x3x4x5 s64:{indices} fill=uniform",
            floats() * axis("indices", {"4", "3x4", "2x1x4", "2x3x4"}));
  const Dataset modes = axis("mode", {"linear", "circular"});
  suite.add("cache_update {dtype}:5x2x7x{n} {new}:5x2x3x{n} {index}:5 mode={mode} fill=sweep",
            in_turn(in_turn(pairs, index_types()) * modes, axis("n", {1, 35, 64})));
  suite.add("cache_update {shapes} mode={mode} fill=uniform",
            floats() * modes *
                axis("shapes", {"{dtype}:3x2x9x8 {dtype}:3x2x1x8 s32:3",
                                "{dtype}:3x5x2x3 {dtype}:3x5x2x3 s32:3 axis=1",
                                "{dtype}:2x3x19 {dtype}:2x3x5 axis=2"}));
  for (const char* line :
       {"scatter_rows f16:66001x2 f32:301x2 s64:301", "scatter_rows f32:3x4 f32:0x4 s32:0",
        "scatter_rows f32:3x0 f32:2x0 s32:2", "cache_update f16:3x66001x2 f16:3x5x2 s32:3",
        "cache_update f32:2x3x4 f32:2x0x4 s32:2 mode=circular",
        "cache_update f32:0x3x4 f32:0x1x4 s32:0"}) {
    suite.add(std::string(line) + " fill=uniform");
  }
}

void precommit(Suite& suite) {
  add_gathers(suite);
  add_scatters(suite);
  add_cache_writes(suite);
}

void nightly(Suite& suite) {
  const Dataset tails = dtypes() * every_residue("n");
  suite.add("gather_elements {dtype}:3x9 s32:3x{n} axis=1 fill=sweep", tails);
  suite.add("gather_nd {dtype}:5x{n} s32:7x1 fill=sweep", tails);
  suite.add("scatter_nd {dtype}:5x{n} s32:4x1 {dtype}:4x{n} reduction={reduction} fill=uniform",
            in_turn(tails, reductions()));
  suite.add("scatter_rows {dtype}:5x{n} f32:3x{n} s64:3 fill=sweep", floats() * every_residue("n"));
  suite.add("scatter_rows {dtype}:2x65536 {new}:1x65536 s64:1 fill=every_value",
            zip(axis("dtype", {"f16", "bf16"}), axis("new", {"bf16", "f16"})));
}

}  // namespace

Family indexing_family() { return {"indexing", smoke, precommit, nightly}; }

}  // namespace assay
