#include "validation/fuzzing/fuzzer.h"

#include <algorithm>
#include <string_view>

#include "framework/support/random_picks.h"
#include "framework/support/text.h"
#include "validation/fuzzing/weight.h"

namespace assay {

Fuzzer::Fuzzer(std::span<const PlannedCase> starting_points, uint64_t seed, double highest_cap)
    : random_(stable_hash("fuzz", seed)), highest_cap_(highest_cap) {
  std::map<std::pair<const Op*, DType>, Slice*> slices;
  std::map<std::string_view, std::vector<Subject*>> by_op;
  for (const PlannedCase& planned : starting_points) {
    const Case& start = *planned.test_case;
    const DType dtype = case_dtype(start);
    Slice*& slice = slices[{start.op, dtype}];
    if (slice == nullptr) slice = &slices_.emplace_back();
    slice->starts.push_back(&start);
    for (const TaskGroup& group : planned.groups) {
      for (const Task& task : group.tasks) {
        const auto [known, is_new] = subjects_.try_emplace({&task.kernel_info(), dtype}, slice);
        if (is_new) by_op[start.op->name].push_back(&known->second);
      }
    }
  }
  for (Slice& slice : slices_) arrange(slice);
  for (auto& [op, subjects] : by_op) by_op_.push_back(std::move(subjects));
}

void Fuzzer::arrange(Slice& slice) {
  const auto weight = [](const Case* start) { return weight_of(*start); };
  slice.lightest = std::ranges::min(slice.starts, {}, weight);
  shuffle_items(slice.starts, random_);
}

// Half of the cases go to the ops in turn, and half to the kernels that still find something.
Fuzzer::Subject& Fuzzer::next_subject() {
  const bool has_met_every_op = turn_ >= by_op_.size();
  if (!has_met_every_op || random_.one_in(2)) {
    return *any_item(by_op_[turn_++ % by_op_.size()], random_);
  }
  constexpr int rivals = 6;
  Subject* best = nullptr;
  for (int rival = 0; rival < rivals; ++rival) {
    Subject* const subject = any_item(any_item(by_op_, random_), random_);
    if (best == nullptr || subject->corpus.promise() > best->corpus.promise()) best = subject;
  }
  return *best;
}

Mutation Fuzzer::mutation_for(Subject& subject, double cap) {
  Slice& slice = *subject.slice;
  const auto from_start = [](const Case* start, Mutation::Method method) {
    return Mutation{.method = method, .parent = std::make_shared<Parent>(Parent{*start})};
  };
  // So an earlier run's kept cases lead back to its paths, and a long list takes only a share.
  constexpr int64_t cases_for_a_start = 8;
  if (slice.starts_run < slice.starts.size() && random_.one_in(cases_for_a_start)) {
    return from_start(slice.starts[slice.starts_run++], Mutation::Method::unchanged);
  }
  if (std::optional<Mutation> suggested = subject.corpus.suggest(cap, random_)) return *suggested;
  return from_start(any_item(slice.starts, random_), Mutation::Method::at_random);
}

Mutation Fuzzer::next_mutation() {
  const double cap = std::min(highest_cap_, weight_cap(mutation_count_++));
  Subject& subject = next_subject();
  Mutation mutation = mutation_for(subject, cap);
  mutation.lightest_start = subject.slice->lightest;
  mutation.cap = cap;
  mutation.seed = random_.bits();
  awaited_.push_back({mutation, &subject});
  return mutation;
}

bool Fuzzer::learn(const Feedback& feedback) {
  const auto [mutation, subject] = std::move(awaited_.front());
  awaited_.pop_front();
  if (feedback.drawn.lacked_room && mutation.cap < highest_cap_) subject->corpus.postpone(mutation);

  const Case& test_case = feedback.drawn.test_case;
  bool is_new = false;
  for (const Feedback::OfKernel& each : feedback.kernels) {
    // Its children would mostly show the same fault again.
    if (each.failed) continue;
    Corpus& corpus = subjects_.at({each.kernel, case_dtype(test_case)}).corpus;
    if (corpus.learn(test_case, mutation.parent->generation + 1, each.reaction)) is_new = true;
  }
  return is_new;
}

}  // namespace assay
