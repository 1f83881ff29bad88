// softmax, log_softmax and attention.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"
#include "datasets/suites/masked.h"

namespace assay {
namespace {

Dataset softmaxes() { return ops({"softmax", "log_softmax"}); }
Dataset dtypes() { return floats() + q8(); }

constexpr std::string_view attention =
    "attention {dtype}:{q_heads}x{queries}x{size} {dtype}:{k_heads}x{keys}x{size} "
    "{dtype}:{k_heads}x{keys}x{width} {params}";

// The batch and the heads of q, and of k and v.
Dataset heads(const std::string& of_q, const std::string& of_k) {
  return axis("q_heads", {of_q}) * axis("k_heads", {of_k});
}

Dataset tokens(const std::vector<int64_t>& queries, const std::vector<int64_t>& keys) {
  return zip(axis("queries", queries), axis("keys", keys));
}

Dataset head_sizes(const std::vector<int64_t>& sizes) {
  return axis("size", sizes) * axis("width", {"{size}"});
}

Dataset masks() { return axis("params", {"causal=false", "causal=true"}); }

void smoke(Suite& suite) {
  suite.add("{op} {dtype}:5x19 fill=uniform", softmaxes() * dtypes());
  suite.add(
      std::string(attention) + " fill=uniform",
      floats() * heads("1x2", "1x2") * tokens({5}, {9}) * head_sizes({8}) * axis("params", {""}));
  add_masked_smoke(suite);
}

void add_softmax(Suite& suite) {
  suite.add("{op} {dtype}:3x{n} fill=uniform", softmaxes() * dtypes() * every_residue("n"));
  suite.add("{op} {dtype}:5x{n} axis=0 fill=uniform", softmaxes() * dtypes() * vector_tails("n"));
  suite.add("{op} {dtype}:6x{n} fill={fill}",
            softmaxes() * vector_tails("n") *
                (floats() * fills({"wide", "negative"}) + q8() * fills({"negative"})));
  suite.add("{op} {dtype}:37x{n} fill={fill}",
            softmaxes() * floats() * axis("n", {3, 16, 22, 67}) * fills({"special", "masked"}));
  suite.add("{op} {dtype}:{x}",
            softmaxes() * dtypes() * axis("x", {"33x37", "7x3", "19x21 axis=0"}));
  suite.add("{op} {dtype}:{x} beta={beta} fill={fill}",
            softmaxes() * dtypes() *
                all_pairs({axis("x", {"5x23", "2x5x7 axis=1", "3x2x17 axis=-3"}),
                           axis("beta", {"1", "0.3", "12", "-2"}), fills({"uniform", "wide"})}));
  suite.add("{op} {dtype}:{x} fill={fill}",
            softmaxes() * (dtypes() * fills({"uniform"}) + floats() * fills({"wide"})) *
                axis("x", {"3x256", "3x1024", "3x1031", "3x4099", "521x3 axis=0", "261x5",
                           "3x259 axis=0"}));
  suite.add("{op} {dtype}:{x} fill={fill}",
            softmaxes() * floats() * axis("x", {"3x1031", "3x9001"}) * fills({"masked", "wide"}));
  // Enough short rows for a GPU's kernel to take several in a work-group.
  suite.add("{op} {dtype}:67x77 fill={fill}",
            softmaxes() * floats() * fills({"special", "masked"}));
  suite.add("masked_softmax {dtype}:3x23x72 bool:3x1x72 fill=masked", floats());
  // So flat a distribution is subnormal in f16, which only the wide row gets past.
  suite.add("{op} {dtype}:70001 fill=uniform", softmaxes() * dtypes());
  suite.add("{op} f16:2x70001 fill=wide", softmaxes());
  // Below the finite values that often stand in for -inf.
  suite.add("{op} {dtype}:1x5=-4e6,-3e6,-2e6,-5e6,-6e6",
            softmaxes() * axis("dtype", {"f32", "bf16"}));
  // The logarithm of the sum is lost if it is added to so large a maximum.
  suite.add("{op} {dtype}:1x2=1e8,1e8", softmaxes() * axis("dtype", {"f32", "bf16"}));
  suite.add("{op} f16:1x3=6e4,6e4,6e4", softmaxes());
  suite.add("{op} f32:{x} fill=uniform", softmaxes() * axis("x", {"66001x2", "2x66001 axis=0"}));
  suite.add("{op} {dtype}:9x35 fill={fill}",
            softmaxes() * floats() * fills({"offset", "sweep", "ties"}));
  suite.add("{op} {dtype}:{x} fill=uniform",
            softmaxes() * dtypes() * axis("x", {"0x5", "5x0", "1", "2x1x2x3x1x2x2x3 axis=3"}));
  // The output scales that TensorFlow Lite fixes, under inputs from nearly flat to one-hot.
  const Dataset fixed = zip(axis("q", {"qasymm8", "qasymm8_signed"}),
                            zip(axis("lowest", {0, -128}), axis("highest", {255, 127}))) *
                        axis("scale", {"0.004", "0.08", "1.5"}) * axis("x", {"65x4", "9x67"});
  suite.add("softmax {q}@{scale},100:{x} out={q}@0.00390625,{lowest} fill=uniform", fixed);
  suite.add("log_softmax {q}@{scale},100:{x} out={q}@0.0625,{highest} fill=uniform", fixed);
  suite.add(
      "{op} {dtype}:{x} fill={fill}",
      softmaxes() * q8() * zip(axis("x", {"9x35", "2x1031"}), fills({"extremes", "maximum"})));
}

void add_attention(Suite& suite) {
  const std::string line = std::string(attention) + " fill={fill}";
  const Dataset uniform = fills({"uniform"});
  suite.add(line,
            floats() *
                all_pairs({heads("1x2", "1x2") + heads("2x4", "2x2") + heads("1x3", "1x1"),
                           tokens({1, 7, 5, 11}, {9, 7, 18, 4}),
                           zip(axis("size", {8, 5, 3}), axis("width", {8, 11, 2})),
                           axis("params", {"", "causal=true", "scale=2", "causal=true scale=-0.7"}),
                           fills({"uniform", "wide"})}));
  // A large scale keeps the weights uneven, so that a wrong score shows.
  const Dataset peaked = axis("params", {"scale=1.5", "scale=1.5 causal=true"});
  suite.add(line, floats() * heads("1x1", "1x1") * tokens({3}, {4}) * uniform *
                      axis("width", {"{size}"}) *
                      in_turn(every_residue("size") + axis("size", {80, 128, 131, 256}), peaked));
  suite.add(line,
            floats() * heads("1x1", "1x1") * head_sizes({4}) * uniform *
                (every_residue("keys") * axis("queries", {3}) * axis("params", {"scale=1.5"}) +
                 range("keys", 1, 33) * axis("queries", {"{keys}"}) *
                     axis("params", {"scale=1.5 causal=true"})));
  suite.add(line, floats() * heads("1x1", "1x1") * head_sizes({8}) * peaked * uniform *
                      tokens({1, 2, 3, 8, 16, 17, 33, 31, 64, 67, 131, 3, 1},
                             {1, 2, 5, 8, 16, 17, 34, 63, 64, 67, 131, 259, 1031}));
  suite.add(line, floats() * heads("1x2", "1x1") * head_sizes({64}) * masks() * uniform *
                      tokens({35}, {35}));
  suite.add(std::string(attention),
            floats() * heads("2x2", "2x2") * tokens({9}, {37}) * head_sizes({6}) * masks());
  // Long rows rescale an online softmax many times, and strain a narrow accumulator.
  suite.add(line, floats() * heads("1x1", "1x1") * tokens({3}, {2053}) * head_sizes({4}) *
                      axis("params", {""}) * fills({"positive", "negative", "wide"}));
  suite.add(line,
            floats() * head_sizes({4}) * axis("params", {""}) * uniform *
                (heads("0x2", "0x2") * tokens({3}, {3}) + heads("1x2", "1x2") * tokens({0}, {3})));
  suite.add("attention f32:1x1x1x1 f32:1x1x66001x1 f32:1x1x66001x2 fill=wide");
}

void precommit(Suite& suite) {
  add_softmax(suite);
  add_attention(suite);
  add_masked_precommit(suite);
}

void nightly(Suite& suite) {
  suite.add("{op} {dtype}:{x}",
            softmaxes() * dtypes() * every_residue("n") * axis("x", {"4x{n}", "5x{n} axis=0"}));
  suite.add("{op} {dtype}:{x}", softmaxes() * dtypes() * axis("x", {"3x70001", "129x1031 axis=0"}));
  suite.add(std::string(attention) + " fill=uniform",
            floats() * masks() * heads("1x2", "1x1") *
                (every_residue("queries") * axis("keys", {"{queries}"}) * head_sizes({16}) +
                 tokens({259, 128, 1}, {259, 256, 4099}) * head_sizes({64, 128})));
  add_masked_nightly(suite);
}

}  // namespace

Family softmax_family() { return {"softmax", smoke, precommit, nightly}; }

}  // namespace assay
