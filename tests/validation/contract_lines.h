// The contracts and cases that the tests of contracts go over.
#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "framework/contract/contract_parser.h"
#include "framework/contract/vocabulary.h"
#include "tests/validation/judging.h"

namespace assay {

inline constexpr std::array tested_dtypes{DType::f32, DType::f16, DType::bf16};

// Large, but what a real kernel might declare.
inline std::string limit_for(const std::string& key, DType dtype) {
  if (key.starts_with("abs")) return "1e-3";
  if (key.starts_with("ulp")) return dtype == DType::f32 ? "200" : "4";
  return "4096";
}

// One contract for each word of the op, and for each value of a choice.
inline std::vector<std::string> single_words(const Op& op, DType dtype) {
  std::vector<std::string> lines;
  for (const Word& word : vocabulary_of(op)) {
    if (word.is_variant && !word.key.ends_with(fmt::format(".{}", name_of(dtype)))) continue;
    if (word.kind == WordKind::domain) lines.push_back(word.key + "=-0.75,300");
    if (word.kind == WordKind::limit) lines.push_back(word.key + "=" + limit_for(word.key, dtype));
    for (const std::string& value : word.values) lines.push_back(word.key + "=" + value);
  }
  return lines;
}

// Of a kernel that takes this dtype alone, so that `accumulator` holds for it.
inline Contract contract_for(const std::string& words, const Case& test_case) {
  Contract contract = parse_contract(words, *test_case.op);
  contract.dtypes = {case_dtype(test_case)};
  return contract;
}

// A line that is written for f32, in another dtype and under the op's first fill.
inline Case case_in(DType dtype, std::string line) {
  const std::string name(name_of(dtype));
  for (size_t at = line.find("f32:"); at != line.npos; at = line.find("f32:", at + name.size())) {
    line.replace(at, 3, name);
  }
  Case test_case = fitted_case(line);
  test_case.fill = test_case.fill.value_or(test_case.op->fills.front());
  return test_case;
}

inline bool passes(Expectation& expectation, const std::vector<Tensor>& outputs) {
  return expectation.judge(outputs).status == Status::pass;
}

}  // namespace assay
