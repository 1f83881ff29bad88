#include "framework/contract/vocabulary.h"

#include <assay/schema.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::array<std::string_view, function_count> function_names = {
    "divide", "sqrt", "rsqrt", "exp", "log", "pow", "sin", "cos", "tanh", "erf", "sigmoid"};
constexpr std::array<std::string_view, rounding_point_count> rounding_point_names = {
    "sum",    "partials", "transforms", "normalized", "weighted", "exponentials",
    "scores", "gate",     "weights",    "products",   "residual", "state"};
constexpr std::array<std::string_view, 6> ops_with_indices = {
    "gather", "gather_elements", "gather_nd", "scatter_elements", "scatter_nd", "scatter_rows"};

Word indices_word() { return {"indices", WordKind::choice, {"inside"}}; }

void add_words(const ContractWords& offered, std::vector<Word>& words) {
  if (offered.result_errors) {
    for (const char* key : {"ulp", "abs"}) {
      words.push_back({key, WordKind::limit});
      for (const DType dtype : real_dtypes) {
        words.push_back({key_for_dtype(key, dtype), WordKind::limit, {}, /*is_variant=*/true});
      }
    }
  }
  for (const Function function : offered.functions) {
    words.push_back({function_key(function), WordKind::limit});
  }
  if (!offered.rounding_points.empty()) {
    Word& rounds = words.emplace_back(Word{"rounds", WordKind::choice});
    for (const RoundingPoint point : offered.rounding_points) {
      rounds.values.emplace_back(name_of(point));
    }
  }
  if (offered.operands != OperandCuts::none) {
    words.push_back({"operands", WordKind::choice, {"tf32", "f16", "bf16"}});
  }
  if (offered.accumulator) words.push_back({"accumulator", WordKind::choice, {"f16", "bf16"}});
  if (offered.winograd)
    words.push_back({"algorithm", WordKind::choice, {"winograd2", "winograd4"}});
  if (offered.activations) {
    words.push_back({"activations", WordKind::activations, {"int8/32", "uint8/row"}});
    words.push_back({"activation_scale", WordKind::choice, {"f16"}});
  }
}

std::string word_pattern(const Word& word) {
  if (word.kind == WordKind::domain) return word.key + "=LO,HI";
  if (word.kind == WordKind::limit) return word.key + (word.key == "abs" ? "=E" : "=N");
  if (word.kind == WordKind::activations) return word.key + "=int8/SPAN,uint8/SPAN";
  return fmt::format("{}={}", word.key, fmt::join(word.values, ","));
}

}  // namespace

std::vector<Word> vocabulary_of(const Op& op) {
  std::vector<Word> words{{"domain", WordKind::domain}};
  for (const Input& input : op.inputs) {
    const bool is_first = &input == &op.inputs.front();
    words.push_back({"domain." + lower_case(input.name), WordKind::domain, {}, is_first});
  }
  if (std::ranges::count(ops_with_indices, op.name) > 0) words.push_back(indices_word());
  add_words(op.contract_words, words);
  return words;
}

std::vector<Word> whole_vocabulary() {
  ContractWords all{.operands = OperandCuts::replayed,
                    .accumulator = true,
                    .winograd = true,
                    .activations = true};
  for (size_t i = 0; i < function_count; ++i) all.functions.push_back(static_cast<Function>(i));
  for (size_t i = 0; i < rounding_point_count; ++i) {
    all.rounding_points.push_back(static_cast<RoundingPoint>(i));
  }
  std::vector<Word> words{{"domain", WordKind::domain}, indices_word()};
  add_words(all, words);
  return words;
}

std::string vocabulary_text(const Op& op) {
  std::vector<std::string> patterns;
  for (const Word& word : vocabulary_of(op)) {
    if (!word.is_variant) patterns.push_back(word_pattern(word));
  }
  return fmt::to_string(fmt::join(patterns, " "));
}

std::string_view name_of(RoundingPoint point) {
  return rounding_point_names[static_cast<size_t>(point)];
}

std::string function_key(Function function) {
  return fmt::format("{}.ulp", function_names[static_cast<size_t>(function)]);
}

std::string key_for_dtype(std::string_view key, DType dtype) {
  return fmt::format("{}.{}", key, name_of(dtype));
}

std::string domain_key(const Op& op, size_t input) {
  const size_t in_schema = std::min(input, op.inputs.size() - 1);  // the last may repeat
  return in_schema == 0 ? "domain" : "domain." + lower_case(op.inputs[in_schema].name);
}

}  // namespace assay
