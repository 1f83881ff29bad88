// masked_softmax, masked_attention, and both kinds of attention on caches of another dtype.
#include "datasets/suites/masked.h"

#include <assay/axes.h>

#include "datasets/suites/coverage.h"

namespace assay {
namespace {

// `rest` is the mask, the sinks and the parameters.
constexpr std::string_view one_head =
    "masked_attention {dtype}:1x1x{queries}x4 {dtype}:1x1x{keys}x4 {dtype}:1x1x{keys}x4 {rest}";
constexpr std::string_view shared_heads =
    "masked_attention {dtype}:2x4x{queries}x8 {dtype}:2x2x{keys}x8 {dtype}:2x2x{keys}x5 {rest}";

Dataset tokens(const std::vector<int64_t>& queries, const std::vector<int64_t>& keys) {
  return zip(axis("queries", queries), axis("keys", keys));
}

Dataset rest(const std::vector<std::string>& texts) { return axis("rest", texts); }
Dataset mask_dtypes() { return axis("m", {"bool", "{dtype}"}); }
Dataset attentions() { return ops({"attention", "masked_attention"}); }
Dataset caches() { return axis("k", {"f16", "bf16", "q8_0"}) * axis("v", {"{k}"}); }

void add_masked_softmax(Suite& suite) {
  const std::string line = "masked_softmax {dtype}:{x} {m}:{mask} {params} fill={fill}";
  const Dataset usual = axis("params", {""});
  const Dataset in_either_fill = fills({"uniform", "masked"});
  suite.add(line, floats() * usual *
                      in_turn(vector_tails("n") * axis("x", {"6x{n}"}) * axis("mask", {"{x}"}) *
                                  mask_dtypes(),
                              fills({"uniform", "masked", "masked"})));
  suite.add(line, floats() * axis("x", {"2x3x5x19"}) *
                      all_pairs({axis("mask", {"19", "5x19", "2x1x1x19", "2x1x5x19", "3x5x1",
                                               "2x3x5x19", "scalar"}),
                                 axis("params", {"beta=0.3", "axis=2 beta=-2", "axis=0"}),
                                 axis("m", {"bool", "f32", "f16"}), in_either_fill}));
  suite.add(line, floats() * mask_dtypes() * in_either_fill *
                      zip(zip(axis("x", {"3x1031", "3x9001", "261x37"}),
                              axis("mask", {"3x1031", "9001", "261x37"})),
                          axis("params", {"", "", "axis=0"})));
  suite.add("masked_softmax {dtype}:4x9x35 {m}:4x9x35", floats() * mask_dtypes());
  suite.add("masked_softmax {dtype}:{x} bool:{x} fill=uniform",
            floats() * axis("x", {"0x5", "5x0", "1"}));
  // A hidden element is far above the rest, and a mask of floats is added after beta.
  suite.add("masked_softmax {dtype}:1x4=1,6e4,2,3 bool:4=1,0,1,1", floats());
  suite.add("masked_softmax {dtype}:1x3=1,2,3 {dtype}:3=2,-inf,-1 beta=0.25", floats());
  suite.add("masked_softmax f16:2x70001 bool:70001 fill=wide");
}

void add_masks(Suite& suite) {
  const std::string line = std::string(shared_heads) + " fill={fill}";
  suite.add(line, floats() * tokens({5}, {21}) * rest({"{m}:{mask} {params}"}) *
                      all_pairs({axis("mask", {"21", "5x21", "2x1x1x21", "2x1x5x21", "4x5x21",
                                               "2x4x5x21", "2x4x5x1"}),
                                 axis("m", {"bool", "f32", "f16"}),
                                 axis("params", {"", "causal=true scale=2", "softcap=0.5"}),
                                 fills({"uniform", "masked"})}));
  // Whole tiles are hidden, before the keys that are seen and after them.
  suite.add(line, floats() * mask_dtypes() * tokens({1, 19}, {517, 277}) * fills({"masked"}) *
                      rest({"{m}:2x4x{queries}x{keys}"}));
  suite.add(std::string(shared_heads),
            floats() * tokens({9}, {37}) *
                rest({"{dtype}:2x4x9x37", "bool:2x1x9x37 {dtype}:4 causal=true window=20"}));
  // A hidden key scores far above the rest.
  suite.add(
      "masked_attention {dtype}:1x1x1x1=128 {dtype}:1x1x3x1=0,256,0 {dtype}:1x1x3x1=1,9,2 "
      "bool:3=1,0,1",
      floats());
}

void add_positions(Suite& suite) {
  const std::string line = std::string(one_head) + " fill={fill}";
  const Dataset uniform = fills({"uniform"});
  // A window's edges meet every place in a tile.
  suite.add(line, floats() * uniform * tokens({70}, {150}) * axis("window", {1, 17, 64}) *
                      rest({"causal=true window={window}"}));
  suite.add(line, floats() * uniform * axis("queries", {1}) *
                      rest({"causal=true window={window}"}) *
                      zip(axis("keys", {1, 5, 33, 64, 65, 130, 259}),
                          axis("window", {1, 9, 32, 63, 16, 128, 131})));
  suite.add(line, floats() * tokens({1, 3}, {4099, 2053}) * fills({"uniform", "dominant"}) *
                      rest({"causal=true offset=2040 window=1024"}));
  // With the last three offsets some queries, or all, see no key.
  suite.add(std::string(shared_heads) + " fill=uniform",
            floats() *
                all_pairs({tokens({7, 1, 18}, {19, 19, 7}),
                           axis("offset", {"", "offset=0", "offset=5", "offset=-3", "offset=20",
                                           "offset=-1000000000"}),
                           axis("causal", {"causal=true", "causal=false"}),
                           axis("window", {"", "window=4"})}) *
                rest({"{offset} {causal} {window}"}));
}

void add_caps_and_sinks(Suite& suite) {
  suite.add(std::string(shared_heads) + " fill={fill}",
            floats() * tokens({3}, {150}) * fills({"uniform", "wide", "trend"}) *
                rest({"softcap=30", "softcap=2 scale=-3 causal=true", "f32:0 f32:4",
                      "{dtype}:3x150 {dtype}:4 softcap=5 scale=2"}));
  suite.add(std::string(shared_heads) + " fill=uniform",
            floats() * tokens({5}, {3}) * rest({"f32:0 {dtype}:4 causal=true offset=-2"}));
  suite.add(
      "masked_attention {dtype}:1x2x1x4 {dtype}:1x1x9x4 {dtype}:1x1x9x4 f32:0 "
      "{dtype}:2=-inf,100",
      floats());
}

void add_sizes(Suite& suite) {
  suite.add(
      "masked_attention {dtype}:1x2x3x{size} {dtype}:1x1x7x{size} {dtype}:1x1x7x{width} "
      "{dtype}:3x7 causal=true scale=1.5 fill=uniform",
      floats() * zip(axis("size", {1, 3, 17, 64, 80, 128, 131, 256}),
                     axis("width", {2, 31, 6, 64, 80, 128, 47, 256})));
  suite.add(
      "masked_attention {dtype}:{b}x2x{t}x4 {dtype}:{b}x2x3x4 {dtype}:{b}x2x3x{e} bool:{t}x3 "
      "fill=uniform",
      floats() * zip(zip(axis("b", {0, 1, 1}), axis("t", {3, 0, 3})), axis("e", {4, 4, 0})));
  suite.add(
      "masked_attention f32:1x1x1x1 f32:1x1x70001x1 f32:1x1x70001x2 bool:70001 window=66001 "
      "fill=wide");
}

void add_caches(Suite& suite) {
  const std::string line =
      "{op} f32:1x4x{queries}x{size} {k}:1x2x{keys}x{size} {v}:1x2x{keys}x{width} {params}";
  const Dataset causal = axis("params", {"causal=true"});
  const Dataset mixed = zip(axis("k", {"q8_0", "f16", "f32"}), axis("v", {"f16", "q8_0", "bf16"}));
  suite.add(line + " fill=uniform",
            attentions() * (caches() + mixed) *
                zip(zip(tokens({1, 19}, {135, 35}), axis("params", {"", "causal=true"})),
                    zip(axis("size", {128, 32}), axis("width", {32, 96}))));
  suite.add(line, attentions() * axis("k", {"f16", "q8_0"}) * axis("v", {"{k}"}) * causal *
                      tokens({5}, {9}) * axis("size", {64}) * axis("width", {64}));
  // Past the largest head that kernels are usually built for.
  suite.add("{op} f32:1x2x5x288 q8_0:1x1x70x288 f16:1x1x70x40 causal=true fill=uniform",
            attentions());
  suite.add(
      "masked_attention f32:1x4x2x32 {k}:1x1x70x32 {v}:1x1x70x32 f16:2x70 f32:4 causal=true "
      "window=50 softcap=30 fill=masked",
      caches());
}

// Large enough for the paths that a GPU's kernels keep for models.
void add_model_sizes(Suite& suite) {
  // More blocks of queries than a GPU has cores.
  suite.add("attention f16:35x4x130x40 f16:35x2x70x40 f16:35x2x70x40 causal=true fill=uniform");
  // Rows that are not whole vectors, and a head wider than the registers.
  suite.add("attention bf16:1x6x67x100 bf16:1x2x300x100 bf16:1x2x300x36 fill=uniform");
  suite.add("attention f16:1x8x1x576 f16:1x1x300x576 f16:1x1x300x512 fill=uniform");
  // The least, a usual and the largest head that the tensor cores take in f32.
  suite.add(
      "attention f32:1x2x70x{size} f32:1x1x83x{size} f32:1x1x83x{size} causal=true fill={fill}",
      axis("size", {"48", "128"}) * axis("fill", {"uniform", "wide", "special"}));
  suite.add("attention f32:1x1x131x256 f32:1x1x67x256 f32:1x1x67x244 fill=uniform");
  // Masks whose rows are whole vectors.
  suite.add(
      "masked_attention f16:2x4x70x64 f16:2x2x328x64 f16:2x2x328x64 bool:2x1x70x328 f32:4 "
      "causal=true window=200 fill=masked");
  suite.add(
      "masked_attention bf16:1x2x70x72 bf16:1x2x136x72 bf16:1x2x136x72 f32:70x136 softcap=5 "
      "fill=masked");
  suite.add(
      "masked_attention f32:1x7x1x96 q8_0:1x1x1500x96 q8_0:1x1x1500x96 f32:1500 f32:7 fill=masked");
}

}  // namespace

void add_masked_smoke(Suite& suite) {
  suite.add("masked_softmax {dtype}:5x19 {dtype}:5x19 fill=uniform", floats());
  suite.add(std::string(shared_heads) + " fill=uniform",
            floats() * tokens({5}, {9}) * rest({"{dtype}:5x9 causal=true"}));
}

void add_masked_precommit(Suite& suite) {
  add_masked_softmax(suite);
  add_masks(suite);
  add_positions(suite);
  add_caps_and_sinks(suite);
  add_sizes(suite);
  add_caches(suite);
  add_model_sizes(suite);
}

void add_masked_nightly(Suite& suite) {
  suite.add("masked_softmax {dtype}:4x{n} {m}:4x{n}",
            floats() * in_turn(every_residue("n"), mask_dtypes()));
  suite.add(std::string(one_head) + " fill=uniform", floats() * every_residue("window") *
                                                         tokens({1, 67}, {200, 200}) *
                                                         rest({"causal=true window={window}"}));
  suite.add(
      "masked_attention f32:1x8x{queries}x128 {k}:1x2x{keys}x128 {v}:1x2x{keys}x128 "
      "f16:{queries}x{keys} f32:8 causal=true window={window} fill={fill}",
      caches() * zip(tokens({1, 131}, {4099, 259}), axis("window", {4096, 128})) *
          fills({"uniform", "masked"}));
}

}  // namespace assay
