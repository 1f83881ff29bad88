#include <assay/axes.h>

#include <algorithm>

#include "datasets/suites/coverage.h"
#include "datasets/suites/members.h"

namespace assay {
namespace {

Dataset typed_ops(const Members& members) {
  const Dataset listed = floats() + q8();
  return members.usual() * (listed + members.dtypes_beyond(listed));
}

// A setting that starts with a word parameter picks another formula, so it meets every value too.
Dataset other_formulas(const Members& members) {
  std::vector<std::string> formulas;
  for (const Op* op : members.ops()) {
    for (const std::string& params : op->hints.other_params) {
      const auto picks = [&](const Param& param) {
        return param.kind == Param::Kind::word && params.starts_with(param.name + "=");
      };
      if (std::ranges::any_of(op->params, picks)) formulas.push_back(op_with(*op, params));
    }
  }
  return ops(formulas);
}

// Where approximations change their method or run out of range: beside 1/2, 1 and 3, at the limits
// of exp, and at multiples of pi/2.
constexpr std::string_view hard_values =
    "47=0,-0,0.49999997,-0.49999997,0.50000006,0.99999994,1,1.0000001,-1,0.9999,1.0001,0.70710677,"
    "1.4142135,2.9999998,3,-2.9999998,-3,-3.0000002,88.3,88.72,88.73,89,-87.3,-87.4,-88.8,-103,"
    "-105,44.5,-44.5,9.1,-9.1,17,-17,3.9,-5.6,1.5707964,3.1415927,-4.712389,6.2831855,355,"
    "52516.434,1e-4,2.5,-1.5,0.5,-0.5,-2.5";
// The last f32s with a fraction, the first without, and the ends of s32.
constexpr std::string_view large_values =
    "11=103993,4194304.5,8388607.5,-8388607.5,8388609,-8388609,2147483648,-2147483904,4.3e9,"
    "4194305.5,16777215";

void smoke(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:3x37 fill={usual}", typed_ops(members));
}

void add_floats(Suite& suite, const Members& members) {
  const Dataset all = (members.usual() + other_formulas(members)) * floats();
  suite.add("{op} {dtype}:{n} fill={fill}",
            all * zip(axis("n", {1031, 2063, 2063, 263, 79, 271}),
                      fills({"uniform", "wide", "sweep", "halves", "extremes", "special"})));
  // A tail may have code of its own, so it meets every kind of value too.
  suite.add("{op} {dtype}:{n} fill={fill}",
            all * axis("n", {3, 7, 15, 31}) * fills({"special", "sweep", "halves", "extremes"}));
  suite.add("{op} {dtype}:" + std::string(hard_values), all);
  suite.add("{op} f32:" + std::string(large_values), members.usual());
  suite.add("{op} {dtype}:65543 fill=every_value",
            members.usual() * axis("dtype", {"f16", "bf16"}));
  suite.add("{op} {dtype}:{x}", all * axis("x", {"1=nan", "3=inf,-inf,-100", "3=2.5,-0.5,100"}));
  suite.add("{op} {dtype}:271 fill={fill}", members.with_other_params() * floats() *
                                                fills({"uniform", "wide", "sweep", "special"}));
}

void add_quantized(Suite& suite, const Members& members) {
  suite.add("{op} {dtype}:271 fill=every_value",
            (members.usual() + members.with_other_params()) * q8());
  // Outputs that saturate or tie, and inputs that are fine, coarse, or of one sign.
  const auto scales = [](const std::string& dtype, const std::vector<std::string>& inputs,
                         const std::vector<std::string>& outputs) {
    return axis("q", {dtype}) * zip(axis("in", inputs), axis("out", outputs));
  };
  const Dataset quantizations =
      scales("qasymm8", {"0.0078125,128", "0.1,0", "0.5,131", "0.021,255", "0.3,90"},
             {"0.015625,101", "0.013,60", "1,121", "0.0037,200", "0.0001,128"}) +
      scales("qasymm8_signed", {"0.0078125,0", "0.1,-128", "0.5,3", "0.021,127", "0.3,-38"},
             {"0.015625,-27", "0.013,-68", "1,-7", "0.0037,72", "0.0001,0"});
  suite.add("{op} {q}@{in}:{values} out={q}@{out}",
            members.usual() * quantizations *
                axis("values", {"271 fill=every_value", "15 fill=uniform"}));
}

void precommit(Suite& suite, const Members& members) {
  const Dataset all = typed_ops(members);
  suite.add("{op} {dtype}:{n} fill={usual}", all * (every_tail() + past_blocks()));
  suite.add("{op} {dtype}:{x} fill={usual}",
            all * axis("x", {"scalar", "3x0", "2x1x2x3x1x2x2x3", "3x5x16", "19x3"}));
  add_floats(suite, members);
  add_quantized(suite, members);
}

void nightly(Suite& suite, const Members& members) {
  const Dataset all = members.usual() + members.with_other_params();
  suite.add("{op} {dtype}:65543 fill=every_value", all * axis("dtype", {"f16", "bf16"}));
  suite.add("{op} f32:100003", all);
  suite.add("{op} {dtype}:{n} fill=sweep", members.usual() * floats() * every_residue("n"));
  suite.add("relu qasymm8@0.05,117:2147483717 fill=uniform");
}

}  // namespace

Family unary_family(const Catalogue& catalogue) {
  const OpenFamily family{"unary", smoke, precommit, nightly, {"{op} {dtype}:512x1024"}};
  return family.in(catalogue);
}

}  // namespace assay
