#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "datasets/fills.h"
#include "framework/case/case_line.h"
#include "framework/op/indexing.h"
#include "framework/support/text.h"
#include "framework/tensor/tensor_text.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

using Values = std::vector<double>;

constexpr uint64_t seeds = 24;

Case parsed(const std::string& line) {
  static const Catalogue catalogue = built_in_ops();
  return parse_case(line, {catalogue}).value();
}

// One input under each seed.
std::vector<Tensor> draws_of(const std::string& line, size_t input = 0, int draw = 0) {
  std::vector<Tensor> tensors;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    tensors.push_back(make_inputs(parsed(line), seed, draw)[input]);
  }
  return tensors;
}

std::vector<Values> rows_of(const std::vector<Tensor>& tensors, int axis) {
  std::vector<Values> all;
  for (const Tensor& tensor : tensors) {
    const Rows rows(tensor.shape(), axis);
    for (int64_t row = 0; row < rows.count(); ++row) {
      Values& values = all.emplace_back();
      for (int64_t i = 0; i < rows.length; ++i) values.push_back(tensor.real(rows.index(row, i)));
    }
  }
  return all;
}

Values values_of(const std::vector<Tensor>& tensors) {
  Values values;
  for (const Tensor& tensor : tensors) {
    for (int64_t i = 0; i < tensor.size(); ++i) values.push_back(tensor.real(i));
  }
  return values;
}

template <typename Items, typename Test>
double share_of(const Items& items, Test test) {
  return static_cast<double>(std::ranges::count_if(items, test)) /
         static_cast<double>(items.size());
}

bool rises(const Values& row) { return std::ranges::is_sorted(row); }
bool falls(const Values& row) { return std::ranges::is_sorted(row, std::greater()); }
double span_of(const Values& row) { return std::ranges::max(row) - std::ranges::min(row); }
bool is_zero(double value) { return value == 0; }
bool all_zero(const Values& row) { return std::ranges::all_of(row, is_zero); }

// The place of the one value that is five times as large as any other, or -1.
int64_t peak_place(const Values& row) {
  const auto size = [](double value) { return std::abs(value); };
  const auto peak = std::ranges::max_element(row, {}, size);
  const auto rivals = [&](double value) { return 5 * size(value) > size(*peak); };
  return std::ranges::count_if(row, rivals) == 1 ? peak - row.begin() : -1;
}

TEST(Special, HasNansOfEveryKindButNoCanary) {
  for (const std::string dtype : {"f32", "f16", "bf16"}) {
    const DTypeInfo& info = info_of(parse_dtype(dtype));
    std::set<uint64_t> nans;
    // A reduction plants NaNs of its own.
    for (const Tensor& x : draws_of("reduce_sum " + dtype + ":40x50 axes=1 fill=special", 0, 1)) {
      for (int64_t i = 0; i < x.size(); ++i) {
        if (std::isnan(x.stored(i))) nans.insert(x.integer(i));
      }
    }
    const FloatLayout& layout = info.layout;
    for (const uint64_t sign : {uint64_t{0}, layout.sign_bit()}) {
      EXPECT_TRUE(nans.contains(sign | layout.nan_bits())) << dtype;
      EXPECT_TRUE(nans.contains(sign | layout.exponent_mask() | 1)) << dtype;
      EXPECT_TRUE(nans.contains(sign | layout.exponent_mask() | layout.mantissa_mask())) << dtype;
      for (uint64_t salt = 1; salt <= info.canary.salt_mask; ++salt) {
        EXPECT_FALSE(nans.contains(sign | info.canary.nan | salt)) << dtype;
      }
    }
    EXPECT_GT(nans.size(), 100U) << dtype;
  }
}

TEST(Trend, RisesAndFallsAlongTheOpsAxis) {
  for (const std::string type : {"f32", "f16", "qasymm8@0.5,3", "s32"}) {
    const auto rows = rows_of(draws_of("arg_max " + type + ":30x20 axis=0 fill=trend"), 0);
    EXPECT_GT(share_of(rows, rises), 0.15) << type;
    EXPECT_GT(share_of(rows, falls), 0.05) << type;
  }
  const auto rows = rows_of(draws_of("softmax f16:20x30 fill=trend"), 1);
  EXPECT_GT(share_of(rows, [](const Values& row) { return span_of(row) > 104; }), 0.25);
  EXPECT_GT(share_of(rows, [](const Values& row) { return span_of(row) < 4; }), 0.1);
}

TEST(Outliers, AreFewAndOftenWholeLines) {
  const std::vector<Tensor> tensors = draws_of("abs f16:32x64 fill=outliers");
  const auto is_large = [](double value) { return std::abs(value) > 1; };
  const double share = share_of(values_of(tensors), is_large);
  EXPECT_GT(share, 0.02);
  EXPECT_LT(share, 0.3);
  const auto is_outlying = [&](const Values& line) { return share_of(line, is_large) > 0.9; };
  EXPECT_GT(share_of(rows_of(tensors, 0), is_outlying), 0.01);
  EXPECT_GT(share_of(rows_of(tensors, 1), is_outlying), 0.01);
}

TEST(Dominant, HasOnePeakInARowAndOftenAtAnEnd) {
  for (const std::string type : {"f32", "bf16", "qasymm8@0.5,0", "qasymm8_signed@0.5,9", "s32"}) {
    const auto rows = rows_of(draws_of("reduce_sum " + type + ":20x50 axes=1 fill=dominant"), 1);
    EXPECT_GT(share_of(rows, [](const Values& row) { return peak_place(row) >= 0; }), 0.6) << type;
    EXPECT_GT(share_of(rows, [](const Values& row) { return peak_place(row) == 0; }), 0.1) << type;
    EXPECT_GT(share_of(rows, [](const Values& row) { return peak_place(row) == 49; }), 0.1) << type;
  }
}

TEST(Sparse, IsMostlyZerosInDataAndWeights) {
  for (const std::string types : {"f32:32x64 f32:32x64", "qasymm8@0.5,7:32x64 qsymm8@0.5:32x64"}) {
    for (const size_t input : {0, 1}) {
      const auto tensors = draws_of("fully_connected " + types + " fill=sparse", input);
      EXPECT_GT(share_of(values_of(tensors), is_zero), 0.6);
      EXPECT_LT(share_of(values_of(tensors), is_zero), 0.9);
      EXPECT_GT(share_of(rows_of(tensors, 0), all_zero), 0.05);
      EXPECT_GT(share_of(rows_of(tensors, 1), all_zero), 0.05);
    }
  }
  const auto is_minus_zero = [](double value) { return value == 0 && std::signbit(value); };
  EXPECT_GT(share_of(values_of(draws_of("abs f16:8x9 fill=sparse")), is_minus_zero), 0.05);
}

TEST(Outliers, TakeBiasesToTheirLimits) {
  const std::string layer = "fully_connected qasymm8@1,0:3x10 qasymm8@1,0:40x10 s32:40";
  const Values integers = values_of(draws_of(layer + " fill=outliers", 2));
  constexpr double limit = INT32_MAX - 10 * 65536;
  EXPECT_EQ(std::ranges::max(integers), limit);
  EXPECT_EQ(std::ranges::min(integers), -limit);
  EXPECT_GT(share_of(integers, [](double bias) { return std::abs(bias) < 0x1p15; }), 0.6);
  const Case fitted = fitted_copy(parsed(layer + " fill=outliers"));
  EXPECT_LT(fitted.signature.outputs[0].scale_at(0), 1000);

  const Values halves =
      values_of(draws_of("fully_connected f16:3x10 f16:40x10 f32:40 fill=outliers", 2));
  EXPECT_GT(std::ranges::max(halves), 4096);
  EXPECT_LT(std::ranges::max(halves), 65504 / 2);
}

TEST(ShapedFills, AreFiniteInAnyShape) {
  for (const char* fill : {"trend", "outliers", "dominant", "sparse"}) {
    for (const char* shape : {"scalar", "0", "1", "2", "1x1", "3x0x2", "2x1x3", "5x1", "300"}) {
      const std::string line = fmt::format("abs f16:{} fill={}", shape, fill);
      for (const double value : values_of(draws_of(line))) ASSERT_LT(std::abs(value), 2048) << line;
    }
  }
}

// Stored reproducers rely on these never changing.
TEST(ShapedFills, AreTheSameEverywhere) {
  const auto values = [](const std::string& fill) {
    return values_text(make_inputs(parsed("abs f16:6 fill=" + fill), 1)[0]);
  };
  EXPECT_EQ(values("trend"), "0.92871094,0.0914917,0.8847656,1.2001953,2.7792969,3.2324219");
  EXPECT_EQ(values("outliers"),
            "-0.78222656,0.60546875,22.703125,22.546875,-0.86621094,-0.87939453");
  EXPECT_EQ(values("dominant"),
            "0.012886047,0.022399902,0.014350891,-0.019760132,-0.021896362,161");
  EXPECT_EQ(values("sparse"), "0,0.7294922,0.81152344,0.14001465,-0.6875,0");
}

}  // namespace
}  // namespace assay
