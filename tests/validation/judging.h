// What the tests of judging share.
#pragma once

#include <string>
#include <vector>

#include "datasets/fills.h"
#include "framework/case/case_line.h"
#include "reference/catalogue.h"
#include "validation/expectation.h"

namespace assay {

inline const Catalogue& built_in_catalogue() {
  static const Catalogue ops = built_in_ops();
  return ops;
}

inline Case fitted_case(const std::string& line) {
  return fitted_copy(parse_case(line, {built_in_catalogue()}).value());
}

inline std::vector<Tensor> zero_outputs(const Case& test_case) {
  std::vector<Tensor> outputs;
  for (const TensorType& type : test_case.signature.outputs) outputs.emplace_back(type);
  return outputs;
}

// A case with the outputs of a kernel that makes no error, for a test to spoil.
struct Judging {
  explicit Judging(Case fitted, const Contract& contract = {})
      : test_case(std::move(fitted)),
        expectation(test_case, contract, 1),
        outputs(expectation.true_outputs(zero_outputs(test_case))) {}
  explicit Judging(const std::string& line, const Contract& contract = {})
      : Judging(fitted_case(line), contract) {}

  Verdict verdict() { return expectation.judge(outputs); }

  Case test_case;
  Expectation expectation;
  std::vector<Tensor> outputs;
};

}  // namespace assay
