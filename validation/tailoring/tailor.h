// Draws cases of one dtype inside what one kernel accepts.
#pragma once

#include <deque>
#include <vector>

#include "datasets/generation/generated_cases.h"
#include "validation/tailoring/kernel_domain.h"

namespace assay {

// The numbered cases of an op and dtype, which its kernels share as far as they accept them.
class NumberedCases {
 public:
  NumberedCases(const Generator& drawing, uint64_t run_seed) : generator(drawing), seed(run_seed) {}

  const std::optional<DrawnCase>& at(int64_t number);

  const Generator& generator;
  const uint64_t seed;

 private:
  std::deque<std::optional<DrawnCase>> drawn_;
};

class Tailor {
 public:
  // It gives up on a kernel that declines `most_searches` cases in a row.
  Tailor(NumberedCases& numbered, Probe& probe, int64_t most_searches)
      : numbered_(numbered),
        generator_(numbered.generator),
        probe_(probe),
        most_searches_(most_searches) {}

  // Whether the kernel accepts most of the first few numbered cases.
  bool accepts_most();
  bool has_met_a_case() const { return free_accepted_ > 0; }
  // The first `count` numbered cases, with another of its size in place of each that is declined.
  std::vector<Case> for_checking(int64_t count);
  std::vector<Case> for_timing(int64_t count);

 private:
  bool try_case(const std::optional<DrawnCase>& drawn, bool is_free);
  bool find_domain();
  std::optional<DrawnCase> draw_accepted(int64_t number,
                                         const std::function<Recipe(Random&)>& recipe);

  NumberedCases& numbered_;
  const Generator& generator_;
  Probe& probe_;
  int64_t most_searches_;
  // Of the cases that were drawn without regard to the kernel.
  int64_t free_draws_ = 0;
  int64_t free_accepted_ = 0;
  std::optional<DrawnCase> last_accepted_;  // if no domain has been made from it
  std::deque<KernelDomain> domains_;
};

}  // namespace assay
