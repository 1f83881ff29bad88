// Products of float activations with coded weights or other floats, and the conversions around
// them.
#include <assay/axes.h>

#include "datasets/suites/coverage.h"
#include "datasets/suites/families.h"
#include "framework/support/parts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::string_view layer = "fully_connected {dtype}:{m}x{k} {w}:{n}x{k}";
constexpr std::string_view nbits =
    "matmul_nbits {dtype}:{m}x{k} {w}:{n}x{k} {dtype}:{n}x{groups} {rest} block={block}";

Dataset named(const std::string& name, DTypeSet dtypes) {
  std::vector<std::string> names;
  for (const DType dtype : dtypes) names.emplace_back(name_of(dtype));
  return axis(name, names);
}

Dataset f32() { return axis("dtype", {"f32"}); }
Dataset halves() { return axis("dtype", {"f16", "bf16"}); }
Dataset formats() { return named("w", block_dtypes); }

Dataset byte_weights() {
  return axis("w", {"qsymm8@0.002..0.009", "qsymm8@0.007", "qasymm8@0.002..0.009,3/128/250/...",
                    "qasymm8_signed@0.006,-11"});
}

// From "MxKxN", as the cells m, k and n. `unit` names the cell that takes K.
Dataset sizes(const std::vector<std::string>& texts, const std::string& unit = "k") {
  Dataset result;
  for (const std::string& text : texts) {
    const std::vector<std::string_view> parts = split(text, 'x');
    result.rows.push_back({{{"m", std::string(parts[0])},
                            {unit, std::string(parts[1])},
                            {"n", std::string(parts[2])}}});
  }
  return result;
}

// Gives rows of formats a depth `k` of so many `blocks`.
Dataset in_blocks(const Dataset& rows) {
  return derive(rows, "k", [](const Row& row) {
    return std::to_string(row.integer("blocks") * info_of(parse_dtype(row["w"])).block_elements);
  });
}

Dataset with_groups(const Dataset& rows) {
  return derive(rows, "groups", [](const Row& row) {
    return std::to_string(parts_of(row.integer("k"), row.integer("block")));
  });
}

Dataset block_sizes(const std::vector<std::string>& texts) { return sizes(texts, "blocks"); }

// What follows the scales of matmul_nbits.
Dataset nbits_extras() {
  return axis("rest", {"", "{w}:{n}x{groups}", "{w}:{n}x{groups} {dtype}:{n}",
                       "{dtype}:{n}x{groups}", "{w}:0 {dtype}:{n}"});
}

void smoke(Suite& suite) {
  const std::string plain = std::string(layer) + " fill=uniform";
  suite.add(plain,
            f32() * (formats() + axis("w", {"qsymm8@0.002..0.009", "f16"})) * sizes({"3x256x5"}));
  suite.add("matmul_nbits {dtype}:3x96 u4:5x96 {dtype}:5x3 u4:5x3 fill=uniform", floats());
  suite.add("expert_matmul {dtype}:5x64 q4_0:4x7x64 s32:5x2 fill=uniform", floats());
  suite.add("dynamic_quantize {dtype}:3x70 span=32 fill=uniform", floats());
  suite.add("dequantize {w}:3x256 fill=uniform", formats());
  suite.add("gather {w}:5x256 s32:3 fill=uniform", formats());
  suite.add("cast {w}:3x37 out=f32 fill=uniform", named("w", storage_float_dtypes + packed_dtypes));
}

// A kernel may take one format alone, so each has every kind of case.
void add_block_layers(Suite& suite) {
  const std::string plain = std::string(layer) + " fill=uniform";
  suite.add(std::string(layer), in_blocks(f32() * formats() * block_sizes({"5x3x9"})));
  suite.add(std::string(layer) + " fill={fill}",
            in_blocks(f32() * formats() * block_sizes({"1x2x16"}) *
                      fills({"maximum", "every_value", "sweep", "extremes"})));
  suite.add(plain, in_blocks(f32() * formats() *
                             block_sizes({"1x1x1", "1x5x7", "2x4x8", "3x7x2", "4x1x35", "7x2x13",
                                          "17x1x19", "8x2x16", "0x1x3", "2x0x3"})));
  suite.add(std::string(layer) + " fill={fill}",
            f32() * formats() *
                zip(sizes({"1x4096x8", "4x4096x4", "1x14336x3"}),
                    fills({"uniform", "exact", "uniform"})));
  suite.add(std::string(layer) + " {rest} fill={fill}",
            in_blocks(halves() * formats() *
                      zip(block_sizes({"1x3x9", "5x2x17"}), fills({"uniform", "exact"})) *
                      axis("rest", {"{dtype}:{n}"})));
  suite.add(std::string(layer) + " {rest} fill=uniform",
            in_blocks(in_turn(
                formats() * block_sizes({"1x2x11", "6x3x8"}),
                zip(axis("dtype", {"f32", "f16", "f32"}),
                    axis("rest", {"f32:{n} clamp=0,1.5", "f32:{n} out=f32", "f32:{n} out=f16"})))));
}

void add_byte_layers(Suite& suite) {
  suite.add(std::string(layer) + " f32:{n}", f32() * byte_weights() * sizes({"5x67x9"}));
  suite.add(std::string(layer) + " fill=uniform",
            f32() * byte_weights() *
                sizes({"1x1x2", "1x35x17", "2x16x8", "7x131x3", "17x33x35", "1x4099x5", "3x0x2"}));
  suite.add(std::string(layer) + " {dtype}:{n} fill={fill}",
            halves() * byte_weights() *
                zip(sizes({"1x259x7", "8x64x16"}), fills({"positive", "uniform"})));
}

void add_mixed_floats(Suite& suite) {
  const DTypeSet any_float = float_dtypes + storage_float_dtypes;
  const Dataset pairs =
      filter(named("dtype", any_float) * named("w", any_float),
             [](const Row& row) { return row["dtype"] != row["w"] || row["w"].starts_with("f8"); });
  const Dataset both = axis("product", {std::string(layer), "matmul {dtype}:{m}x{k} {w}:{k}x{n}"});
  suite.add("{product} out={out} fill={fill}",
            both * pairs *
                zip(zip(sizes({"9x35x19", "1x515x7"}), fills({"uniform", "exact"})),
                    axis("out", {"{dtype}", "f32"})));
  suite.add("{product} fill=special", both * f32() * named("w", any_float) * sizes({"5x19x7"}));
  suite.add("{product} out={out} fill=uniform",
            both *
                zip(zip(named("dtype", float_dtypes), named("w", float_dtypes)),
                    axis("out", {"f16", "f32", "f32"})) *
                sizes({"2x4096x3"}));
}

void add_nbits(Suite& suite) {
  const Dataset widths = axis("w", {"u4", "u2", "u8"});
  const Dataset usual = axis("block", {32});
  suite.add(std::string(nbits), with_groups(f32() * axis("w", {"u4"}) * usual * sizes({"5x96x9"}) *
                                            axis("rest", {"", "{w}:{n}x{groups} f32:{n}"})));
  // Odd counts of groups and odd depths start rows inside a byte.
  const Dataset shapes =
      zip(sizes({"1x16x1", "1x160x7", "4x77x5", "2x200x16", "9x384x19", "3x300x8", "1x4096x4"}),
          axis("block", {16, 32, 16, 64, 128, 256, 32}));
  suite.add(std::string(nbits) + " fill=uniform",
            with_groups(f32() * widths * shapes * axis("rest", {"", "{w}:{n}x{groups}"})));
  // A few rows on long groups, over several panels of columns.
  suite.add("matmul_nbits f32:{m}x200 u4:53x200 f32:53x4 block=64 fill=uniform", range("m", 2, 4));
  suite.add(
      std::string(nbits) + " fill={fill}",
      with_groups(
          in_turn(floats() * (widths + axis("w", {"s4", "s2", "s8"})) * nbits_extras(), shapes) *
          fills({"exact"})));
  suite.add(std::string(nbits) + " fill={fill}",
            with_groups(floats() * widths * usual * sizes({"4x128x8"}) * axis("rest", {""}) *
                        fills({"uniform", "extremes"})));
  // Zero points with fractions; one scale for a row; and blocks with bf16 scales.
  suite.add(
      "matmul_nbits f32:5x128 u4:9x128 {rest} fill={fill}",
      axis("rest", {"f32:9x4 f32:9x4", "f32:9x1 u4:0 f32:9 block=128", "bf16:9x4 u4:0 f32:9"}) *
          fills({"uniform", "positive", "extremes"}));
  suite.add("matmul_nbits {line} fill=uniform",
            axis("line", {"f32:2x3x64 u4:5x64 f32:5x2", "f32:3x192 u4:8x192 bf16:8x2 block=96",
                          "f32:1x64 u4:8x64 f16:8x2", "f32:0x32 u4:3x32 f32:3x1",
                          "f32:2x0 u4:3x0 f32:3x0", "f32:5x100 u4:9x100 f32:9x1 block=128"}));
}

void add_experts(Suite& suite) {
  const std::string line = "expert_matmul {dtype}:{x}x{k} {w}:{experts}x{n}x{k} s32:{routes}";
  const auto routings = [](const std::vector<std::string>& x,
                           const std::vector<std::string>& routes,
                           const std::vector<std::string>& experts) {
    return zip(zip(axis("x", x), axis("routes", routes)), axis("experts", experts));
  };
  const Dataset usual = routings({"1", "7", "5x2"}, {"1x2", "7x3", "5x2"}, {"4", "5", "3"});
  const Dataset rare =
      routings({"35", "3", "0", "2"}, {"35x1", "3x3", "0x2", "2x8"}, {"2", "2", "2", "67"});
  const Dataset float_weights = axis("w", {"{dtype}"});
  suite.add(line + " fill=uniform", f32() * formats() * usual * axis("k", {256}) * axis("n", {9}) +
                                        floats() * (float_weights + axis("w", {"q8_0"})) *
                                            (usual + rare) * axis("k", {96}) * axis("n", {8}) +
                                        f32() * axis("w", {"f16", "bf16", "f8e4m3"}) * usual *
                                            axis("k", {37}) * axis("n", {5}));
  // Rows that fill the panels of repacked weights, and more experts than a byte counts.
  suite.add("expert_matmul f32:5x256 {w}:3x16x256 s32:5x2 fill=uniform", formats());
  suite.add("expert_matmul f32:3x32 {w}:384x2x32 s32:3x8 fill=uniform", axis("w", {"q4_0", "f32"}));
  suite.add("expert_matmul f32:9x256 {w}:4x8x256 s32:9x2", axis("w", {"q4_0", "f32"}));
  suite.add("expert_matmul f32:1x4096 {w}:3x4x4096 s32:1x2 fill={fill}",
            axis("w", {"q4_0", "q4_k", "mxfp4", "f16"}) * fills({"uniform", "exact"}));
}

// Just large enough that a GPU's kernels are built for their layouts and rows, and split the depth.
void add_large_layers(Suite& suite) {
  suite.add(
      "{line} fill=uniform",
      axis("line",
           {"fully_connected f32:1x4096 q4_k:259x4096 f32:259",
            "fully_connected f16:2x16384 q6_k:35x16384", "fully_connected bf16:17x64 q4_0:6347x64",
            "fully_connected f16:131x512 q4_k:197x512 f16:197",
            "fully_connected f32:35x1024 q8_0:35x1024",
            "fully_connected f16:7x1000 qsymm8@0.002..0.009:163x1000",
            "matmul_nbits f16:9x1024 u4:131x1024 f16:131x8 u4:131x8 block=128",
            "matmul_nbits f32:5x1100 u8:200x1100 bf16:200x18 f32:200x18 block=64",
            "expert_matmul f32:1x1024 mxfp4:8x515x1024 s32:1x2",
            "expert_matmul f16:67x256 f16:4x35x256 s32:67x2",
            "fully_connected f32:16x1028 f32:67x1028", "fully_connected bf16:13x2048 bf16:43x2048",
            "matmul f16:7x1024 f16:1024x168", "matmul f32:1x4096 f32:4096x260"}));
}

void add_conversions(Suite& suite) {
  suite.add("dequantize {w}:9x512", formats());
  suite.add("dequantize {w}:256x{k} fill=every_value", in_blocks(formats() * axis("blocks", {1})));
  suite.add("dequantize {w}:{x}x{k} out={out} fill=uniform",
            in_blocks(formats() * zip(zip(axis("x", {"1", "2x3", "0"}), axis("blocks", {1, 5, 1})),
                                      axis("out", {"f16", "bf16", "f32"}))));
  suite.add("gather {w}:{x}x{k} {rest}",
            in_blocks(formats() *
                      zip(zip(axis("x", {"37", "3x5", "7"}), axis("blocks", {3, 1, 2})),
                          axis("rest", {"s32:19 fill=sweep", "s64:2x3 axis=1 out=f16 fill=extremes",
                                        "s32:scalar fill=uniform"}))));

  const Dataset small_floats = named("w", storage_float_dtypes);
  const Dataset small = small_floats + named("w", packed_dtypes);
  suite.add("cast {w}:263 out={dtype} fill=every_value", small * floats());
  suite.add("cast {dtype}:263 out={w} fill={fill}",
            floats() * small * fills({"wide", "sweep", "special", "halves"}));
  suite.add("cast f16:65543 out={w} fill=every_value", small_floats);
  suite.add("cast {pair} fill=uniform", small *
                                            axis("pair", {"{w}:{x} out=f32", "f32:{x} out={w}",
                                                          "{w}:{x} out=s32", "s8:{x} out={w}"}) *
                                            axis("x", {"scalar", "3x5", "2x0", "4099"}));

  const Dataset symmetries = axis("symmetric", {"false", "true"});
  suite.add("dynamic_quantize f32:5x70 span={span} symmetric={symmetric}",
            axis("span", {0, 32}) * symmetries);
  suite.add("dynamic_quantize {dtype}:{x} symmetric={symmetric} fill=uniform",
            floats() * symmetries *
                axis("x", {"scalar", "3x0 span=4", "70001", "3x259 span=259", "2x3x512 span=256",
                           "4x33 span=16", "67x3 span=7"}));
}

void precommit(Suite& suite) {
  add_block_layers(suite);
  add_byte_layers(suite);
  add_mixed_floats(suite);
  add_nbits(suite);
  add_experts(suite);
  add_large_layers(suite);
  add_conversions(suite);
}

void nightly(Suite& suite) {
  suite.add(std::string(layer),
            floats() * (formats() + byte_weights()) * sizes({"1x4096x67", "35x2304x37"}));
  suite.add(std::string(layer) + " fill=uniform",
            in_blocks(f32() * formats() * range("size", 1, 17) *
                      block_sizes({"{size}x2x19", "5x2x{size}"})) +
                f32() * formats() * sizes({"131x512x259"}));
  suite.add(std::string(nbits),
            with_groups(floats() * axis("w", {"u4", "u2", "u8"}) * nbits_extras() *
                        axis("block", {16, 128}) * sizes({"19x1100x35"})));
  suite.add("expert_matmul {dtype}:67x512 {w}:16x35x512 s32:67x4", floats() * formats());
}

}  // namespace

Family quantized_products_family() { return {"quantized_products", smoke, precommit, nightly}; }

}  // namespace assay
