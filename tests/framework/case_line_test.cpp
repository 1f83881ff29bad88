#include "framework/case/case_line.h"

#include <gtest/gtest.h>

#include "framework/tensor/npy.h"
#include "framework/tensor/tensor_text.h"

namespace assay {
namespace {

// An op with one of everything that a line can spell.
const Catalogue& catalogue() {
  static const Catalogue ops = [] {
    Catalogue made;
    made.add({.name = "mix",
              .inputs = {{"x"},
                         {.name = "w",
                          .optional = true,
                          .channel_axis = [](const Signature&) { return 0; }}},
              .params = {{"pad", Param::Kind::integer, "0", 4},
                         {"alpha", Param::Kind::real, "0.5"},
                         {"flip", Param::Kind::flag, "false"},
                         {"mode", Param::Kind::word, "near", 1, {"near", "far"}}},
              .resolve =
                  [](Signature& signature) {
                    signature.outputs = {{signature.inputs[0].dtype, signature.inputs[0].shape}};
                  },
              .oracle = [](const Call&) { return Oracle(); }});
    return made;
  }();
  return ops;
}

Case parsed(const std::string& line) { return parse_case(line, {catalogue()}).value(); }

std::string refusal(const std::string& line) {
  try {
    parsed(line);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CaseLine, KeepsTheSignOfANaN) {
  for (const std::string dtype : {"f32", "f16", "bf16"}) {
    const std::string start = "mix " + dtype + ":2=-nan,nan ";
    EXPECT_TRUE(complete_line(parsed(start)).starts_with(start)) << dtype;
  }
}

TEST(CaseLine, HasOneCanonicalSpelling) {
  const std::string canonical = "mix f32:3x4 pad=1,1,1,1 alpha=0.5 flip=true mode=far fill=exact";
  EXPECT_EQ(canonical_line(parsed(canonical)), canonical);
  EXPECT_EQ(canonical_line(parsed("\tMIX Mode=FAR  Float32:3X4 flip=1 pad=+1 alpha=5e-1 fill=Exact "
                                  "seed=4 name=\"a #1\" count=3 # why\r")),
            canonical);
}

TEST(CaseLine, SpreadsScalesOverChannels) {
  const Quantization weights = parsed("mix f32:2 qsymm8@1..4:4x2").signature.inputs[1].quantization;
  EXPECT_EQ(weights.scales, (std::vector<float>{1, 2, 3, 4}));
  EXPECT_EQ(weights.zero_points, (std::vector<int32_t>{0, 0, 0, 0}));
  EXPECT_EQ(canonical_line(parsed("mix f32:2 qsymm8@1/2/3/4:4x2")),
            canonical_line(parsed("mix f32:2 qsymm8@1..4:4x2")));
}

TEST(CaseLine, KeepsAll64BitsOfAValue) {
  EXPECT_EQ(parsed("mix s64:1=9007199254740993").values[0].tensor->integer(0), 9007199254740993);
}

TEST(CaseLine, NamesTheCauseOfARefusal) {
  const std::vector<std::pair<std::string, std::string>> causes = {
      {"mixx f32:2", "did you mean 'mix'"},
      {"mix f33:2", "did you mean 'f32'"},
      {"mix f32:2 alhpa=1", "did you mean 'alpha'"},
      {"mix f32:2 mode=fra", "did you mean 'far'"},
      {"mix f32:2 fill=uniforn", "did you mean 'uniform'"},
      {"mix f32:2 pad=1,2", "takes 4 values"},
      {"mix f32:2 pad=1 pad=2", "given twice"},
      {"mix f32:2x", "not a shape"},
      {"mix f32:-2", "not a shape"},
      {"mix", "takes the inputs x, optional w"},
      {"mix f32:2=1", "needs 2 values"},
      {"mix f32:2=1, 2", "lists take no spaces"},
      {"mix u8:1=256", "outside u8's range"},
      {"mix s32:1=1.5", "cannot store"},
      {"mix f16:1=70000", "cannot store"},
      {"mix qasymm8:2", "needs a scale"},
      {"mix qasymm8@0,1:2", "not a positive number"},
      {"mix qasymm8@nan,1:2", "not a positive number"},
      {"mix qasymm8@1,256:2", "outside qasymm8's range"},
      {"mix qsymm8@1,1:2", "symmetric"},
      {"mix f32@1,0:2", "takes no scale"},
      {"mix qsymm8@1/2:2", "takes one scale"},
      {"mix f32:2 qsymm8@1/2:3", "2 scales for 3 channels"},
      {"mix qasymm8@1,0:1=1 expect=1", "must state"},
      {"mix f32:1=1 expect=1 expect=1", "given 2 times"},
      {"mix f32:1 within=0,0", "lacks"},
      {"mix f32:1 name=\"open", "not closed"},
      {"mix f32:1x1x1x1x1x1x1x1x1", "limit of 8"},
      {"mix f32:4294967296x4294967296", "--max-memory"},
      {"mix f32:1 name=" + std::string(70000, 'a'), "64 KiB"},
  };
  for (const auto& [line, cause] : causes) {
    EXPECT_NE(refusal(line).find(cause), std::string::npos)
        << line.substr(0, 50) << ": " << refusal(line);
  }
}

std::string damaged(std::string text, std::string_view letters, Random& random) {
  for (int64_t edits = random.integer(1, 3); edits > 0 && !text.empty(); --edits) {
    const size_t at = random.integer(0, std::ssize(text) - 1);
    const char letter = letters[random.integer(0, std::ssize(letters) - 1)];
    text.replace(at, random.integer(0, 2), random.integer(0, 1), letter);
  }
  return text;
}

TEST(CaseLine, ADamagedLineIsRefusedOrRoundTrips) {
  Random random(1);
  int accepted = 0;
  for (int i = 0; i < 5000; ++i) {
    const std::string line = damaged(
        "mix qasymm8@0.5,3:2x2=1,2,3,4 qsymm8@0.01..0.04:3 pad=2 alpha=-1e-3 out=f16 "
        "expect=nan,inf,0.1,-0 within=0,1e-3 name=\"a \"\"b\"",
        "0123456789,.:=@/x-e \"#\t\xff", random);
    if (line.starts_with('#') || refusal(line) != "accepted") continue;
    ++accepted;
    const Case first = parsed(line);
    EXPECT_EQ(complete_line(parsed(complete_line(first))), complete_line(first)) << line;
    EXPECT_EQ(parsed(complete_line(first)).signature.inputs, first.signature.inputs) << line;
  }
  EXPECT_GT(accepted, 100);
}

TEST(Npy, HoldsTheRawRowsOfBlocks) {
  Random random(1);
  for (const DType dtype : block_dtypes) {
    Tensor tensor({dtype, {2, 256}});
    for (std::byte& byte : tensor.bytes()) byte = static_cast<std::byte>(random.bits());
    const Tensor read = parse_npy(npy_contents(tensor), DType::u8);
    EXPECT_EQ(read.shape(), (Shape{2, std::ssize(tensor.bytes()) / 2}));
    EXPECT_EQ(values_text(read), values_text(tensor));
  }
}

TEST(Npy, RoundTripsEveryOtherDType) {
  for (const DType dtype : core_dtypes + storage_float_dtypes + packed_dtypes) {
    Tensor tensor({dtype, {2, 3}});
    for (int64_t index = 0; index < 6; ++index)
      tensor.set_stored(index, static_cast<double>(index * 50 - 100));
    const Tensor read = parse_npy(npy_contents(tensor), tensor.dtype());
    EXPECT_EQ(read.shape(), tensor.shape());
    EXPECT_EQ(values_text(read), values_text(tensor));
  }
}

TEST(Npy, ADamagedFileIsRefusedOrReadWhole) {
  const std::string whole = npy_contents(Tensor({DType::s16, {3, 5}}));
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_THROW(parse_npy(whole.substr(0, size), DType::s16), InputError);
  }
  Random random(2);
  for (int i = 0; i < 5000; ++i) {
    const std::string contents = damaged(whole, "0123456789,()'<>fiub-: \xff", random);
    try {
      const Tensor read = parse_npy(contents, DType::f32);
      EXPECT_LE(read.size(), std::ssize(contents));
    } catch (const InputError& error) {
      EXPECT_STRNE(error.what(), "");
    }
  }
}

TEST(DType, RoundsOnceToNearestEven) {
  EXPECT_EQ(round_to(DType::f16, 2049), 2048);
  EXPECT_EQ(round_to(DType::f16, 2051), 2052);
  // Through f32 this would become a tie, and round down.
  EXPECT_EQ(round_to(DType::f16, 2049.00001), 2050);
  EXPECT_EQ(round_to(DType::f16, 65519.9), 65504);
  EXPECT_EQ(round_to(DType::f16, 65520), HUGE_VAL);
  EXPECT_EQ(round_to(DType::f16, 0x1.8p-24), 0x1p-23);
  EXPECT_EQ(round_to(DType::bf16, -257), -256);
  Random random(3);
  for (int i = 0; i < 10000; ++i) {
    const double value =
        std::ldexp(random.real(-2, 2), static_cast<int>(random.integer(-155, 126)));
    ASSERT_EQ(round_to(DType::f32, value), static_cast<float>(value));
  }
}

}  // namespace
}  // namespace assay
