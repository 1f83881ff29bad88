#include "validation/served_kernel.h"

#include <algorithm>
#include <utility>

#include "framework/backend/worker_source.h"

namespace assay {

ServedKernel::ServedKernel(const Selection& selection, const ExplainOptions& explain,
                           const Catalogue& catalogue)
    : runner_(selection, catalogue),
      validator_(catalogue, explain, selection.settings.max_memory, no_sink_) {}

CaseResults ServedKernel::check(const TestCase& test_case, CaseSource source) {
  runner_.settings().case_source = source;
  runner_.settings().may_move_values = source == CaseSource::suite;
  CaseResults checked = runner_.check(test_case, validator_);
  if (std::ranges::none_of(checked.results, is_unexpected)) return checked;

  worker_has_seen_failure_ = true;
  // A search for each of hundreds of failures would take long, and find the same.
  constexpr int failures_with_suggestions = 3;
  if (++failed_cases_ <= failures_with_suggestions) add_suggestions(validator_, checked);
  return checked;
}

void ServedKernel::pause(bool hands_on) {
  const auto let_go = [this] { runner_.workers() = {}; };
  const bool is_sound = !std::exchange(worker_has_seen_failure_, false);
  // Under a sanitizer, there may be several kinds of worker.
  const bool is_plain = runner_.backend().machine.sanitizer == nullptr;
  if (hands_on && is_sound && is_plain) return runner_.backend().workers->hand_on(let_go);
  runner_.backend().workers->keep(nullptr);
  let_go();
}

void ServedKernel::resume() { runner_.backend().workers->take_over(); }

}  // namespace assay
