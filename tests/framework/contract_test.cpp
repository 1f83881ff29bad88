#include <gtest/gtest.h>

#include "framework/contract/contract_parser.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

Words loosened(std::string_view before, std::string_view after) {
  return loosened_words(parse_stored_contract(before), parse_stored_contract(after));
}

TEST(Contract, HasOneSpelling) {
  const std::string line = contract_line(
      parse_stored_contract("exp.ulp=2e2 ROUNDS=sum, partials,operands=TF32 domain.b=-inf,0.5"));
  EXPECT_EQ(line, "domain.b=-inf,0.5 operands=tf32 rounds=partials,sum exp.ulp=200");
  EXPECT_EQ(contract_line(parse_stored_contract(line)), line);
}

TEST(Contract, TakesAnySpanOfActivations) {
  EXPECT_EQ(contract_line(parse_stored_contract("activations=UINT8/Row, int8 / 048")),
            "activations=int8/48,uint8/row");
  for (const char* value : {"int8", "int4/32", "int8/0", "int8/-32", "int8/rows", "int8/32/2"}) {
    EXPECT_THROW(parse_stored_contract(std::string("activations=") + value), InputError) << value;
  }
}

TEST(Contract, AddedWordsAllowWhatEitherDoes) {
  const Contract own = parse_stored_contract("domain=-1,5 ulp=8 rounds=sum");
  const Contract added = parse_stored_contract("domain=0,9 ulp=4 rounds=partials");
  EXPECT_EQ(contract_line(with_words(own, added)), "domain=0,5 rounds=partials,sum ulp=8");
  EXPECT_THROW(with_words(own, parse_stored_contract("domain=6,7")), InputError);
}

TEST(Contract, ACoarserChoiceIsLooser) {
  EXPECT_EQ(loosened("operands=tf32", "operands=bf16"), Words{"operands=tf32 -> operands=bf16"});
  EXPECT_EQ(loosened("operands=bf16", "operands=tf32"), Words{});
  EXPECT_EQ(loosened("algorithm=winograd2", "algorithm=winograd4").size(), 1U);
  EXPECT_EQ(loosened("algorithm=winograd4", "algorithm=winograd2"), Words{});
  EXPECT_EQ(loosened("rounds=sum", "rounds=sum,partials").size(), 1U);
  EXPECT_EQ(loosened("rounds=sum,partials", "rounds=sum"), Words{});
  EXPECT_EQ(loosened("", "domain=-inf,inf"), Words{"domain=-inf,inf"});
}

TEST(Contract, TheWordForANarrowAccumulatorIsNoLooserThanTheTrait) {
  const Contract word = parse_stored_contract("accumulator=f16");
  EXPECT_EQ(loosened_words({.narrow_accumulator = true}, word), Words{});
  EXPECT_EQ(loosened_words({}, word), Words{"accumulator=f16"});
}

}  // namespace
}  // namespace assay
