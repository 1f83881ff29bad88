// One set of a case's inputs, and the judgement of outputs for them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "validation/contract.h"
#include "validation/element.h"
#include "validation/verdict.h"

namespace assay {

class Expectation {
 public:
  // `fitted` must outlive this.
  Expectation(const Case& fitted, const Contract& contract, uint64_t seed, int draw = 0);

  std::span<const Tensor> inputs() const { return inputs_; }

  // A pass or a fail, for the outputs of one run.
  Verdict judge(std::span<const Tensor> actual);
  // Where two runs differ in an element that counts, or "".
  std::string difference(std::span<const Tensor> first, std::span<const Tensor> second);
  // The oracle's view of the checked elements, output by output, next to `actual`.
  const std::vector<std::vector<Bounded>>& elements(std::span<const Tensor> actual);
  const std::vector<int64_t>& indices(size_t output) const { return indices_[output]; }

 private:
  using Elements = std::vector<std::vector<Bounded>>;

  Elements evaluate(std::span<const Tensor> inputs, std::span<const Tensor> actual) const;
  Verdict judge_output(size_t output, const Tensor& actual, const Elements* flushed) const;
  Verdict judge_outputs(std::span<const Tensor> actual, const Elements* flushed) const;
  bool zeros_would_pass() const;
  std::shared_ptr<const Evidence> evidence(std::span<const Tensor> actual) const;

  const Case& case_;
  Tolerance tolerance_;
  Arithmetic arithmetic_;
  std::vector<Tensor> inputs_;
  std::vector<std::vector<int64_t>> indices_;
  Elements elements_;  // empty until a kernel has accepted the case
};

// "[2,0,5]"
std::string position_text(const Shape& shape, int64_t index);

}  // namespace assay
