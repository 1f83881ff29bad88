#include "validation/case_checker.h"

#include <algorithm>
#include <cstring>

#include "framework/support/text.h"

namespace assay {
namespace {

// Large cases show faults of size; the small ones beside them get the further runs.
enum class Weight : uint8_t { small, large, huge };

Weight weight_of(const Case& test_case) {
  const double bytes = tensor_bytes(test_case.signature);
  if (bytes > 0x1p28) return Weight::huge;
  return bytes > 0x1p24 || case_cost(test_case).flops > 2e7 ? Weight::large : Weight::small;
}

struct Step {
  Run run;
  bool padded = false;
  bool prepares_again = false;
  bool repeats_first = false;
  std::string circumstance = {};  // what sets it apart from the first run, for a message
};

bool can_hold_output(const Case& test_case, size_t input) {
  const TensorType& type = test_case.signature.inputs[input];
  const TensorType& output = test_case.signature.outputs[0];
  return type.dtype == output.dtype && type.shape == output.shape &&
         !input_schema(*test_case.op, input).constant;
}

std::vector<Step> plan(const Case& test_case, const KernelInfo& kernel, Weight weight,
                       int last_draw) {
  const bool nan = !(kernel.traits & ASSAY_FINITE_ONLY);
  std::vector<Step> steps{{{0, Placement::end_guard, nan}}};
  if (weight == Weight::huge) return steps;
  steps.push_back({.run = {last_draw, Placement::start_guard, false},
                   .circumstance = last_draw > 0 ? "in a second run, on new data at new addresses"
                                                 : "in a second run, at new addresses"});
  if (weight == Weight::small) {
    steps.push_back({.run = {last_draw, Placement::misaligned, nan},
                     .circumstance = "with tensors aligned no more than the kernel asks"});
    steps.push_back({.run = {0, Placement::end_guard, false},
                     .repeats_first = true,
                     .circumstance = "when the first run is repeated"});
  }
  for (size_t input = 0; kernel.traits & ASSAY_IN_PLACE && input < test_case.values.size();
       ++input) {
    if (!can_hold_output(test_case, input)) continue;
    steps.push_back({.run = {0, Placement::misaligned, nan, static_cast<int>(input)},
                     .circumstance = "in place, on input " + input_name(*test_case.op, input)});
  }
  // Constants stay where they were in prepare, so moving them takes another.
  if (weight == Weight::small && has_constants(*test_case.op)) {
    steps.push_back({.run = {0, Placement::start_guard, false},
                     .prepares_again = true,
                     .circumstance = "with the weights at new addresses"});
  }
  const auto has_rows = [](const TensorType& type) { return type.rank() > 1; };
  const Signature& signature = test_case.signature;
  if (kernel.traits & ASSAY_STRIDED &&
      (std::any_of(signature.inputs.begin(), signature.inputs.end(), has_rows) ||
       std::any_of(signature.outputs.begin(), signature.outputs.end(), has_rows))) {
    Step padded{
        .run = {0, Placement::end_guard, nan}, .padded = true, .circumstance = "with padded rows"};
    steps.push_back(padded);
    padded.run = {0, Placement::start_guard, false};
    steps.push_back(padded);
  }
  return steps;
}

std::vector<Session> sessions_of(const std::vector<Step>& steps) {
  std::vector<Session> sessions;
  for (const Step& step : steps) {
    if (sessions.empty() || sessions.back().padded != step.padded || step.prepares_again)
      sessions.push_back({step.padded});
    sessions.back().runs.push_back(step.run);
  }
  return sessions;
}

bool same_bytes(std::span<const Tensor> left, std::span<const Tensor> right) {
  return std::equal(left.begin(), left.end(), right.begin(), [](auto& one, auto& other) {
    return one.bytes().empty() ||
           std::memcmp(one.bytes().data(), other.bytes().data(), one.bytes().size()) == 0;
  });
}

Verdict in_circumstance(const Step& step, Verdict verdict) {
  if (!step.circumstance.empty()) verdict.message = step.circumstance + ": " + verdict.message;
  return verdict;
}

Verdict judge_runs(const std::vector<Step>& steps, const Outcome& outcome, bool deterministic,
                   std::vector<Expectation>& expectations) {
  Verdict overall{.error_ratio = 0, .vacuous = true};
  std::vector<std::span<const Tensor>> passed(expectations.size());
  for (size_t i = 0; i < outcome.outputs.size(); ++i) {
    const std::span<const Tensor> outputs = outcome.outputs[i];
    const int draw = steps[i].run.data_set;
    if (!passed[draw].empty() && same_bytes(passed[draw], outputs)) continue;

    const Verdict verdict = expectations[draw].judge(outputs);
    if (verdict.status != Status::pass) return in_circumstance(steps[i], verdict);
    if (steps[i].repeats_first && deterministic) {
      const std::string difference = expectations[draw].difference(passed[draw], outputs);
      if (!difference.empty()) {
        return {Status::fail, "two runs on the same inputs differ: " + difference +
                                  "; is there a race, or is the kernel ASSAY_NONDETERMINISTIC?"};
      }
    }
    if (passed[draw].empty()) passed[draw] = outputs;
    overall.error_ratio = std::max(overall.error_ratio, verdict.error_ratio);
    overall.vacuous = overall.vacuous && verdict.vacuous;
    overall.sampled = verdict.sampled;
  }
  return overall;
}

}  // namespace

std::vector<Expectation>& CaseChecker::expectations(const Terms& terms) {
  for (Draws& draws : draws_) {
    if (draws.terms == terms) return draws.expectations;
  }
  std::vector<Expectation>& made = draws_.emplace_back(Draws{terms, {}}).expectations;
  const int count = needs_fill(case_) && weight_of(case_) != Weight::huge ? 2 : 1;
  for (int draw = 0; draw < count; ++draw) made.emplace_back(case_, terms, options_.seed, draw);
  return made;
}

Verdict CaseChecker::check(WorkerClient& worker, const Backend& backend, size_t kernel,
                           const std::vector<int64_t>& tuning) {
  const KernelInfo& info = backend.kernels[kernel];
  const Terms terms(info);
  if (const std::string reason = reason_to_withhold(case_, terms); !reason.empty()) {
    return {Status::unsupported, reason};
  }
  std::vector<Expectation>& draws = expectations(terms);
  // Oclgrind is slow, and sees in one run what the further ones are for.
  const Weight weight =
      std::max(weight_of(case_), backend.machine.sanitizer ? Weight::large : Weight::small);
  const std::vector<Step> steps = plan(case_, info, weight, static_cast<int>(draws.size()) - 1);
  Job job{.kernel = kernel,
          .test_case = &case_,
          .sessions = sessions_of(steps),
          .threads = options_.threads,
          .tuning = tuning,
          .timeout_seconds = options_.timeout_seconds};
  for (const Expectation& draw : draws) job.data_sets.push_back(draw.inputs());
  const Outcome outcome = worker.run(job);

  const size_t finished = outcome.outputs.size();
  // A kernel may decline padded tensors in prepare, and still have passed on dense ones.
  if (outcome.status == Status::unsupported && finished == 0) {
    return {Status::unsupported, outcome.message};
  }
  if (is_failure(outcome.status)) {
    if (outcome.backend_lost)
      return {.status = outcome.status, .message = outcome.message, .backend_lost = true};
    const bool in_a_later_run = finished > 0 && finished < steps.size();
    return in_circumstance(steps[in_a_later_run ? finished : 0], {outcome.status, outcome.message});
  }
  return judge_runs(steps, outcome, !(info.traits & ASSAY_NONDETERMINISTIC), draws);
}

}  // namespace assay
