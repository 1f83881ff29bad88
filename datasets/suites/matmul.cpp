// matmul and fully_connected.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"
#include "datasets/suites/layers.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::string_view matmul = "matmul {dtype}:{m}x{k} {weights}:{k}x{n}";
constexpr std::string_view layer = "fully_connected {dtype}:{m}x{k} {weights}:{n}x{k} {bias}:{n}";

Dataset both() { return axis("product", {std::string(matmul), std::string(layer)}); }

// From "MxKxN".
Dataset sizes(const std::vector<std::string>& texts) {
  Dataset result;
  for (const std::string& text : texts) {
    const std::vector<std::string_view> parts = split(text, 'x');
    result.rows.push_back({{{"m", std::string(parts[0])},
                            {"k", std::string(parts[1])},
                            {"n", std::string(parts[2])}}});
  }
  return result;
}

Dataset transposes() {
  return axis("product",
              {"matmul {dtype}:{k}x{m} {weights}:{k}x{n} transpose_a=true",
               "matmul {dtype}:{m}x{k} {weights}:{n}x{k} transpose_b=true",
               "matmul {dtype}:{k}x{m} {weights}:{n}x{k} transpose_a=true transpose_b=true"});
}

// Both ops in every dtype, and fully_connected with its other weights.
Dataset every_kind() {
  return both() * layer_dtypes() + axis("product", {std::string(layer)}) * symmetric_weights();
}

void smoke(Suite& suite) {
  suite.add("{product} fill=uniform", both() * layer_dtypes() * sizes({"9x21x19"}));
}

// One size leaves every remainder, while the other two span a whole tile and a part of one.
void add_tails(Suite& suite) {
  suite.add("{product} fill=uniform",
            every_kind() * every_residue("size") * sizes({"9x11x{size}", "9x{size}x19"}));
  suite.add("{product} fill=uniform", every_kind() * range("size", 1, 33) * sizes({"{size}x9x19"}));
  suite.add("{product} fill=uniform", transposes() * layer_dtypes() * range("size", 1, 17) *
                                          sizes({"{size}x11x19", "9x{size}x19", "9x11x{size}"}));
  // Vectors have paths of their own.
  suite.add("{product} fill=uniform", (every_kind() + transposes() * layer_dtypes()) *
                                          sizes({"1x1x1", "1x67x35", "35x67x1", "1x259x5",
                                                 "18x2x23", "19x37x21", "16x32x48"}));
}

void add_blocks(Suite& suite) {
  const Dataset past_blocks = sizes({"9x257x17", "5x515x9", "5x1031x9", "3x4099x5", "131x5x18",
                                     "521x3x9", "5x7x259", "3x5x1031", "2x3x4099"});
  suite.add("{product} fill={fill}", every_kind() * past_blocks * fills({"uniform", "exact"}));
  suite.add("{product} fill=uniform", every_kind() * sizes({"64x32x64", "67x69x71"}));
  // So many columns repay the packing of A.
  suite.add("{product} fill=uniform",
            every_kind() * sizes({"13x19x99", "7x42x109", "6x5x120", "8x661x104"}));
  suite.add("{product} fill=uniform",
            transposes() * layer_dtypes() * sizes({"5x515x9", "131x5x18", "5x7x259"}));
  const Dataset f32 = filter(layer_dtypes(), [](const Row& row) { return row["dtype"] == "f32"; });
  suite.add("{product} fill=exact", both() * f32 * sizes({"131x259x133", "128x16x256"}));
  // Deep enough for a kernel that cuts f32 into narrower parts, which must mind infinities.
  suite.add("{product} fill=special", both() * f32 * sizes({"70x160x136", "9x512x202"}));
  suite.add("{product} fill=exact",
            both() * layer_dtypes() * sizes({"1x70001x2", "66001x1x1", "1x1x66001"}));
}

void add_values(Suite& suite) {
  suite.add("{product}", every_kind() * sizes({"13x19x21"}));
  suite.add("{product} fill={fill}",
            every_kind() * sizes({"3x2053x5"}) * fills({"positive", "exact", "uniform"}));
  const Dataset float_layers =
      filter(layer_dtypes(), [](const Row& row) { return row["bias"] != "s32"; });
  suite.add("{product} fill=special",
            both() * float_layers *
                sizes({"35x5x33", "37x35x9", "17x1x17", "19x14x18", "33x16x32", "1x7x67"}));
  suite.add(std::string(layer) + " clamp=0,6 fill=special", float_layers * sizes({"19x7x21"}));
  // Pairs of products overflow 16 bits, and the longest sums need 31.
  const Dataset lopsided = filter(both() * lopsided_weights(), [](const Row& row) {
    return row["product"] == layer || !row["weights"].starts_with("qsymm8");
  });
  suite.add("{product} fill={fill}", lopsided * zip(sizes({"9x35x17", "9x3x17", "2x20011x3"}),
                                                    fills({"extremes", "extremes", "maximum"})));
  const Dataset requantized = filter(both() * requantizations(), [](const Row& row) {
    return row["product"] == layer || !row["weights"].starts_with("qsymm8");
  });
  suite.add("{product} out={out} fill={fill}", requantized * sizes({"19x13x23"}));
}

void add_batches(Suite& suite) {
  const Dataset batches = broadcast_masks({2, 3}, 2) + zip(axis("a", {"4", "3", "2x1x2x1x1x2"}),
                                                           axis("b", {"4", "2x1", "2x1x2x2"}));
  suite.add("matmul {dtype}:{a}x5x7 {weights}:{b}x7x9 fill=uniform", layer_dtypes() * batches);
  suite.add(
      "matmul {operands} fill=uniform",
      layer_dtypes() *
          axis("operands", {"{dtype}:3x9x7 {weights}:7x17", "{dtype}:9x7 {weights}:3x7x17",
                            "{dtype}:3x7x9 {weights}:7x5 transpose_a=true",
                            "{dtype}:2x9x7 {weights}:2x5x7 transpose_b=true",
                            "{dtype}:2x1x7x9 {weights}:3x5x7 transpose_a=true transpose_b=true",
                            "{dtype}:0x2x3 {weights}:1x3x4"}));
  suite.add("matmul f32:66001x1x2 f32:66001x2x1 fill=exact");
}

void precommit(Suite& suite) {
  add_tails(suite);
  add_blocks(suite);
  add_values(suite);
  add_batches(suite);
  const Dataset kinds = layer_dtypes() + symmetric_weights();
  suite.add("fully_connected {dtype}:{m}x{k} {weights}:{n}x{k} {with} clamp={clamp} fill=uniform",
            kinds * all_pairs({clamps(), axis("with", {"", "{bias}:{n}"}),
                               sizes({"1x35x37", "11x27x19", "5x515x9", "7x11x100"})}));
  suite.add("fully_connected {dtype}:5x19 {dtype}:21x19 f32:21 fill=uniform",
            axis("dtype", {"f16", "bf16"}));
  suite.add("{product} fill=uniform", both() * layer_dtypes() * sizes({"0x3x5", "3x0x5", "3x5x0"}));
}

// As a dynamically quantized model has them.
void add_unquantized_results(Suite& suite) {
  const Dataset shapes = sizes({"1x67x35", "13x19x21", "9x1031x24"});
  suite.add(
      "{product} fill=uniform",
      shapes * axis("product",
                    {"matmul qasymm8@1,117:{m}x{k} qasymm8@1,139:{k}x{n} out=s32",
                     "fully_connected qasymm8@1,128:{m}x{k} qsymm8@1:{n}x{k} out=s32",
                     "matmul qasymm8_signed@0.02,-5:{m}x{k} qasymm8_signed@0.004,9:{k}x{n} out=f16",
                     "fully_connected qasymm8@0.02,117:{m}x{k} qsymm8@0.002..0.008:{n}x{k} s32:{n} "
                     "out=f32"}));
}

void nightly(Suite& suite) {
  add_unquantized_results(suite);
  const Dataset kinds = every_kind() + transposes() * layer_dtypes();
  suite.add("{product} fill=uniform", kinds * every_residue("size") *
                                          sizes({"{size}x17x35", "17x{size}x35", "17x35x{size}"}));
  suite.add("{product} fill={fill}", kinds * fills({"uniform", "exact"}) *
                                         sizes({"259x131x261", "37x4099x35", "128x256x256"}));
  suite.add(
      "matmul qasymm8@0.02,117:2097155x1025 qasymm8@0.004,139:1025x1 out=qasymm8@0.27,175 "
      "fill=uniform");
}

}  // namespace

Family matmul_family() { return {"matmul", smoke, precommit, nightly}; }

}  // namespace assay
