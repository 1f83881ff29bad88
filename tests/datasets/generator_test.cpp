#include "datasets/generation/generator.h"

#include <assay/schema.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "datasets/generation/generated_cases.h"
#include "framework/case/case_line.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

const Catalogue& built_in() {
  static const Catalogue catalogue = built_in_ops();
  return catalogue;
}

// The same ops as a user might write them: with nothing but an example and `resolve`.
const Catalogue& without_draws() {
  static const Catalogue catalogue = [] {
    Catalogue bare;
    for (Op op : built_in().ops()) {
      op.draw = {};
      op.family.clear();
      bare.add(std::move(op));
    }
    return bare;
  }();
  return catalogue;
}

using Holds = std::function<bool(const Signature&)>;

// Whether one of the cases that a native kernel gets is such.
bool meets(const Catalogue& catalogue, const std::string& op, DType dtype, const Holds& holds) {
  const Generator generator(catalogue.at(op), dtype, catalogue);
  for (int64_t number = 0; number < 5000; ++number) {
    const std::optional<DrawnCase> drawn = numbered_case(generator, /*seed=*/1, number);
    if (drawn && holds(drawn->test_case.signature)) return true;
  }
  return false;
}

const Shape& shape_of(const Signature& signature, size_t input) {
  return signature.inputs[input].shape;
}

class AnySchema : public testing::TestWithParam<const Catalogue& (*)()> {
 protected:
  static bool meets(const std::string& op, const Holds& holds, DType dtype = DType::f32) {
    return assay::meets(GetParam()(), op, dtype, holds);
  }
};

INSTANTIATE_TEST_SUITE_P(WithAndWithoutADraw, AnySchema, testing::Values(built_in, without_draws));

TEST_P(AnySchema, GivesValidAndVariedCasesOfEveryOpAndDType) {
  const Catalogue& catalogue = GetParam()();
  for (const Op& op : catalogue.ops()) {
    for (const DType dtype : op.dtypes) {
      const bool needs_a_draw = !op.draw && is_quantized(dtype) &&
                                op.inputs.size() + op.outputs.size() > 3 && !has_constants(op) &&
                                op.name != "select";
      if (needs_a_draw || (op.name == "compute_anchors" && !op.draw)) continue;
      SCOPED_TRACE(op.name + " " + std::string(name_of(dtype)));
      const Generator generator(op, dtype, catalogue);
      ASSERT_TRUE(generator.has_cases_of({dtype}));
      std::set<std::string> lines;
      for (int64_t number = 0; number < 6; ++number) {
        const std::optional<DrawnCase> drawn = numbered_case(generator, /*seed=*/1, number);
        ASSERT_TRUE(drawn);
        EXPECT_EQ(case_dtype(drawn->test_case), dtype);
        const std::string line = canonical_line(drawn->test_case);
        EXPECT_EQ(canonical_line(*parse_case(line, {catalogue})), line);
        lines.insert(line);
      }
      EXPECT_GE(lines.size(), 5);
    }
  }
}

TEST_P(AnySchema, GivesEachOtherDTypeOfAWeight) {
  const Catalogue& catalogue = GetParam()();
  const Op& op = catalogue.at("fully_connected");
  const std::vector<Generator> generators = generators_of(op, DType::f32, catalogue, all_dtypes);
  ASSERT_EQ(generators.size(), 2);
  std::array<DTypeSet, 2> met;
  for (int64_t number = 0; number < 300; ++number) {
    for (const size_t i : {0, 1}) {
      const std::optional<DrawnCase> drawn = numbered_case(generators[i], /*seed=*/1, number);
      if (drawn) met[i] = met[i] + DTypeSet{drawn->test_case.signature.inputs[1].dtype};
    }
  }
  EXPECT_EQ(met[0], DTypeSet{DType::f32});
  EXPECT_EQ(met[0] + met[1], op.inputs[1].other_dtypes);
}

TEST_P(AnySchema, MakesTwoSizesLargeAtOnce) {
  EXPECT_TRUE(meets("fully_connected", [](const Signature& drawn) {
    return shape_of(drawn, 1)[0] > 1024 && shape_of(drawn, 1)[1] > 256;
  }));
}

TEST_P(AnySchema, DrawsParametersApartFromSizes) {
  EXPECT_TRUE(meets("depthwise_conv2d", [](const Signature& drawn) {
    return drawn.params.integer("dilation") > 1 && shape_of(drawn, 0)[3] % 16 == 0;
  }));
  EXPECT_TRUE(
      meets("conv2d", [](const Signature& drawn) { return drawn.params.integer("pad") == 7; }));
  EXPECT_TRUE(
      meets("conv2d", [](const Signature& drawn) { return drawn.params.integer("groups") == 3; }));
  EXPECT_TRUE(meets("depth_to_space",
                    [](const Signature& drawn) { return drawn.params.integer("block") == 3; }));
  EXPECT_TRUE(
      meets("top_k", [](const Signature& drawn) { return drawn.params.integer("k") > 32; }));
}

TEST_P(AnySchema, ChangesWhichSizesAreTied) {
  EXPECT_TRUE(meets("matmul", [](const Signature& drawn) {
    const Shape& b = shape_of(drawn, 1);
    return drawn.params.flag("transpose_b") && b.back() > 64 && b.end()[-2] < 8;
  }));
  EXPECT_TRUE(meets("layer_norm", [](const Signature& drawn) {
    const bool has_gamma = drawn.inputs.size() > 1;
    return has_gamma && shape_of(drawn, 0).size() == 4 && shape_of(drawn, 1).size() == 2;
  }));
  EXPECT_TRUE(meets("add", [](const Signature& drawn) {
    return drawn.inputs[0].size() < drawn.outputs[0].size();
  }));
}

TEST_P(AnySchema, VariesTheInputsThatThereAre) {
  EXPECT_TRUE(meets("concat", [](const Signature& drawn) { return drawn.inputs.size() == 17; }));
  EXPECT_TRUE(meets("conv2d", [](const Signature& drawn) { return drawn.inputs.size() == 2; }));
}

TEST_P(AnySchema, MakesOutputsOfMegabytes) {
  EXPECT_TRUE(
      meets("relu", [](const Signature& drawn) { return drawn.outputs[0].byte_size() > 4 << 20; }));
}

TEST_P(AnySchema, CombinesDTypes) {
  const auto widens = [](const Signature& drawn) { return drawn.outputs[0].dtype == DType::f32; };
  EXPECT_TRUE(meets("matmul", widens, DType::f16));
  const auto spans_decades = [](const Signature& drawn) {
    const std::vector<float>& scales = drawn.inputs[1].quantization.scales;
    return drawn.inputs[1].dtype == DType::qsymm8 &&
           *std::ranges::max_element(scales) > 1e6 * *std::ranges::min_element(scales);
  };
  EXPECT_TRUE(meets("fully_connected", spans_decades, DType::qasymm8));
}

TEST(Generator, MeetsTheDeepPatchOfARealLayer) {
  EXPECT_TRUE(meets(built_in(), "conv2d", DType::f32, [](const Signature& drawn) {
    const Shape& w = shape_of(drawn, 1);
    return w[1] == 3 && w[2] == 3 && w[3] >= 512;
  }));
}

TEST(Generator, VariesScalesAndZeroPointsApart) {
  for (const bool same_scale : {false, true}) {
    for (const bool same_zero_point : {false, true}) {
      EXPECT_TRUE(meets(built_in(), "add", DType::qasymm8, [&](const Signature& drawn) {
        const Quantization& a = drawn.inputs[0].quantization;
        const Quantization& b = drawn.inputs[1].quantization;
        return (a.scales == b.scales) == same_scale &&
               (a.zero_points == b.zero_points) == same_zero_point;
      }));
    }
  }
}

TEST(Generator, FindsAnOptionalInputThatTheExampleLacks) {
  Catalogue catalogue;
  Op op = without_draws().at("fully_connected");
  op.example = "fully_connected f32:5x33 f32:9x33";
  catalogue.add(op);
  EXPECT_TRUE(meets(catalogue, op.name, DType::f32,
                    [](const Signature& drawn) { return drawn.inputs.size() == 3; }));
}

TEST(Generator, HasNoCaseOfADTypeThatTheOpRefuses) {
  EXPECT_FALSE(
      Generator(built_in().at("softmax"), DType::boolean, built_in()).has_cases_of(all_dtypes));
}

TEST(Generator, ReplaysACaseFromItsChoices) {
  const Generator generator(built_in().at("conv2d"), DType::f16, built_in());
  for (int64_t number = 0; number < 50; ++number) {
    const DrawnCase drawn = *numbered_case(generator, /*seed=*/3, number);
    Case replayed = generator.replay(drawn.choices)->test_case;
    replayed.fill = drawn.test_case.fill;
    EXPECT_EQ(canonical_line(replayed), canonical_line(drawn.test_case));
  }
}

}  // namespace
}  // namespace assay
