// Under every contract, a sum that loses one term fails a turn, and an honest one fails none.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "framework/support/text.h"
#include "tests/validation/contract_lines.h"
#include "tests/validation/summing_kernel.h"
#include "validation/turns.h"

namespace assay {
namespace {

// In a line, K is the depth, and C is the number of channels that gives a 3x3 window that depth.
struct LongCases {
  std::string one_row;
  std::string several_rows;
  int64_t greatest_depth = 65537;
};

const std::map<std::string, LongCases>& long_cases() {
  static const std::map<std::string, LongCases> of_op = {
      {"matmul", {"f32:1x{K} f32:{K}x1", "f32:3x{K} f32:{K}x2"}},
      {"fully_connected", {"f32:1x{K} f32:1x{K} f32:1", "f32:3x{K} f32:2x{K} f32:2 clamp=0,6"}},
      {"matmul_nbits",
       {"f32:1x{K} u4:1x{K} f32:1x1 block=131072", "f32:3x{K} u4:2x{K} f32:2x1 block=131072"}},
      {"expert_matmul", {"f32:1x{K} f32:1x1x{K} s32:1x1", "f32:3x{K} f32:1x2x{K} s32:3x1"}},
      {"conv2d",
       {"f32:1x3x3x{C} f32:1x3x3x{C} f32:1", "f32:2x3x4x{C} f32:2x3x3x{C} f32:2 clamp=0,inf"}},
      {"conv2d_transpose",
       {"f32:1x3x3x{C} f32:1x3x3x{C} f32:1 pad=2", "f32:2x3x3x{C} f32:1x3x3x{C} stride=2 pad=2"}},
      {"depthwise_conv2d",
       {"f32:1x1x{K}x1 f32:1x1x{K}x1", "f32:1x{K}x1x2 f32:1x{K}x1x4 f32:4 clamp=-1,1"}},
      {"avg_pool2d", {"f32:1x1x{K}x1 window=1,{K}", "f32:1x{K}x1x3 window={K},1"}},
      {"reduce_sum", {"f32:1x{K} axes=1", "f32:3x{K} axes=1"}},
      {"reduce_sum_square", {"f32:1x{K} axes=1", "f32:3x{K} axes=1"}},
      {"cumsum", {"f32:1x{K}", "f32:3x{K}"}},
      {"reduce_mean", {"f32:1x{K} axes=1", "f32:3x{K} axes=1"}},
      {"softmax", {"f32:1x{K}", "f32:3x{K}"}},
      {"log_softmax", {"f32:1x{K}", "f32:3x{K}"}},
      {"layer_norm", {"f32:1x{K} f32:{K}", "f32:3x{K} f32:{K} f32:{K}"}},
      {"rms_norm", {"f32:1x{K} f32:{K}", "f32:3x{K} f32:{K}"}},
      {"instance_norm", {"f32:1x{K}x1 f32:1 f32:1", "f32:3x{K}x1 f32:1 f32:1"}},
      {"add_layer_norm", {"f32:1x{K} f32:1x{K} f32:{K}", "f32:3x{K} f32:3x{K} f32:{K} f32:{K}"}},
      {"add_rms_norm", {"f32:1x{K} f32:1x{K} f32:{K}", "f32:3x{K} f32:3x{K} f32:{K}"}},
      {"group_norm", {"f32:1x{K} f32:{K} f32:{K} groups=1", "f32:2x{K}x4 f32:4 f32:4 groups=2"}},
      {"l2_normalize", {"f32:1x{K}", "f32:3x{K}"}},
      // Its work grows as K², and alpha must let one square in f16 count beside the bias.
      {"lrn", {"f32:1x{K} size={K} alpha=0.1", "f32:2x{K} size={K} alpha=2", 400}},
      {"masked_softmax", {"f32:1x{K} f32:{K}", "f32:3x{K} f32:3x{K}"}},
      {"masked_attention",
       {"f32:1x1x1x2 f32:1x1x{K}x2 f32:1x1x{K}x1 causal=true window={K}",
        "f32:1x2x1x2 f32:1x2x{K}x2 f32:1x2x{K}x2 f32:{K} f32:2"}},
      {"attention",
       {"f32:1x1x1x2 f32:1x1x{K}x2 f32:1x1x{K}x1", "f32:1x2x1x2 f32:1x2x{K}x2 f32:1x2x{K}x2"}},
  };
  return of_op;
}

std::string line_at(const std::string& op, const std::string& pattern, int64_t depth) {
  return op + " " +
         fmt::format(fmt::runtime(pattern), fmt::arg("K", depth), fmt::arg("C", (depth + 8) / 9));
}

std::vector<LostFrom> ways_to_lose(const std::string& op) {
  const bool has_two_sums = SummingKernel::is_centred_norm(op) || op.ends_with("attention");
  if (!has_two_sums) return {LostFrom::both};
  return {LostFrom::both, LostFrom::first, LostFrom::second};
}

// The turns of a case under a contract. Each is made when a loss first needs it.
class Trial {
 public:
  Trial(Case test_case, Contract contract)
      : case_(std::move(test_case)),
        contract_(std::move(contract)),
        turns_(case_, contract_, 1, Pace::native) {}

  const Turns& turns() const { return turns_; }
  std::string name() const {
    return fmt::format("{} under '{}' and slack {}, {} terms at once", canonical_line(case_),
                       contract_line(contract_), contract_.slack, turns_.terms_at_once());
  }

  // An honest kernel must pass it.
  Expectation& turn(int64_t number) {
    const auto known = made_.find(number);
    if (known != made_.end()) return known->second;
    Expectation& made =
        made_.try_emplace(number, case_, contract_, turns_.inputs(number)).first->second;
    const Verdict honest = made.judge(SummingKernel(case_, contract_, made.inputs()).run());
    EXPECT_EQ(honest.status, Status::pass)
        << name() << ", turn " << number << ": " << honest.message;
    return made;
  }

  void expect_to_show(int64_t position) {
    for (const LostFrom from : ways_to_lose(case_.op->name)) {
      const auto rejects = [&](int64_t number) {
        Expectation& expectation = turn(number);
        SummingKernel kernel(case_, contract_, expectation.inputs(), {position, from});
        return !passes(expectation, kernel.run());
      };
      EXPECT_TRUE(std::ranges::any_of(turns_near(position), rejects))
          << name() << ": position " << position << " is lost from sum " << static_cast<int>(from);
    }
  }

  void expect_to_reject_zeros() {
    const auto rejects = [&](int64_t number) { return !passes(turn(number), zero_outputs(case_)); };
    EXPECT_TRUE(std::ranges::any_of(turns_near(0), rejects)) << name() << ": zeros pass";
  }

 private:
  // The one that has the position comes first. A window that has moved needs one of the others.
  std::vector<int64_t> turns_near(int64_t position) const {
    constexpr int64_t reach = 32;
    const int64_t rows = std::min<int64_t>(case_.op->sums(case_.signature).rows, reach);
    const int64_t at_once = turns_.terms_at_once();
    std::multimap<int64_t, int64_t> by_distance;
    for (int64_t number = 0; number < turns_.count(); ++number) {
      for (int64_t row = 0; row < rows; ++row) {
        const int64_t apart = turns_.first_position(number, row) / at_once - position / at_once;
        if (-reach < apart && apart < reach) by_distance.emplace(std::abs(apart), number);
      }
    }
    std::vector<int64_t> numbers;
    for (const auto& [distance, number] : by_distance) numbers.push_back(number);
    return numbers;
  }

  Case case_;
  Contract contract_;
  Turns turns_;
  std::map<int64_t, Expectation> made_;
};

// The first, the last, the middle one and a random one.
void expect_losses_to_show(const Case& test_case, const Contract& contract) {
  Trial trial(test_case, contract);
  const int64_t terms = trial.turns().terms();
  ASSERT_EQ(trial.turns().coverage(), 1) << trial.name();
  Random random(stable_hash(trial.name()));
  for (const int64_t position :
       std::set{int64_t{0}, terms - 1, terms / 2, random.integer(0, terms - 1)}) {
    trial.expect_to_show(position);
  }
  trial.expect_to_reject_zeros();
}

// All the words that the op has for roundings, and small limits.
std::string all_at_once(const Op& op, DType dtype) {
  std::string line = "abs=1e-3 ulp=2";
  for (const Word& word : vocabulary_of(op)) {
    if (word.key.ends_with(".ulp")) line += " " + word.key + "=4";
    if (word.key != "rounds") continue;
    for (const std::string& value : word.values) line += " rounds=" + value;
  }
  return line + (dtype == DType::bf16 ? " accumulator=bf16" : " accumulator=f16");
}

// The word under which the bound is widest.
std::string loosest_word(DType dtype) {
  return dtype == DType::f32 ? "ulp=200" : fmt::format("accumulator={}", name_of(dtype));
}

// Domains of the first input that leave room for a turn. No test can do without that room.
std::vector<std::string> roomy_domains(const std::string& op) {
  // An absent logit must lie far below the others.
  if (op.ends_with("softmax")) return {"-87,88", "-87,0", "-10,10"};
  // A square must count beside the bias.
  if (op == "lrn") return {"-87,88", "-87,0", "0,100"};
  // A mean, or a mean square, of one term must not be flushed.
  const bool divides = op.ends_with("_norm") || op == "reduce_mean" || op == "avg_pool2d";
  if (divides) return {"-87,88", "-87,0", "0,100", "-1,1"};
  return {"-87,88", "-87,0", "0,100", "-1,1", "-0.1,0.1"};
}

class LostTerm : public testing::TestWithParam<std::string> {
 protected:
  const Op& op() const { return built_in_catalogue().at(GetParam()); }
  const LongCases& cases() const { return long_cases().at(GetParam()); }
  Case one_row(DType dtype, int64_t depth) const {
    return case_in(dtype,
                   line_at(GetParam(), cases().one_row, std::min(depth, cases().greatest_depth)));
  }
  Case several_rows(DType dtype, int64_t depth) const {
    return case_in(
        dtype, line_at(GetParam(), cases().several_rows, std::min(depth, cases().greatest_depth)));
  }
};

TEST_P(LostTerm, ShowsUnderEachWord) {
  for (const DType dtype : tested_dtypes) {
    for (const Case& test_case :
         {one_row(dtype, 3), several_rows(dtype, 400), one_row(dtype, 4099)}) {
      for (const std::string& words : single_words(op(), dtype)) {
        // These alone widen no bound, and so bring no turns.
        if (words.starts_with("domain") || words.starts_with("activation")) continue;
        expect_losses_to_show(test_case, contract_for(words, test_case));
      }
    }
  }
}

TEST_P(LostTerm, ShowsUnderManyWordsAtOnce) {
  for (const DType dtype : tested_dtypes) {
    for (const Case& test_case :
         {several_rows(dtype, 3), one_row(dtype, 400), several_rows(dtype, 4099)}) {
      expect_losses_to_show(test_case, contract_for(all_at_once(op(), dtype), test_case));
    }
  }
}

TEST_P(LostTerm, ShowsAtAGreatDepth) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Case test_case = one_row(dtype, 65537);
    Trial trial(test_case, contract_for(fmt::format("accumulator={}", name_of(dtype)), test_case));
    // Where time is too short for every position, these two still have their turns.
    trial.expect_to_show(0);
    trial.expect_to_show(trial.turns().terms() - 1);
    trial.expect_to_reject_zeros();
  }
}

TEST_P(LostTerm, ShowsWithinADomain) {
  std::vector<std::string> domains;
  for (const std::string& range : roomy_domains(GetParam())) domains.push_back("domain=" + range);
  for (size_t input = 1; input < op().inputs.size(); ++input) {
    const std::string key = domain_key(op(), input);
    // A domain of codes may leave no weight but 0.
    if (key == "domain.w" && GetParam() == "matmul_nbits") continue;
    domains.push_back(key + "=-8,8");
    if (key == "domain.k") continue;  // an absent key must score far below the others
    domains.push_back(key + "=0,1");
    domains.push_back(key + "=-0.1,0.1");
  }
  for (const DType dtype : tested_dtypes) {
    for (const Case& test_case : {several_rows(dtype, 400), one_row(dtype, 400)}) {
      for (const std::string& domain : domains) {
        const std::string words = loosest_word(dtype) + " " + domain;
        expect_losses_to_show(test_case, contract_for(words, test_case));
      }
    }
  }
}

TEST_P(LostTerm, ShowsUnderALargeAbs) {
  for (const DType dtype : tested_dtypes) {
    for (const Case& test_case : {several_rows(dtype, 400), one_row(dtype, 400)}) {
      // No term can outweigh it where the op divides the terms' size out.
      const bool is_divided = op().sums(test_case.signature).gain < 1;
      const std::string words = loosest_word(dtype) + (is_divided ? " abs=0.1" : " abs=50");
      expect_losses_to_show(test_case, contract_for(words, test_case));
    }
  }
}

TEST_P(LostTerm, ShowsUnderSlack) {
  for (const DType dtype : tested_dtypes) {
    const Case test_case = several_rows(dtype, 400);
    // A convolution with slack may be an FFT, whose bound counts every weight in a turn too.
    const bool may_be_an_fft = op().family == "convolution";
    Contract contract = contract_for(may_be_an_fft ? "ulp=2" : loosest_word(dtype), test_case);
    contract.slack = 2;
    expect_losses_to_show(test_case, contract);
  }
}

std::vector<std::string> summing_ops() {
  std::vector<std::string> names;
  for (const Op& op : built_in_catalogue().ops()) {
    if (op.sums) names.push_back(op.name);
  }
  return names;
}

INSTANTIATE_TEST_SUITE_P(Ops, LostTerm, testing::ValuesIn(summing_ops()),
                         [](const auto& info) { return info.param; });

TEST(LostTerms, EveryOpThatSumsHasLongCases) {
  for (const std::string& name : summing_ops()) EXPECT_TRUE(long_cases().contains(name)) << name;
}

class AwkwardCase : public testing::TestWithParam<const char*> {};

TEST_P(AwkwardCase, GivesEveryPositionATurn) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    const Case test_case = case_in(dtype, GetParam());
    // So many ulp leave only a few terms to a turn.
    const std::string words = loosest_word(dtype) + (dtype == DType::f16 ? " ulp=32" : " ulp=4");
    Trial trial(test_case, contract_for(words, test_case));
    ASSERT_LT(trial.turns().terms_at_once(), trial.turns().terms()) << trial.name();
    for (int64_t number = 0; number < trial.turns().count(); ++number) trial.turn(number);
    for (int64_t position = 0; position < trial.turns().terms(); ++position) {
      trial.expect_to_show(position);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Lines, AwkwardCase,
    testing::Values("reduce_sum f32:1x37 axes=1", "layer_norm f32:1x19 f32:19 f32:19",
                    "fully_connected f32:1x19 f32:1x19 f32:1 clamp=0,6",
                    "fully_connected f32:1x19 f32:1x19 f32:1 clamp=-inf,0",
                    "fully_connected f32:1x19 f32:1x19 f32:1 clamp=-0.3,0.6",
                    "fully_connected f32:1x19 f32:1x19 f32:1 clamp=1,5",
                    "fully_connected f32:1x19 f32:1x19 clamp=1,5",
                    "fully_connected f32:1x19 f32:1x19 clamp=-inf,-2",
                    "conv2d f32:1x3x4x4 f32:2x3x2x2 f32:2 groups=2 pad=2 clamp=0,6",
                    "conv2d f32:1x7x5x2 f32:1x3x3x2 stride=2 dilation=3,2 pad=1",
                    "conv2d_transpose f32:1x3x3x4 f32:2x3x2x2 groups=2 stride=2,3 pad=1",
                    "conv2d_transpose f32:1x7x3x2 f32:1x3x3x2 stride=2 dilation=3,2",
                    "depthwise_conv2d f32:1x4x4x2 f32:1x3x4x4 f32:4 pad=1 clamp=0,inf",
                    "avg_pool2d f32:1x5x4x2 window=4,3 stride=2 pad=1", "lrn f32:1x9 size=5",
                    "lrn f32:1x21 size=12 alpha=2",
                    "attention f32:1x2x13x3 f32:1x1x13x3 f32:1x1x13x2 causal=true",
                    "masked_attention f32:1x1x13x3 f32:1x1x17x3 f32:1x1x17x2 causal=true window=6",
                    "attention f32:1x1x9x2 f32:1x1x40x2 f32:1x1x40x1 causal=true"));

// F(4x4) in 16-bit arithmetic errs by as much as a term, so no check can tell the two apart.
TEST(LostTerms, ShowUnderTheSmallWinogradInNarrowArithmetic) {
  for (const char* clamp : {"", " clamp=0,6"}) {
    for (const DType dtype : {DType::f16, DType::bf16}) {
      const Case test_case =
          case_in(dtype, std::string("conv2d f32:1x6x6x45 f32:4x3x3x45 f32:4 pad=1") + clamp);
      for (const std::string& word : {loosest_word(dtype), std::string("rounds=transforms"),
                                      loosest_word(dtype) + " domain=-100,100"}) {
        expect_losses_to_show(test_case, contract_for("algorithm=winograd2 " + word, test_case));
      }
    }
  }
}

TEST(LostTerms, TheLongestSumsHaveTimeForEveryPosition) {
  const auto coverage = [](DType dtype, const std::string& line) {
    return Trial(case_in(dtype, line), {.narrow_accumulator = true}).turns().coverage();
  };
  EXPECT_EQ(coverage(DType::f16, "reduce_sum f32:1048576"), 1);
  EXPECT_EQ(coverage(DType::bf16, "matmul f32:1x65536 f32:65536x64"), 1);
  EXPECT_EQ(coverage(DType::bf16, "matmul f32:64x65536 f32:65536x64"), 1);
}

TEST(LostTerms, NoCoverageIsClaimedWhereADomainHidesThem) {
  const auto coverage = [](const std::string& line, const std::string& domain) {
    const Case test_case = case_in(DType::f16, line);
    return Trial(test_case, contract_for("accumulator=f16 " + domain, test_case))
        .turns()
        .coverage();
  };
  EXPECT_EQ(coverage("reduce_sum f32:4099", "domain=1,2"), 0);
  EXPECT_EQ(coverage("reduce_mean f32:4099", "domain=-0.1,0.1"), 0);
}

TEST(LostTerms, ShowInADomainWithoutZeroThatLeavesRoom) {
  for (const char* line : {"reduce_sum f32:1x4099 axes=1", "matmul f32:2x400 f32:400x2",
                           "rms_norm f32:1x400 f32:400"}) {
    const Case test_case = case_in(DType::f32, line);
    expect_losses_to_show(test_case, contract_for("domain=0.001,100 ulp=200", test_case));
  }
}

}  // namespace
}  // namespace assay
