#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <vector>

#include "validation/fuzzing/corpus.h"
#include "validation/plan.h"

namespace assay {

// What became of a mutation.
struct Feedback {
  struct OfKernel {
    const Backend* backend;
    const KernelInfo* kernel;
    bool failed = false;
    Reaction reaction = {};
  };

  Mutant drawn;
  std::vector<OfKernel> kernels = {};
};

// Decides what the next case is to be made from. That depends only on the starting points, the seed
// and the order of the calls.
class Fuzzer {
 public:
  // Some starting point must have a task. They must outlive this. `highest_cap` is on weights.
  Fuzzer(std::span<const PlannedCase> starting_points, uint64_t seed, double highest_cap);

  Mutation next_mutation();
  // For each mutation, in their order. Whether the case took a new path through a kernel.
  bool learn(const Feedback& feedback);

 private:
  // The starting points of one op and dtype.
  struct Slice {
    std::vector<const Case*> starts;
    size_t starts_run = 0;  // as they are
    const Case* lightest = nullptr;
  };
  // A kernel in one dtype.
  struct Subject {
    Slice* slice;
    Corpus corpus = {};
  };
  struct Issued {
    Mutation mutation;
    Subject* subject;
  };

  void arrange(Slice& slice);
  Subject& next_subject();
  Mutation mutation_for(Subject& subject, double cap);

  Random random_;
  double highest_cap_;
  std::deque<Slice> slices_;
  std::map<std::pair<const KernelInfo*, DType>, Subject> subjects_;
  std::vector<std::vector<Subject*>> by_op_;
  uint64_t mutation_count_ = 0;
  uint64_t turn_ = 0;
  std::deque<Issued> awaited_;
};

}  // namespace assay
