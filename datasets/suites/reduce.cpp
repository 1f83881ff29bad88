// The reductions, arg_min, arg_max and top_k.
#include <assay/axes.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "datasets/suites/coverage.h"
#include "datasets/suites/members.h"
#include "framework/case/case.h"

namespace assay {
namespace {

Dataset dtypes() { return floats() + q8() + s32(); }

// Each op has three fills: "usual" for short rows, and "long_row" and "identity", which CaseHints
// explains. "along" spells its axis.
Dataset reductions(const Members& members) {
  std::vector<std::string> long_row;
  std::vector<std::string> identity;
  for (const Op* op : members.ops()) {
    const Fill usual = op->fills.front();
    long_row.emplace_back(name_of(op->hints.long_row_fill.value_or(usual)));
    identity.emplace_back(name_of(op->hints.identity_fill.value_or(usual)));
  }
  return zip(members.usual(), zip(axis("long_row", long_row), axis("identity", identity))) *
         axis("along", {"axes"});
}

Dataset selection(const std::string& name, const std::string& along, const std::string& identity) {
  return ops({name}) * axis("usual", {"uniform"}) * axis("long_row", {"uniform"}) *
         axis("identity", {identity}) * axis("along", {along});
}

Dataset searches() {
  return selection("arg_min", "axis", "positive") + selection("arg_max", "axis", "negative");
}

Dataset top_k() { return selection("top_k", "k={k} axis", "negative"); }

Dataset all_ops(const Members& members) {
  return reductions(members) + searches() + top_k() * axis("k", {1});
}

Dataset declared_dtypes(const Members& members) {
  return dtypes() + members.dtypes_beyond(dtypes());
}

bool takes_maximum(const Op& op) {
  return std::ranges::find(op.fills, Fill::maximum) != op.fills.end();
}

bool stays_near_one(const Op& op) { return op.fills.front() == Fill::near_one; }

Dataset layouts(const std::vector<std::string>& shapes, const std::vector<int64_t>& axes) {
  return zip(axis("x", shapes), axis("axis", axes));
}

constexpr std::string_view line = "{op} {dtype}:{x} {along}={axis} fill={fill}";

void smoke(Suite& suite, const Members& members) {
  suite.add(
      "{op} {dtype}:7x19 {along}=1 fill={usual}",
      (reductions(members) + searches() + top_k() * axis("k", {5})) * declared_dtypes(members));
}

// A row may be contiguous, or lie across vectors; each way has its own tails.
void add_tails(Suite& suite, const Members& members) {
  const Dataset all = all_ops(members) * declared_dtypes(members);
  suite.add("{op} {dtype}:9x{n} {along}=1 fill={identity}", all * every_tail());
  suite.add("{op} {dtype}:9x{n} {along}=1 fill={usual}", all * tail_lengths(16));
  suite.add("{op} {dtype}:5x{n} {along}=0 fill={identity}", all * tail_lengths(32));
  suite.add("{op} {dtype}:{n}x9 {along}=0 fill={usual}",
            all * axis("n", {1, 2, 3, 4, 6, 7, 8, 9, 15, 17, 33}));
  suite.add("{op} {dtype}:{n} {along}=0 fill={identity}", all * axis("n", {1, 3, 16, 21, 67, 257}));
}

// With twice as many rows as columns, a NaN stands alone in each position.
void add_values(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:79x37 {along}=1", all_ops(members) * dtypes());
  suite.add(line, all_ops(members) *
                      (floats() * fills({"special"}) + dtypes() * fills({"extremes"})) *
                      layouts({"11x67", "19x3", "135x67", "9x1031"}, {0, 1, 1, 1}));
}

void add_long_rows(Suite& suite, const Members& members) {
  suite.add(line, all_ops(members) * dtypes() *
                      (layouts({"5x1031", "4x4099"}, {1, 1}) * fills({"{long_row}"}) +
                       layouts({"1031x5", "2x4099"}, {0, 1}) * fills({"{identity}"}) +
                       layouts({"16x521"}, {1}) * fills({"{usual}"})));
  // Past 2^16 in the axis, and in the number of rows. Long sums stay exact with these scales.
  const Dataset exact_dtypes =
      floats() + s32() + axis("dtype", {"qasymm8@0.5,3", "qasymm8_signed@0.25,-120"});
  suite.add(line, all_ops(members) * exact_dtypes * layouts({"70001", "65539x2"}, {0, 1}) *
                      fills({"{long_row}"}));
  suite.add(line, all_ops(members) * axis("dtype", {"f32"}) * fills({"{long_row}"}) *
                      layouts({"3x70001", "70001x2", "2x65539"}, {1, 0, 0}));
  // The mean of many small integers truncates to 0.
  suite.add("reduce_mean s32:{x} axes={axis} fill=uniform", layouts({"4x4099", "70001"}, {1, 0}));
  suite.add("{op} {dtype}:{x} axes=0 fill=maximum",
            members.those_that(takes_maximum).usual() *
                axis("dtype", {"qasymm8@0.5,0", "qasymm8_signed@0.25,-128", "s32"}) *
                axis("x", {"70001", "601x17"}));
}

void add_axes(Suite& suite, const Members& members) {
  const Dataset masks = derive(range("mask", 1, 15), "axes",
                               [](const Row& row) { return axes_of_mask(row.integer("mask")); });
  const Dataset keep = axis("keep", {"true", "false"});
  suite.add("{op} {dtype}:2x3x4x5 axes={axes} keep_dims={keep} fill={usual}",
            reductions(members) * dtypes() * in_turn(masks, keep));
  suite.add("{op} {dtype}:{x} fill={usual}",
            reductions(members) * dtypes() *
                axis("x", {"scalar", "5x1x3 axes=1", "3x1x5 axes=0,-1", "0x3 axes=1", "7x19",
                           "2x2x1x2x3x2x2x3 axes=0,3,5,7", "3x17x19 axes=1", "5x4x33 axes=0,2"}));
  // The identities.
  suite.add("{op} {dtype}:3x0 axes=1 fill={usual}", reductions(members) * dtypes());
  suite.add(
      "{op} {dtype}:{x} axis={axis} keep_dims={keep} last={last} fill=ties",
      searches() * dtypes() *
          all_pairs({keep, axis("last", {"true", "false"}),
                     layouts({"5x3x7", "3x9x19", "2x3x5", "7", "4x1", "0x3", "2x1x2x2x5x1x2x3"},
                             {0, 1, -1, 0, 1, 1, 4})}));
}

// Outputs that saturate or tie, and products of factors of either sign.
void add_quantizations(Suite& suite, const Members& members) {
  // An op that selects an element keeps that element's quantization.
  const auto requantizes = [&](const Op& op) {
    const std::optional<TensorType> output = members.quantized_output(op);
    return output && is_quantized(output->dtype) && output->quantization.scales.empty();
  };
  const Dataset q = axis("q", {"qasymm8", "qasymm8_signed"});
  suite.add("{op} {q}@{in}:{x} axes={axis} out={q}@{out} fill=uniform",
            members.those_that(requantizes).usual() * q *
                layouts({"263x2", "3x263", "67x17"}, {1, 0, 1}) *
                zip(axis("in", {"0.02,100", "0.5,64", "0.9,60"}),
                    axis("out", {"0.013,40", "1,7", "0.004,50"})));
  suite.add("{op} {q}@{in}:{x} axes={axis} fill=near_one",
            members.those_that(stays_near_one).usual() * q * axis("in", {"0.01,10", "0.0125,0"}) *
                layouts({"9x33", "65x19"}, {1, 0}));
}

// Extremes that repeat within and across lanes and work-groups.
void add_ties(Suite& suite) {
  suite.add("{op} {dtype}:{x} axis={axis} last={last} fill={fill}",
            searches() * axis("last", {"true", "false"}) *
                (dtypes() * fills({"ties"}) *
                     layouts({"33x19", "19x33", "5x1031", "1031x5"}, {1, 0, 1, 0}) +
                 floats() * fills({"special"}) * layouts({"79x37", "37x79"}, {1, 0})));
  // Just two, in other lanes, vectors or work-groups.
  const Dataset places =
      zip(axis("first", {0, 7, 255, 70, 1023}), axis("second", {1030, 16, 256, 582, 1029}));
  const auto two_extremes = [](const Row& row) {
    std::vector<std::string> values(1031, "1");
    values[row.integer("first")] = values[row.integer("second")] =
        row["op"] == "arg_min" ? "0" : "2";
    return fmt::to_string(fmt::join(values, ","));
  };
  suite.add("{op} {dtype}:1031={values} last={last}",
            derive(searches() * places, "values", two_extremes) * dtypes() *
                axis("last", {"true", "false"}));
  suite.add("{op} f32:70001 last={last} fill=ties", searches() * axis("last", {"true", "false"}));
}

void add_top_k(Suite& suite, const Members& members) {
  const Dataset largest = axis("largest", {"true", "false"});
  const Dataset sizes =
      zip(axis("n", {1, 2, 7, 16, 19, 33, 67, 67, 130, 257, 300, 1031, 1031, 4099}),
          axis("k", {1, 2, 7, 4, 3, 32, 9, 67, 17, 65, 257, 5, 1025, 100}));
  suite.add(
      "top_k {dtype}:3x{n} k={k} largest={largest} fill={fill}",
      dtypes() * all_pairs({sizes, largest, fills({"uniform", "ties", "special", "negative"})}));
  suite.add("top_k {dtype}:{x} axis={axis} k=4 largest={largest} fill={fill}",
            dtypes() * largest *
                zip(layouts({"9x5", "2x21x3", "17x37", "17x37"}, {0, 1, 1, 1}),
                    fills({"uniform", "ties", "special", "ties"})));
  suite.add("top_k {dtype}:{x} fill=uniform",
            dtypes() * axis("x", {"3x5 k=0", "0x5 k=2", "3x0 k=0", "2x1x2x2x5x1x2x3 k=3 axis=4",
                                  "70001 k=40", "9x37 k=6 largest=false"}));
  suite.add("top_k {dtype}:9=0,-0,nan,-inf,-0,inf,nan,0,-inf k=8 largest={largest}",
            floats() * largest);
  suite.add("{op} {dtype}:2x5=-0,0,-0,0,-0,0,-0,0,-0,0 axis=1", searches() * floats());
  suite.add("{op} {dtype}:2x3=-inf,-inf,-inf,inf,inf,inf {along}=1", all_ops(members) * floats());
}

void precommit(Suite& suite, const Members& members) {
  add_tails(suite, members);
  add_values(suite, members);
  add_long_rows(suite, members);
  add_axes(suite, members);
  add_quantizations(suite, members);
  add_ties(suite);
  add_top_k(suite, members);
}

void nightly(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:{x} {along}=0 fill={usual}",
            all_ops(members) * dtypes() * every_residue("n") * axis("x", {"{n}x19", "7x{n}"}));
  suite.add("{op} {dtype}:{x} {along}={axis}",
            all_ops(members) * dtypes() * layouts({"3x70001", "4099x33", "17x129x35"}, {1, 0, 1}));
  const auto only = [&](std::string_view op) {
    return filter(all_ops(members), [=](const Row& row) { return row["op"] == op; });
  };
  // The scale is stated, since fitting it would take all of the input.
  suite.add("{op} qasymm8@0.5,117:2097155x1025 axes=1 out=qasymm8@39,25 fill=uniform",
            only("reduce_sum"));
  suite.add("{op} qasymm8@0.5,117:2097155x1025 axis=1 fill=uniform", only("arg_max"));
}

}  // namespace

Family reduction_family(const Catalogue& catalogue) {
  const OpenFamily family{"reduction",
                          smoke,
                          precommit,
                          nightly,
                          {"{op} {dtype}:1024x1024 axes=0", "{op} {dtype}:1024x1024 axes=1"}};
  return family.in(catalogue);
}

}  // namespace assay
