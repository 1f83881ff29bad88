// Under a domain, a fill stays inside it and still does its job.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "datasets/confinement.h"
#include "datasets/patterns.h"
#include "tests/validation/contract_lines.h"
#include "validation/turns.h"

namespace assay {
namespace {

struct Confined {
  TensorType type;
  ValueRange domain;
  ValueRange ends;  // that the dtype holds
};

constexpr int64_t length = 2048;
constexpr double inf = HUGE_VAL;

std::vector<Confined> confined_types() {
  const TensorType f32{DType::f32, {length}};
  const TensorType f16{DType::f16, {length}};
  const TensorType bf16{DType::bf16, {length}};
  const TensorType s32{DType::s32, {length}};
  const TensorType q8{DType::qasymm8, {length}, {{0.25F}, {100}}};
  return {
      {f32, {-87, 88}, {-87, 88}},
      {f32, {-0.5, 0.25}, {-0.5, 0.25}},
      {f32, {0, 100}, {0, 100}},
      {f32, {-100, -0.5}, {-100, -0.5}},
      {f32, {1000, 1001}, {1000, 1001}},
      {f32, {3, 3}, {3, 3}},
      {f32, {0.1, 0.7}, {0.1F, 0.7F}},
      {f32, {0, inf}, {0, inf}},
      {f32, {-inf, -1}, {-inf, -1}},
      {f16, {-87, 88}, {-87, 88}},
      {f16, {0.1, 88.72}, {0.10003662109375, 88.6875}},
      {f16, {-1e6, 1e6}, {-65504, 65504}},
      {bf16, {-87.3, 88.72}, {-87, 88.5}},
      {s32, {-2.5, 1000}, {-2, 1000}},
      {s32, {1, inf}, {1, INT32_MAX}},
      {q8, {-3.1, 10}, {-3, 10}},
      {q8, {5, 1000}, {5, 38.75}},
  };
}

std::string name_of(const Confined& confined, Fill fill) {
  return fmt::format("{} in {},{} under {}", name_of(confined.type.dtype), confined.domain.low,
                     confined.domain.high, name_of(fill));
}

std::vector<double> values_of(const Confined& confined, Fill fill) {
  Random random(1);
  Tensor tensor(confined.type);
  fill_tensor(tensor, fill, {}, random);
  confine(tensor, confined.domain, fill, random);
  std::vector<double> values;
  for (int64_t i = 0; i < tensor.size(); ++i) values.push_back(tensor.real(i));
  return values;
}

TEST(Confinement, ADomainEndsAtValuesThatTheDtypeHolds) {
  for (const Confined& confined : confined_types()) {
    const ValueRange storable = storable_domain(confined.domain, confined.type);
    EXPECT_EQ(storable.low, confined.ends.low) << name_of(confined, Fill::uniform);
    EXPECT_EQ(storable.high, confined.ends.high) << name_of(confined, Fill::uniform);
  }
}

TEST(Confinement, EveryFillStaysInside) {
  for (const Confined& confined : confined_types()) {
    for (int number = 0; number <= static_cast<int>(Fill::sparse); ++number) {
      const auto fill = static_cast<Fill>(number);
      const auto is_inside = [&](double value) { return confined.ends.contains(value); };
      EXPECT_TRUE(std::ranges::all_of(values_of(confined, fill), is_inside))
          << name_of(confined, fill);
    }
  }
}

TEST(Confinement, SweepsAndExtremesReachBothEnds) {
  for (const Confined& confined : confined_types()) {
    for (const Fill fill : {Fill::sweep, Fill::extremes}) {
      if (!suits(fill, confined.type.dtype)) continue;
      const std::vector<double> values = values_of(confined, fill);
      for (const double end : {confined.ends.low, confined.ends.high}) {
        // An end that cuts nothing off is left to the fill.
        const bool cuts = std::isfinite(end) && std::abs(end) != 65504;
        if (!cuts) continue;
        EXPECT_GT(std::ranges::count(values, end), 0) << name_of(confined, fill) << " at " << end;
      }
    }
  }
}

TEST(Confinement, ASweepLeavesNoPartOfAFiniteDomainOut) {
  constexpr int parts = 32;
  for (const Confined& confined : confined_types()) {
    const double width = confined.ends.high - confined.ends.low;
    if (width == 0 || width > 0x1p16) continue;
    const Fill fill = suits(Fill::sweep, confined.type.dtype) ? Fill::sweep : Fill::uniform;
    std::set<int> reached;
    for (const double value : values_of(confined, fill)) {
      reached.insert(
          std::min(parts - 1, static_cast<int>((value - confined.ends.low) / width * parts)));
    }
    EXPECT_EQ(std::ssize(reached), parts) << name_of(confined, fill);
  }
}

TEST(Confinement, ASweepLeavesNoBinadeOut) {
  const Confined positive{{DType::f32, {length}}, {0x1p-20, 0x1p20}, {}};
  std::set<int> binades;
  for (const double value : values_of(positive, Fill::sweep)) binades.insert(std::ilogb(value));
  EXPECT_EQ(binades.size(), 41);
}

TEST(Confinement, AFillFarFromTheDomainIsSpreadOverIt) {
  const Confined far{{DType::f32, {length}}, {1000, 1001}, {}};
  std::set<int> parts;
  for (const double value : values_of(far, Fill::uniform)) {
    parts.insert(static_cast<int>((value - 1000) * 32));
  }
  EXPECT_EQ(parts.size(), 33);  // the last is the upper end
}

bool same_values(const Tensor& one, const Tensor& other) {
  return std::ranges::equal(one.bytes(), other.bytes());
}

TEST(Confinement, ConstantsAreTheSameInEveryDrawAndTurn) {
  Case layer = case_in(DType::f16, "fully_connected f32:3x70 f32:5x70 f32:5 clamp=0,6");
  const Contract contract =
      contract_for("domain=0,0.5 domain.w=0.25,2 domain.bias=-3,-2 accumulator=f16", layer);
  const auto expect_only_x_to_differ = [](std::span<const Tensor> one,
                                          std::span<const Tensor> other) {
    EXPECT_FALSE(same_values(one[0], other[0]));
    EXPECT_TRUE(same_values(one[1], other[1]));
    EXPECT_TRUE(same_values(one[2], other[2]));
  };
  const Turns turns(layer, contract, 1, Pace::native);
  expect_only_x_to_differ(turns.inputs(0), turns.inputs(1));
  for (const Fill fill : suitable_fills(layer)) {
    SCOPED_TRACE(name_of(fill));
    layer.fill = fill;
    expect_only_x_to_differ(Expectation(layer, contract, 1, 0).inputs(),
                            Expectation(layer, contract, 1, 1).inputs());
  }
}

}  // namespace
}  // namespace assay
