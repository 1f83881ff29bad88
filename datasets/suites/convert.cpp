#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"

namespace assay {
namespace {

Dataset renamed(Dataset dtypes, const std::string& name) {
  for (Row& row : dtypes.rows) row.cells[0].first = name;
  return dtypes;
}

Dataset quantized() {
  return filter(every_dtype(), [](const Row& row) { return row["dtype"].starts_with('q'); });
}

// Other scales than every_dtype's, so that a cast within one dtype requantizes.
Dataset targets() {
  return axis("out", {"f32", "f16", "bf16", "u8", "s8", "u16", "s16", "u32", "s32", "s64", "bool",
                      "qasymm8@0.031,90", "qasymm8_signed@0.07,14", "qsymm8@0.045",
                      "qasymm16@0.0031,20001", "qsymm16@0.0007"});
}

Dataset float_targets() { return renamed(floats(), "out"); }
Dataset quantized_targets() { return renamed(quantized(), "out"); }

// Ties of f16 and bf16 beside even and odd neighbours, the ends of their ranges, and the values
// round each integer dtype's ends. 37 of them, so that some fall in a vector's tail.
constexpr std::string_view hard_floats =
    "f32:37=1.00048828125,1.00146484375,1.00390625,1.01171875,1.0004884,1.0039064,65519,65520,"
    "3.39e38,3.4e38,6.1035e-5,-0.99999994,127.5,128,-128.9,-129,255.9,256,32767.9,32768,-32769,"
    "65535.9,65536,2147483520,2147483648,-2147483904,4294967040,4294967296,9.223371487e18,"
    "9.223372037e18,-9.3e18,-3e38,0.5,-1.00048828125,-1.01171875,-1.00390625,0.99999994";

// Scales along each axis of a 3x5x19 tensor, with zero points that differ too.
Dataset channels() {
  return zip(axis("axis", {0, 1, 2, -1, 0, 1, 2}),
             axis("channels",
                  {"qsymm8@0.01..0.04", "qsymm8@0.04..0.005", "qsymm8@0.005..0.04",
                   "qsymm16@0.0001..0.0004", "qasymm8@0.01/0.02/0.005,3/128/250",
                   "qasymm8_signed@0.01..0.03,-100/5/0/77/-3", "qasymm16@0.0001..0.0004,30011"}));
}

void smoke(Suite& suite) {
  suite.add("cast {dtype}:3x37 out={out} fill=wide",
            in_turn(every_dtype(), axis("out", {"f16", "f32", "s32"})));
  suite.add("quantize f32:3x37 out={out} fill=uniform", quantized_targets());
  suite.add("dequantize {dtype}:3x37 fill=uniform", quantized());
}

void add_casts(Suite& suite) {
  const Dataset bytes = filter(every_dtype(), [](const Row& row) {
    return row["dtype"].substr(0, row["dtype"].find('@')).find('8') != std::string::npos;
  });
  suite.add("cast {dtype}:263 out={out} fill={fill}",
            (every_dtype() * fills({"sweep", "extremes"}) + bytes * fills({"every_value"}) +
             floats() * fills({"special", "wide"})) *
                targets());
  suite.add("cast " + std::string(hard_floats) + " out={out}", targets());
  // Each dtype to and from f32 has every tail; each other pair has a few.
  suite.add("cast {dtype}:{n} out=f32 fill=wide",
            every_dtype() * (tail_lengths(32) + past_blocks()));
  suite.add("cast f32:{n} out={out} fill=wide", targets() * (tail_lengths(32) + past_blocks()));
  suite.add("cast {dtype}:{n} out={out} fill={fill}",
            every_dtype() * targets() *
                zip(axis("n", {3, 31, 45}), fills({"extremes", "sweep", "wide"})));
  suite.add("cast {dtype}:4099 out={out} fill=wide", floats() * targets());
}

void add_quantizations(Suite& suite) {
  suite.add("quantize {dtype}:1031 out={out}", floats() * quantized_targets());
  suite.add("dequantize {dtype}:1031 out={out}", quantized() * float_targets());
  // Exact ties, with even and odd zero points.
  const Dataset ties =
      axis("out", {"qasymm8@1,128", "qasymm8@1,7", "qasymm8_signed@1,-3", "qasymm8_signed@2,0",
                   "qsymm8@1", "qasymm16@1,30011", "qsymm16@1"});
  suite.add("quantize {dtype}:{n} out={out} fill=halves", floats() * ties * axis("n", {15, 263}));
  const Dataset f32 = axis("dtype", {"f32"});
  const Dataset lengths = every_tail() + past_blocks();
  suite.add(
      "quantize {dtype}:{n} out={out} fill=uniform",
      (f32 * lengths + axis("dtype", {"f16", "bf16"}) * tail_lengths(16)) * quantized_targets());
  suite.add("quantize {dtype}:{n} out={out} fill={fill}",
            floats() * quantized_targets() * axis("n", {3, 15}) * fills({"special", "extremes"}));
  suite.add("dequantize {dtype}:{n} out={out} fill=uniform",
            quantized() *
                (axis("out", {"f32"}) * lengths + axis("out", {"f16", "bf16"}) * tail_lengths(16)));
  suite.add("dequantize {dtype}:263 out={out} fill=every_value",
            (q8() + axis("dtype", {"qsymm8@0.03", "qasymm8@0.25,255", "qasymm8_signed@3,-128"})) *
                float_targets());
  suite.add("quantize {dtype}:3x5x19 axis={axis} out={channels} fill=uniform",
            floats() * channels());
  suite.add("dequantize {channels}:3x5x19 axis={axis} out={out} fill=uniform",
            channels() * float_targets());
}

void precommit(Suite& suite) {
  add_casts(suite);
  add_quantizations(suite);
  suite.add(
      "{case} fill=uniform",
      (axis("case", {"cast {dtype}:{x} out=f16"}) * every_dtype() +
       axis("case", {"quantize f32:{x} out={dtype}", "dequantize {dtype}:{x}"}) * quantized()) *
          axis("x", {"scalar", "3x0x2", "2x1x2x3x1x2x2x3", "7x9x11"}));
}

void nightly(Suite& suite) {
  const Dataset halves = filter(
      every_dtype(), [](const Row& row) { return row["dtype"].find("16") != std::string::npos; });
  suite.add("cast {dtype}:65543 out={out} fill=every_value", halves * targets());
  suite.add("quantize {dtype}:65543 out={out} fill=every_value",
            axis("dtype", {"f16", "bf16"}) * quantized_targets());
  suite.add("dequantize {dtype}:65543 out={out} fill=every_value", quantized() * float_targets());
  suite.add("cast {dtype}:{n} out={out} fill=sweep", every_dtype() * targets() * vector_tails("n"));
}

}  // namespace

Family convert_family() { return {"convert", smoke, precommit, nightly}; }

}  // namespace assay
