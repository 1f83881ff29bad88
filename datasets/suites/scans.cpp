// cumsum, causal_conv1d, gated_delta and ssm_scan.
#include "datasets/suites/scans.h"

#include <assay/axes.h>

#include "datasets/suites/coverage.h"

namespace assay {
namespace {

Dataset summed_dtypes() { return floats() + axis("dtype", {"s32", "s64"}); }

Dataset directions() {
  return axis("params", {"", "exclusive=true", "reverse=true", "exclusive=true reverse=true"});
}

// The dtype of gates and states.
Dataset kept_in_own_or_f32() { return axis("kept", {"{dtype}", "f32"}); }

Dataset tokens(std::initializer_list<int64_t> counts) { return axis("t", counts); }

Dataset head_sizes(const std::vector<int64_t>& first, const std::vector<int64_t>& second) {
  return zip(axis("d", first), axis("e", second));
}

// Two heads share each key and query.
constexpr std::string_view delta =
    "gated_delta {dtype}:1x{t}x1x{d} {dtype}:1x{t}x1x{d} {dtype}:1x{t}x2x{e} {kept}:1x{t}x2 "
    "{kept}:1x{t}x2 {kept}:1x2x{d}x{e} fill={fill}";
constexpr std::string_view ssm =
    "ssm_scan {dtype}:1x{t}x2x{e} {kept}:1x{t}x2 {kept}:{a} {dtype}:1x{t}x1x{d} "
    "{dtype}:1x{t}x1x{d} {kept}:1x2x{e}x{d} fill={fill}";

Dataset mambas() { return axis("a", {"2", "2x{d}"}); }

void smoke(Suite& suite) {
  suite.add("cumsum {dtype}:3x19 fill=uniform", summed_dtypes());
  suite.add("causal_conv1d {dtype}:2x5x7 {dtype}:7x4 {dtype}:7 {dtype}:2x3x7 fill=uniform",
            floats());
  const Dataset small = floats() * axis("kept", {"{dtype}"}) * tokens({5}) * head_sizes({7}, {3}) *
                        fills({"uniform"});
  suite.add(delta, small);
  suite.add(ssm, small * axis("a", {"2"}));
}

void add_cumsum(Suite& suite) {
  suite.add("cumsum {dtype}:{x} {params} fill={fill}",
            summed_dtypes() * directions() *
                zip(axis("x", {"3x3", "2x67", "2x9x19 axis=1", "2x2111"}),
                    fills({"uniform", "uniform", "uniform", "exact"})));
  suite.add("cumsum {dtype}:{x} {params} fill={fill}",
            in_turn(floats() * axis("x", {"9x37", "131x5 axis=0"}) * fills({"special", "positive"}),
                    directions() + axis("params", {""})));
  suite.add("cumsum f32:{x} fill=exact",
            axis("x", {"70001", "70001 reverse=true", "2x17001 axis=0", "0x5", "5x0", "1"}));
}

void add_causal_conv(Suite& suite) {
  suite.add(
      "causal_conv1d {dtype}:2x{t}x{c} {kept}:{c}x{k} {rest} activation={activation} "
      "fill=uniform",
      floats() * all_pairs({tokens({1, 2, 37}), axis("c", {3, 16, 37}),
                            zip(axis("k", {4, 1, 7}), axis("carried", {3, 0, 6})),
                            axis("rest", {"", "{kept}:{c} {kept}:2x{carried}x{c}",
                                          "{dtype}:0 {dtype}:2x{carried}x{c}"}),
                            axis("activation", {"none", "silu"}), kept_in_own_or_f32()}));
  suite.add("causal_conv1d {dtype}:2x33x9 {dtype}:9x4 {dtype}:9 {dtype}:2x3x9 activation=silu",
            floats());
  for (const char* shapes : {"f32:2x0x5 f32:5x4 f32:5 f32:2x3x5", "f32:0x3x5 f32:5x4",
                             "f32:1x66001x1 f32:1x4", "f32:1x2x4099 f32:4099x4"}) {
    suite.add(std::string("causal_conv1d ") + shapes + " fill=exact");
  }
}

// One token, and lengths on each side of the usual chunks, up to several of them.
Dataset lengths_and_sizes() {
  return zip(zip(tokens({1, 2, 17, 64, 65, 131, 67, 531}),
                 head_sizes({128, 3, 33, 16, 1, 8, 64, 16}, {128, 37, 5, 16, 2, 17, 64, 4})),
             fills({"uniform", "uniform", "positive", "uniform", "uniform", "outliers", "uniform",
                    "uniform"}));
}

void add_gated_delta(Suite& suite) {
  suite.add(delta, floats() * in_turn(lengths_and_sizes(), kept_in_own_or_f32()));
  const Dataset heads =
      zip(zip(axis("q", {2, 2, 6, 4}), axis("k", {2, 2, 3, 2})),
          zip(axis("h", {4, 6, 3, 4}), axis("sharing", {"grouped", "tiled", "grouped", "tiled"})));
  const Dataset rest = axis("rest", {"{dtype}:2x9x{h}x6 {dtype}:2x9x{h} {dtype}:2x{h}x6x5",
                                     "{dtype}:2x9x{h} {dtype}:2x9x{h} scale=-0.7",
                                     "{dtype}:0 {dtype}:2x9x{h} f32:2x{h}x6x5", "rule=additive",
                                     "f32:2x9x{h}x6 f32:2x9x{h} rule=additive"});
  suite.add(
      "gated_delta {dtype}:2x9x{q}x6 {dtype}:2x9x{k}x6 {dtype}:2x9x{h}x5 {rest} "
      "sharing={sharing} fill=uniform",
      in_turn(floats() * rest, heads));
  suite.add(
      "gated_delta f32:1x150x2x9 f32:1x150x2x9 f32:1x150x2x5 f32:1x150x2x9 f32:1x150x2 "
      "f32:1x2x9x5");
  suite.add(
      "gated_delta f32:2x5x2x72 f32:2x5x2x72 f32:2x5x4x19 f32:2x5x4x72 sharing=tiled fill=uniform");
  suite.add(delta, axis("dtype", {"f32"}) * axis("kept", {"f32"}) * fills({"uniform"}) *
                       zip(tokens({0, 3}), head_sizes({3, 3}, {5, 0})));
}

void add_ssm_scan(Suite& suite) {
  suite.add(ssm, in_turn(floats() * in_turn(lengths_and_sizes(), kept_in_own_or_f32()),
                         mambas() + axis("a", {"2"})));
  suite.add(
      "ssm_scan {dtype}:2x9x6x{e} {dtype}:2x9x6 {dtype}:{a} {dtype}:2x9x{g}x7 "
      "{dtype}:2x9x{g}x7 {rest} fill=uniform",
      floats() * all_pairs({axis("g", {2, 3}), zip(axis("a", {"6", "6x7"}), axis("e", {5, 1})),
                            axis("rest", {"", "{dtype}:2x6x{e}x7 softplus=false"})}));
  suite.add(
      "ssm_scan f32:1x300x5x1 f32:1x300x5 f32:5x16 f32:1x300x1x16 f32:1x300x1x16 "
      "f32:1x5x1x16");
  suite.add("ssm_scan f32:2x5x346x1 f32:2x5x346 f32:346x12 f32:2x5x2x12 f32:2x5x2x12 fill=uniform");
  suite.add(ssm, axis("dtype", {"f32"}) * axis("kept", {"f32"}) * axis("a", {"2"}) *
                     fills({"uniform"}) * zip(tokens({0, 3}), head_sizes({3, 3}, {5, 0})));
}

void precommit(Suite& suite) {
  add_cumsum(suite);
  add_causal_conv(suite);
  add_gated_delta(suite);
  add_ssm_scan(suite);
}

void nightly(Suite& suite) {
  suite.add("cumsum {dtype}:{x} {params} fill=exact",
            in_turn(summed_dtypes() * every_residue("n"), directions()) *
                axis("x", {"3x{n}", "5x{n} axis=0"}));
  suite.add("causal_conv1d {dtype}:1x5x{n} {dtype}:{n}x4 {dtype}:{n} {dtype}:1x3x{n} fill=exact",
            floats() * every_residue("n"));
  const Dataset sizes =
      zip(every_residue("t"), zip(range("d", 65, 129), every_residue("e"))) * fills({"uniform"}) +
      tokens({1031}) * head_sizes({128}, {64}) * fills({"uniform", "outliers"});
  const Dataset cases = floats() * axis("kept", {"f32"}) * sizes;
  suite.add(delta, cases);
  suite.add(ssm, in_turn(cases, mambas()));
}

}  // namespace

Family scan_family() { return {"scan", smoke, precommit, nightly}; }

}  // namespace assay
