// What an op's oracle says of the outputs for one set of inputs, a block at a time. Only a small
// case's blocks are kept; a large one's are computed, compared and dropped.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "framework/case/case.h"
#include "validation/sample.h"

namespace assay {

class Answers {
 public:
  static constexpr int64_t most_kept_elements = 1 << 20;

  // `sample` is called if the whole of the outputs would take too long.
  Answers(const Case& test_case, const Call& call,
          const std::function<std::vector<Stretch>()>& sample);

  // The same blocks, for inputs that differ only in their values, or that a kernel quantizes.
  Answers on_inputs(std::span<const Tensor> inputs, std::optional<ActivationRule> rule = {}) const;

  bool sampled() const { return sampled_; }
  int64_t block_count() const;
  // How many threads the work is worth.
  size_t threads() const;
  // For single elements.
  Oracle oracle() const { return case_.op->oracle(call_); }
  Oracle oracle_on(std::span<const Tensor> inputs, std::optional<ActivationRule> rule) const {
    return case_.op->oracle(call_on(inputs, rule));
  }

  // One pass over the blocks, in which each thread asks for rising numbers.
  class Reader {
   public:
    explicit Reader(Answers& answers) : answers_(answers), threads_(answers.threads()) {}

    // Valid until that thread's next.
    const Block& block(int64_t number, size_t thread);

   private:
    struct alignas(64) ThreadState {
      Oracle oracle;
      Block block;
    };

    Answers& answers_;
    std::vector<ThreadState> threads_;
  };

 private:
  Call call_on(std::span<const Tensor> inputs, std::optional<ActivationRule> rule) const;

  const Case& case_;
  Call call_;
  double flops_;
  bool sampled_ = false;
  BlockOracle blocks_;
  std::vector<Stretch> stretches_;  // the blocks, where the op gives none
  std::vector<Block> kept_;         // one for each block, empty until computed; or none
};

}  // namespace assay
