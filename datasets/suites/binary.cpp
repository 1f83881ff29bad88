#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/members.h"

namespace assay {
namespace {

// Those whose results are quantized, unlike a comparison's.
Dataset arithmetic_ops(const Members& members) {
  const auto gives_quantized = [&](const Op& op) {
    const std::optional<TensorType> output = members.quantized_output(op);
    return output && is_quantized(output->dtype);
  };
  return members.those_that(gives_quantized).usual();
}

// "dtype" is a's, and "other" is b's.
Dataset alike(const Dataset& dtypes) { return dtypes * axis("other", {"{dtype}"}); }
Dataset unlike_q8() {
  return zip(q8(), axis("other", {"qasymm8@0.025,131", "qasymm8_signed@0.08,6"}));
}

Dataset typed_ops(const Members& members) {
  const Dataset rest = members.dtypes_beyond(floats() + s32() + q8());
  return members.usual() * alike(floats()) +
         members.usual() * (alike(s32()) + unlike_q8() + alike(rest));
}

Dataset shape_pairs(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return zip(axis("a", a), axis("b", b));
}

constexpr std::string_view usual_line = "{op} {dtype}:{a} {other}:{b} fill={usual}";

void smoke(Suite& suite, const Members& members) {
  // Quantized values tie only if they share a quantization.
  const auto needs_ties = [](const Row& row) { return row["usual"] == "ties"; };
  const auto can_stay_unlike = [&](const Row& row) {
    const bool unlike = row["other"] != "{dtype}";
    return !(unlike && needs_ties(row));
  };
  suite.add("{op} {dtype}:3x37 {other}:3x37 fill={usual}",
            filter(typed_ops(members), can_stay_unlike) +
                filter(members.usual(), needs_ties) * alike(q8()));
}

void add_broadcasts(Suite& suite, const Members& members) {
  const Dataset all = typed_ops(members);
  suite.add(usual_line, all * (broadcast_masks({2, 3, 19}, 2) + broadcast_masks({5, 37}, 2)));
  // Shapes that are square, or hold as many elements, hide a broadcast along the wrong axis.
  const Dataset uneven = shape_pairs(
      {"3x37", "7", "3x21", "5x5", "5x5", "2x3x7", "2x1x19", "2x3x1x5", "67x2", "0x3", "2x1025"},
      {"scalar", "1", "21", "5", "5x1", "7", "3x1", "2x1x4x5", "2", "3", "1025"});
  suite.add(usual_line, all * uneven);
  // Rows of whole vectors, and a broadcast across them and along them.
  suite.add(usual_line, all * shape_pairs({"5x1x72"}, {"7x1"}));
  suite.add("{op} {dtype}:{b} {other}:{a} fill={usual}", all * uneven);
  suite.add(usual_line, all * shape_pairs({"scalar", "1x1", "2x1x3x1x2x1x2x3", "3x5x16"},
                                          {"scalar", "2x0", "2x1x2x2x3x1x3", "3x5x16"}));
  suite.add("{op} f32:{a} f32:{b} fill={usual}",
            members.usual() * shape_pairs({"65539x2", "1"}, {"65539x1", "65539"}));
}

void add_values(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:1031 {other}:1031", typed_ops(members));
  // A tail may have code of its own, so it meets every kind of value too.
  suite.add("{op} {dtype}:{n} {other}:{n} fill={fill}",
            (typed_ops(members) * fills({"extremes", "ties"}) +
             members.usual() * alike(floats()) * fills({"special", "sweep"})) *
                axis("n", {3, 7, 31}));
  // Each special value meets every other, on both sides, in a vector's body and in its tail.
  const std::string specials =
      "=nan,inf,-inf,0,-0,1,-1,2,-3,0.5,-0.5,60000,-60000,1e-4,7,-2,3,nan,-inf";
  suite.add("{op} {dtype}:19x1" + specials + " {dtype}:19" + specials, members.usual() * floats());
  suite.add("{op} {dtype}:7=nan,1,inf,-inf,0,nan,-2 {dtype}:7=1,nan,inf,inf,0,nan,3",
            members.usual() * floats());
  const std::string ends =
      "=-2147483648,2147483647,-1,0,1,2,-7,46341,-65536,16777217,16777216,2147483646,-2147483647";
  suite.add("{op} s32:13x1" + ends + " s32:13" + ends, members.usual());
  suite.add("{op} s32:7=-2147483648,7,-7,2147483647,0,16777217,-9 s32:7=-1,0,2,-2,0,16777216,-4",
            members.usual());
}

void add_quantizations(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:256x1 {other}:256 fill=every_value", members.usual() * unlike_q8());
  suite.add("{op} {dtype}:1031 {other}:1031 fill={usual}", members.usual() * alike(q8()));
  const Dataset q = axis("q", {"qasymm8", "qasymm8_signed"});
  suite.add("{op} {q}@0.5,3:1031 {q}@0.5,5:1031 fill=uniform", members.usual() * q);
  // Outputs that saturate or tie, and scales far apart.
  suite.add("{op} {q}@{a}:1031 {q}@{b}:1031 out={q}@{out} fill={fill}",
            arithmetic_ops(members) * q * fills({"uniform", "extremes"}) *
                zip(shape_pairs({"0.05,117", "0.5,0", "0.002,127", "0.9,60"},
                                {"0.03,90", "0.25,127", "0.3,64", "0.8,70"}),
                    axis("out", {"0.023,70", "1,5", "0.2,100", "0.004,50"})));
}

void add_other_params(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:271 {other}:271",
            members.with_other_params() * (alike(floats() + s32()) + unlike_q8()));
}

void precommit(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:{n} {other}:{n} fill={usual}",
            typed_ops(members) * (every_tail() + past_blocks()));
  add_broadcasts(suite, members);
  add_values(suite, members);
  add_other_params(suite, members);
  add_quantizations(suite, members);
}

void nightly(Suite& suite, const Members& members) {
  suite.add(usual_line, typed_ops(members) * broadcast_masks({2, 3, 5, 19}, 2));
  suite.add("{op} {dtype}:{n} {other}:{n} fill=sweep", typed_ops(members) * every_residue("n"));
  suite.add("{op} {dtype}:65543 {other}:{b} fill={fill}",
            typed_ops(members) * zip(axis("b", {"65543", "1"}), fills({"sweep", "uniform"})));
  suite.add("add qasymm8@0.05,117:32771x1 qasymm8@0.03,90:65537 out=qasymm8@0.08,110 fill=uniform");
}

}  // namespace

Family binary_family(const Catalogue& catalogue) {
  const OpenFamily family{
      "binary", smoke, precommit, nightly, {"{op} {dtype}:512x1024 {dtype}:512x1024"}};
  return family.in(catalogue);
}

}  // namespace assay
