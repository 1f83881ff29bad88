#include <gtest/gtest.h>

#include <algorithm>

#include "datasets/patterns.h"
#include "framework/op/block.h"
#include "tests/validation/contract_lines.h"
#include "validation/turns.h"

namespace assay {
namespace {

bool is_near(double value, double wanted, double room) {
  return value == wanted || std::abs(value - wanted) <= room ||
         (std::isnan(value) && std::isnan(wanted));
}

bool agrees(const Bounded& block, const Bounded& plain) {
  constexpr double close = 1e-3;
  if (block.ignored && plain.ignored) return true;
  return block.ignored == plain.ignored && block.stored == plain.stored &&
         block.may_overflow == plain.may_overflow && block.low == plain.low &&
         block.high == plain.high && is_near(block.value, plain.value, 1e-6 * plain.bound) &&
         is_near(block.bound, plain.bound,
                 close * (plain.bound + plain.rms * plain.rms_multiple)) &&
         is_near(block.rms, plain.rms, close * plain.rms) &&
         is_near(block.rms_multiple, plain.rms_multiple, close * plain.rms_multiple);
}

// False if the op leaves the case to its plain oracle.
bool expect_agreement(const Case& test_case, const Arithmetic& arithmetic,
                      const std::vector<Tensor>& inputs) {
  const Call call{inputs, test_case.signature.params, test_case.signature.outputs, arithmetic};
  const BlockOracle blocks = test_case.op->block_oracle(call);
  if (blocks.count == 0) return false;
  const Oracle oracle = test_case.op->oracle(call);
  std::vector<int64_t> starts{0};  // of each output among the visits
  for (const TensorType& output : call.outputs) starts.push_back(starts.back() + output.size());
  std::vector<int> visits(starts.back());
  Block block;
  for (int64_t number = 0; number < blocks.count; ++number) {
    blocks.compute(number, block);
    for (int64_t i = 0; i < std::ssize(block.elements); ++i) {
      const int64_t index = flat_index(block, i);
      ++visits.at(starts[block.output] + index);
      const Bounded plain = oracle(block.output, index);
      const Bounded& fast = block.elements[i];
      if (agrees(fast, plain)) continue;
      // Only the plain oracle sees that a sum is exact where whole terms have fractional factors.
      const bool exact_by_chance = test_case.fill == Fill::extremes && plain.bound == 0;
      if (exact_by_chance && fast.value == plain.value) continue;
      ADD_FAILURE() << canonical_line(test_case) << " at " << index << ": " << fast.value << " ± "
                    << fast.bound << ", not " << plain.value << " ± " << plain.bound;
      return true;
    }
  }
  EXPECT_EQ(std::ranges::count(visits, 1), std::ssize(visits)) << canonical_line(test_case);
  return true;
}

bool expect_agreement(const Case& test_case, const Arithmetic& arithmetic) {
  return expect_agreement(test_case, arithmetic, make_inputs(test_case, 1));
}

class BlockForm : public testing::TestWithParam<const char*> {};

TEST_P(BlockForm, AgreesWithThePlainOracleUnderEveryFill) {
  Case test_case = fitted_case(GetParam());
  const std::vector<Fill> fills = suitable_fills(test_case);
  for (const Fill fill : fills) {
    test_case.fill = fill;
    const bool has_blocks = expect_agreement(test_case, {});
    EXPECT_TRUE(has_blocks || (test_case.op->name.ends_with("attention") && fill == Fill::special));
  }
  test_case.fill = fills.front();
  const Contract loose{.narrow_accumulator = true, .slack = 4};
  EXPECT_TRUE(expect_agreement(test_case, arithmetic_under(loose, test_case)));
}

INSTANTIATE_TEST_SUITE_P(
    Ops, BlockForm,
    testing::Values(
        "matmul f32:13x131 f32:131x19", "matmul f32:390x3 f32:3x387", "matmul f32:5x0 f32:0x3",
        "matmul f16:2x1x131x7 f16:3x17x131 transpose_a=true transpose_b=true",
        "matmul bf16:1x300 bf16:300x1", "matmul f32:9x1 f32:1x9 transpose_a=true transpose_b=true",
        "matmul qasymm8@0.02,117:9x140 qasymm8_signed@0.004,0:140x21",
        "fully_connected f32:7x133 f32:390x133 f32:390 clamp=-0.3,6",
        "fully_connected qasymm8@0.02,117:7x33 qsymm8@0.01/0.02/0.03:3x33 s32:3",
        "fully_connected f32:3x512 q4_k:19x512 f32:19", "fully_connected f16:9x33 qsymm8@0.01:7x33",
        "matmul_nbits f32:2x3x150 u2:11x150 f32:11x5 u2:11x5 f32:11",
        "expert_matmul f32:5x2x64 q5_1:3x99x64 s32:5x2",
        "conv2d f32:2x15x17x22 f32:6x3x5x11 f32:6 groups=2 pad=1,2,3,0 stride=1,1 dilation=2,1",
        "conv2d qasymm8@0.02,117:1x9x7x5 qasymm8@0.004,139:18x3x3x5 s32:18 stride=2,1 pad=4",
        "conv2d_transpose f16:2x5x4x6 f16:4x3x2x3 f16:4 groups=2 stride=2,3 pad=1 output_pad=1,0",
        "depthwise_conv2d f32:2x19x17x5 f32:1x3x2x10 f32:10 pad=1 stride=1,2 clamp=0,inf",
        "attention f32:2x4x101x5 f32:2x2x133x5 f32:2x2x133x3 causal=true",
        "masked_attention f32:1x2x101x5 f32:1x1x133x5 f32:1x1x133x3 f16:101x133 f32:2 causal=true "
        "window=40 softcap=3",
        "masked_attention f32:2x2x9x32 q8_0:2x1x7x32 f16:2x1x7x3 bool:2x1x1x7 offset=-2 "
        "causal=true",
        "masked_attention f16:1x1x3x4 f16:1x1x400x4 f16:1x1x400x2 offset=399 window=2",
        "masked_softmax f32:3x16390 bool:3x16390 axis=0",
        "attention f16:1x2x9x16 f16:1x1x7x16 f16:1x1x7x18",
        "attention f32:1x1x2x3 f32:1x1x400x3 f32:1x1x400x2", "softmax f32:2x3x16390 axis=1",
        "softmax f32:19x1001 beta=0.7", "log_softmax qasymm8@0.05,117:2x9001",
        "l2_normalize f32:3x16390 axis=0", "instance_norm f32:1x2x1x16390 f32:16390 f32:16390",
        "cumsum f32:3x16390 axis=0 reverse=true",
        "gated_delta f32:2x9x6x5 f32:2x9x1x5 f32:2x9x3x4 f32:2x9x3",
        "ssm_scan f32:2x0x3x4 f32:2x0x3 f32:3 f32:2x0x1x5 f32:2x0x1x5 f32:2x3x4x5",
        "tanh f32:3x1001", "sigmoid qasymm8@0.05,117:5000", "gelu f16:262147",
        "div f32:3x1x701 f32:5x1", "add bf16:5x701 bf16:701",
        "max qasymm8@0.02,117:3x1x301 qasymm8@0.03,9:300x1",
        "dequantize qasymm8_signed@0.02,-11:5000"));

TEST(BlockForms, AgreeWithThePlainOracleUnderEachWordAndInTurns) {
  for (const Op& op : built_in_catalogue().ops()) {
    for (const DType dtype : tested_dtypes) {
      if (!op.block_oracle || !op.dtypes.contains(dtype)) continue;
      const Case test_case = case_in(dtype, op.example);
      for (const std::string& words : single_words(op, dtype)) {
        // The other words do not reach an oracle.
        if (words.starts_with("domain") || words.starts_with("ulp") || words.starts_with("abs"))
          continue;
        SCOPED_TRACE(words);
        const Contract contract = contract_for(words, test_case);
        Arithmetic arithmetic = arithmetic_under(contract, test_case);
        expect_agreement(test_case, arithmetic);
        const Turns turns(test_case, contract, 1, Pace::native);
        arithmetic.sparse = true;
        if (turns.count() > 0) expect_agreement(test_case, arithmetic, turns.inputs(0));
      }
    }
  }
}

TEST(Fills, ThreadsDrawTheValuesThatOneWould) {
  // The first is drawn whole by one thread, and the second in parts.
  constexpr int64_t part = 1 << 20;
  for (const Fill fill :
       {Fill::uniform, Fill::exact, Fill::positive, Fill::negative, Fill::signs, Fill::wide,
        Fill::sweep, Fill::extremes, Fill::halves, Fill::offset, Fill::tiny}) {
    Random serial(7);
    Tensor head({DType::f32, {part}});
    Tensor tail({DType::f32, {9}});
    fill_tensor(head, fill, {}, serial);
    fill_tensor(tail, fill, {}, serial);
    Random shared(7);
    Tensor whole({DType::f32, {part + 9}});
    fill_tensor(whole, fill, {}, shared);
    for (int64_t i = 0; i < 9; ++i)
      EXPECT_EQ(whole.stored(part + i), tail.stored(i)) << name_of(fill);
    EXPECT_EQ(shared.bits(), serial.bits()) << name_of(fill);
  }
}

}  // namespace
}  // namespace assay
