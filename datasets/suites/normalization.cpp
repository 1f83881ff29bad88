// The norms.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

// Each normalizes a tensor of shape {outer}x{n}.
const char* const layer_norm = "layer_norm {dtype}:{outer}x{n} {dtype}:{n} {dtype}:{n}";
const char* const rms_norm = "rms_norm {dtype}:{outer}x{n} {dtype}:{n}";
const char* const instance_norm = "instance_norm {dtype}:{outer}x{n} {dtype}:{n} {dtype}:{n}";
const char* const batch_norm =
    "batch_norm {dtype}:{outer}x{n} {dtype}:{n} {dtype}:{n} {dtype}:{n} {dtype}:{n}";
const char* const l2_normalize = "l2_normalize {dtype}:{outer}x{n}";
const char* const lrn = "lrn {dtype}:{outer}x{n} size=5 alpha=3";
const char* const add_layer_norm =
    "add_layer_norm {dtype}:{outer}x{n} {dtype}:{outer}x{n} {dtype}:{n} {dtype}:{n}";
const char* const add_rms_norm = "add_rms_norm {dtype}:{outer}x{n} {dtype}:{outer}x{n} {dtype}:{n}";
const char* const group_norm =
    "group_norm {dtype}:{outer}x{n} {dtype}:{n} {dtype}:{n} groups={groups}";

Dataset row_norms() {
  return axis("norm", {layer_norm, rms_norm, l2_normalize, add_layer_norm, add_rms_norm});
}
Dataset channel_norms() { return axis("norm", {instance_norm, batch_norm, lrn}); }
Dataset norms() { return row_norms() + channel_norms(); }

Dataset sizes(const std::vector<std::string>& outer, const std::vector<int64_t>& lengths) {
  return zip(axis("outer", outer), axis("n", lengths));
}

Dataset group_norms(const std::vector<std::string>& outer, const std::vector<int64_t>& channels,
                    const std::vector<int64_t>& groups) {
  return axis("norm", {group_norm}) * floats() *
         zip(sizes(outer, channels), axis("groups", groups));
}

void smoke(Suite& suite) {
  suite.add("{norm} fill=uniform", group_norms({"2x3x5"}, {21}, {3}));
  suite.add("{norm} fill=uniform", norms() * floats() * sizes({"2x3x5"}, {19}));
}

void add_sizes(Suite& suite) {
  suite.add("{norm} fill=uniform",
            norms() * floats() * every_residue("n") * axis("outer", {"1x3"}));
  suite.add("{norm} fill={fill}", norms() * floats() * axis("outer", {"3x7"}) *
                                      axis("n", {3, 16, 22, 67}) * fills({"positive", "special"}));
  suite.add("{norm} fill=uniform", axis("norm", {instance_norm}) * floats() *
                                       range("positions", 1, 33) * sizes({"2x{positions}"}, {5}));
  // Long rows show a narrow accumulator, and a lost block.
  suite.add("{norm} fill={fill}", row_norms() * floats() * fills({"positive", "offset"}) *
                                      sizes({"3", "2", "2", "2"}, {256, 768, 1031, 4099}));
  suite.add("{norm} fill={fill}",
            axis("norm", {instance_norm}) * floats() * fills({"positive", "offset"}) *
                sizes({"2x1", "2x2", "1x7", "2x16", "1x67", "1x33x35", "2x2x3x4"},
                      {5, 4, 9, 8, 3, 5, 3}));
  suite.add("{norm} fill=uniform",
            norms() * floats() * sizes({"1x261", "1x2", "0x3", "2x3"}, {3, 1031, 5, 0}));
  suite.add("{norm} fill=uniform", norms() * floats() * sizes({"1x66001"}, {2}));
  suite.add("{norm} fill=uniform", row_norms() * floats() * sizes({"1"}, {70001}));
  // Many rows of whole vectors.
  suite.add("{norm} fill=special", norms() * floats() * sizes({"2x261"}, {24}));
}

void add_parameters(Suite& suite) {
  const Dataset trailing =
      zip(axis("x", {"2x3x5", "2x3x5", "2x3x4x5", "7"}),
          zip(axis("axis", {1, 0, -2, 0}), axis("rest", {"3x5", "2x3x5", "4x5", "7"})));
  suite.add("{norm} axis={axis} fill=uniform",
            floats() * trailing *
                axis("norm", {"layer_norm {dtype}:{x} {dtype}:{rest} {dtype}:{rest}",
                              "layer_norm {dtype}:{x} {dtype}:{rest}",
                              "rms_norm {dtype}:{x} {dtype}:{rest}",
                              "add_layer_norm {dtype}:{x} {dtype}:{x} {dtype}:{rest}",
                              "add_rms_norm {dtype}:{x} {dtype}:{x} {dtype}:{rest}"}));
  suite.add(
      "l2_normalize {dtype}:{x} fill=uniform",
      floats() * axis("x", {"5x19 axis=0", "2x7x3 axis=1", "3x2x33 axis=-3", "261x5 axis=0", "7"}));
  // An epsilon that is outside the root, or left out, shows when it rivals the variance.
  suite.add("{norm} epsilon={epsilon} fill={fill}",
            filter(norms(), [](const Row& row) { return row["norm"] != lrn; }) * floats() *
                sizes({"2x7"}, {21}) *
                zip(axis("epsilon", {"0.5", "3", "0.003", "1e-12"}),
                    fills({"uniform", "uniform", "tiny", "tiny"})));
  suite.add(
      "lrn {dtype}:2x3x{n} size={size} {constants} fill=uniform",
      floats() * all_pairs({axis("size", {1, 2, 3, 4, 9}), axis("n", {3, 21}),
                            axis("constants", {"alpha=2", "alpha=9 beta=0.5 bias=2",
                                               "alpha=0.7 beta=1 bias=0.1", "alpha=5 beta=1.3"})}));
  suite.add("lrn {dtype}:3x35 size=5 fill=wide", floats());
  // Rows without any spread.
  suite.add(
      "{line}",
      floats() * axis("line", {"layer_norm {dtype}:2x3=0,0,0,7,7,7 {dtype}:3=1,2,3 {dtype}:3=4,5,6",
                               "rms_norm {dtype}:2x3=0,0,0,7,7,7 {dtype}:3=1,2,3",
                               "l2_normalize {dtype}:2x3=0,0,0,7,7,7"}));
}

void add_other_operands(Suite& suite) {
  // layer_norm and rms_norm have no such line: a kernel from before gamma was optional would then
  // fail --require-supported. Their generated cases leave it out.
  suite.add("{op} {dtype}:{x} {dtype}:{x} axis=1 fill=uniform",
            ops({"add_layer_norm", "add_rms_norm"}) * floats() *
                axis("x", {"3x19", "5x64", "2x1031", "2x3x5", "3x0"}));
  // A residual that is kept in f32.
  suite.add("{op} {dtype}:5x{n} f32:5x{n} {dtype}:{n} fill=uniform",
            ops({"add_layer_norm", "add_rms_norm"}) * axis("dtype", {"f16", "bf16"}) *
                axis("n", {37, 64}));
}

void add_groups(Suite& suite) {
  // Groups of every width up to a vector's, so that they start and end inside one.
  const Dataset widths = derive(range("width", 1, 17), "n", [](const Row& row) {
    return std::to_string(3 * row.integer("width"));
  });
  suite.add("{norm} fill=uniform", axis("norm", {group_norm}) * floats() * widths *
                                       axis("outer", {"2x{width}"}) * axis("groups", {3}));
  suite.add("{norm} fill={fill}",
            group_norms({"3", "2x7", "2x7", "1x9x9", "2x2x3x4", "1x33x35", "1x2", "261x2"},
                        {12, 19, 19, 320, 8, 6, 2062, 4}, {2, 1, 19, 32, 4, 2, 2, 2}) *
                fills({"positive", "offset"}));
  suite.add("{norm} fill=uniform",
            group_norms({"1x66001", "0x3", "2x0", "2x3"}, {4, 6, 6, 0}, {2, 2, 2, 2}));
  suite.add("{norm} epsilon={epsilon} fill={fill}",
            group_norms({"2x7"}, {21}, {3}) * zip(axis("epsilon", {"0.5", "0.003", "1e-12"}),
                                                  fills({"uniform", "tiny", "tiny"})));
  suite.add("{norm}", group_norms({"3x13"}, {36}, {4}));
}

void precommit(Suite& suite) {
  add_other_operands(suite);
  add_groups(suite);
  add_sizes(suite);
  add_parameters(suite);
  suite.add("{norm}", norms() * floats() * sizes({"3x13"}, {37}));
  suite.add("{norm} fill=offset",
            axis("norm", {layer_norm}) * floats() * sizes({"33", "33"}, {4, 16}));
}

void nightly(Suite& suite) {
  suite.add("{norm}", group_norms({"2x57x55", "1x16x16", "2x129"}, {20, 640, 1030}, {4, 32, 5}));
  suite.add("{norm}", norms() * floats() * every_residue("n") * axis("outer", {"2x5"}));
  suite.add("{norm}", norms() * floats() * sizes({"1x3", "2x57x55", "2x129"}, {70001, 19, 1031}));
}

}  // namespace

Family normalization_family() { return {"normalization", smoke, precommit, nightly}; }

}  // namespace assay
