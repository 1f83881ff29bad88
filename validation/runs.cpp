#include "validation/runs.h"

#include <algorithm>

namespace assay {
namespace {

// An output that is named after an input, as a cache is, updates that one and lies on no other.
bool can_hold_output(const Case& test_case, size_t input) {
  const Op& op = *test_case.op;
  const auto updated = std::ranges::find(op.inputs, op.outputs[0].name, &Input::name);
  if (updated != op.inputs.end() && &*updated != &input_schema(op, input)) return false;
  const TensorType& type = test_case.signature.inputs[input];
  const TensorType& output = test_case.signature.outputs[0];
  return type.dtype == output.dtype && type.shape == output.shape &&
         !input_schema(*test_case.op, input).constant;
}

bool has_rows(const Signature& signature) {
  const auto has_two_axes = [](const TensorType& type) { return type.rank() > 1; };
  return std::ranges::any_of(signature.inputs, has_two_axes) ||
         std::ranges::any_of(signature.outputs, has_two_axes);
}

}  // namespace

int data_set_count(const Case& test_case) {
  return needs_fill(test_case) && size_class(test_case) <= SizeClass::large ? 2 : 1;
}

std::vector<CheckedRun> choose_runs(const Case& test_case, const KernelInfo& kernel,
                                    bool sanitized) {
  const SizeClass size = size_class(test_case);
  const int data_sets = data_set_count(test_case);
  const bool takes_nan = (kernel.traits & ASSAY_FINITE_ONLY) == 0;
  const Run at_end{.placement = Placement::end_guard, .nan_canaries = takes_nan};
  const Run at_start{.placement = Placement::start_guard, .nan_canaries = false};
  const Run misaligned{.placement = Placement::misaligned, .nan_canaries = takes_nan};
  const auto on_last_data = [&](Run run) {
    run.data_set = data_sets - 1;
    return run;
  };

  constexpr size_t usual_runs = 8;
  std::vector<CheckedRun> runs;
  runs.reserve(usual_runs);
  runs.push_back({.run = at_end});
  const auto add_repetition = [&] {
    if (sanitized) return;
    runs.push_back({.run = {.placement = Placement::end_guard, .nan_canaries = false},
                    .repeats_first = true,
                    .circumstance = "when the first run is repeated"});
  };
  if (size > SizeClass::large) {
    add_repetition();
    return runs;
  }
  // More cases find more than more runs do, so generated ones take turns.
  const bool takes_turns =
      test_case.generated && size > SizeClass::tiny && size <= SizeClass::small;
  Random turn(static_cast<uint64_t>(tensor_bytes(test_case.signature)));
  const bool is_misaligned_instead = takes_turns && !sanitized && turn.one_in(2);
  if (!is_misaligned_instead) {
    runs.push_back({.run = on_last_data(at_start),
                    .circumstance = data_sets > 1 ? "in a second run, on new data at new addresses"
                                                  : "in a second run, at new addresses"});
  }
  const bool gets_every_run = size <= SizeClass::small && !sanitized && !takes_turns;
  if (gets_every_run || is_misaligned_instead) {
    runs.push_back({.run = on_last_data(misaligned),
                    .circumstance = "with tensors aligned no more than the kernel asks"});
  }
  if (!test_case.generated || size == SizeClass::tiny || turn.one_in(4)) add_repetition();
  if (kernel.traits & ASSAY_IN_PLACE) {
    for (size_t input = 0; input < test_case.signature.inputs.size(); ++input) {
      if (!can_hold_output(test_case, input)) continue;
      Run in_place = misaligned;
      in_place.in_place_input = static_cast<int>(input);
      runs.push_back({.run = in_place,
                      .circumstance = "in place, on input " + input_name(*test_case.op, input)});
    }
  }
  // Placed as an earlier run was, so that nothing is compiled for it while the queue waits.
  if (kernel.target.can_hold_queue && !sanitized && !is_misaligned_instead) {
    Run busy = at_start;
    busy.on_busy_queue = true;
    runs.push_back({.run = busy,
                    .circumstance = "on a busy stream (work on any other must wait for the given "
                                    "one, and be awaited by it)"});
  }
  // Constants stay where they were in prepare, so moving them takes another.
  if (gets_every_run && has_constants(*test_case.op)) {
    runs.push_back({.run = at_start,
                    .prepares_again = true,
                    .circumstance = "with the weights at new addresses"});
  }
  if (kernel.traits & ASSAY_STRIDED && has_rows(test_case.signature)) {
    for (const Run& run : {at_end, at_start}) {
      runs.push_back({.run = run, .padded = true, .circumstance = "with padded rows"});
    }
  }
  return runs;
}

std::vector<Session> sessions_of(const std::vector<CheckedRun>& runs) {
  std::vector<Session> sessions;
  for (const CheckedRun& checked : runs) {
    const bool continues =
        !sessions.empty() && sessions.back().padded == checked.padded && !checked.prepares_again;
    if (!continues) sessions.push_back({.padded = checked.padded});
    sessions.back().runs.push_back(checked.run);
  }
  return sessions;
}

}  // namespace assay
