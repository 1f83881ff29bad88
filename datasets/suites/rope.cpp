// rope and rope_table.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/layer_families.h"

namespace assay {
namespace {

// Each turns {n} pairs of x[{b}, {h}, {t}, {d}].
const char* const computed = "rope {dtype}:{b}x{h}x{t}x{d} s32:{b}x{t} dims={dims}";
const char* const looked_up =
    "rope_table {dtype}:{b}x{h}x{t}x{d} {dtype}:37x{n} {dtype}:37x{n} s32:{b}x{t}";
const char* const given =
    "rope_table {dtype}:{b}x{h}x{t}x{d} {dtype}:{b}x{t}x{n} {dtype}:{b}x{t}x{n}";

Dataset pairings() { return axis("pairing", {"halves", "adjacent"}); }
Dataset ropes() { return axis("rope", {computed, looked_up}) * pairings() * floats(); }
Dataset every_form() { return ropes() + axis("rope", {given}) * pairings() * floats(); }

Dataset tokens(const std::vector<int64_t>& batches, const std::vector<int64_t>& heads,
               const std::vector<int64_t>& counts) {
  return zip(axis("b", batches), zip(axis("h", heads), axis("t", counts)));
}
Dataset few_tokens() { return tokens({2}, {3}, {5}); }

// Heads of "n" pairs, and so many elements after them.
Dataset heads(const Dataset& pairs, int64_t copied = 0) {
  const auto twice_the_pairs_and = [](int64_t more) {
    return [more](const Row& row) { return std::to_string(2 * row.integer("n") + more); };
  };
  return derive(derive(pairs, "dims", twice_the_pairs_and(0)), "d", twice_the_pairs_and(copied));
}

constexpr std::string_view usual_line = "{rope} pairing={pairing} fill=uniform";

void smoke(Suite& suite) { suite.add(usual_line, ropes() * few_tokens() * heads(axis("n", {19}))); }

void add_sizes(Suite& suite) {
  const Dataset pairs = range("n", 1, 17) + axis("n", {24, 31, 32, 33, 40, 48, 64, 128, 261});
  suite.add(usual_line, ropes() * few_tokens() * heads(pairs));
  const Dataset partial = heads(axis("n", {16}), 32) + heads(axis("n", {3}), 1) +
                          heads(axis("n", {9}), 43) + heads(axis("n", {0}), 6);
  suite.add(usual_line, every_form() * few_tokens() * partial);
  // One token for many sequences, sizes that hide a mixed-up axis, long axes, and empty ones.
  const Dataset counts = tokens({1, 7, 4, 1, 1, 261, 0, 2, 2}, {32, 5, 4, 67, 2, 1, 3, 0, 3},
                                {1, 1, 4, 3, 1031, 2, 5, 5, 0});
  suite.add(usual_line, every_form() * counts * heads(axis("n", {4})));
  suite.add(usual_line, ropes() * few_tokens() * heads(axis("n", {0})));
}

void add_operands(Suite& suite) {
  suite.add("{line} pairing={pairing} fill=uniform",
            pairings() * floats() *
                axis("line", {"rope {dtype}:3x2x5x18 s32:1x5", "rope {dtype}:3x2x5x18 s64:3x5",
                              "rope {dtype}:3x2x5x18 s32:3x5 out=f32",
                              "rope_table {dtype}:3x2x5x18 f32:7x9 f32:7x9 s64:3x5",
                              "rope_table {dtype}:3x2x5x18 f32:66001x2 f32:66001x2 s32:1x5",
                              "rope_table {dtype}:3x2x5x18 f32:1x5x9 f32:1x5x9 out=f32"}));
}

void add_parameters(Suite& suite) {
  const Dataset settings =
      axis("setting", {"base=500000", "base=1000000 dims=32", "base=1", "f32:32", "f32:11 dims=22",
                       "position_scale=0.25", "gain=1.3466",
                       "f32:32 base=150000 position_scale=0.3 gain=0.7"});
  suite.add("rope {dtype}:2x2x9x64 s32:2x9 {setting} pairing={pairing} fill={fill}",
            settings * pairings() * floats() * fills({"exact", "wide"}));
}

void precommit(Suite& suite) {
  add_sizes(suite);
  add_operands(suite);
  add_parameters(suite);
  suite.add("{rope} pairing={pairing}",
            ropes() * tokens({2}, {2}, {13}) * heads(axis("n", {21}), 3));
}

void nightly(Suite& suite) {
  suite.add("{rope} pairing={pairing}", ropes() * few_tokens() * heads(range("n", 1, 33)));
  suite.add(usual_line,
            every_form() * tokens({1, 129}, {8, 32}, {515, 1}) * heads(axis("n", {64})));
}

}  // namespace

Family rope_family() { return {"rope", smoke, precommit, nightly}; }

}  // namespace assay
