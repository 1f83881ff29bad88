#include "cli/timing_settings.h"

#include "framework/support/text.h"

namespace assay {

std::vector<Option> TimingSettings::options() {
  const auto positive = [](const char* name, auto* value, const char* help) {
    return Option{.name = name, .value = value, .help = help, .positive = true};
  };
  std::vector<Option> all = selection.options();
  all.insert(
      all.end(),
      {
          positive("--repetitions", &timing.repetitions,
                   "Samples to take (until the median is well known)"),
          positive("--threads", &timing.threads, "Threads that a host kernel may use (1)"),
          positive("--timeout", &timing.timeout_seconds,
                   "Seconds after which a kernel has hung (60)"),
          positive("--emulated-limit", &timing.emulated_limit_seconds,
                   "Leave out cases whose run would take more seconds than this to emulate (10)"),
          {"--cold", &timing.cold, "Start every run with its tensors out of the caches"},
          {.name = "--instrument",
           .value = &instrument,
           .help = "What to measure (instructions if emulated, or else time)",
           .choices = {"time", "instructions"}},
      });
  return all;
}

CaseList TimingSettings::cases(const Program& program) const {
  const bool narrowed = !selection.ops.empty() || !selection.dtypes.empty() ||
                        !selection.kernels.empty() || !selection.filter.empty() ||
                        !selection.backends.plugins.empty();
  return select_cases(selection, program, Fills::first, narrowed ? "operators" : "quick");
}

void TimingSettings::choose_instrument() {
  instrument = lower_case(instrument);
  selection.backends.counting = instrument.empty()     ? Counting::emulated
                                : instrument == "time" ? Counting::none
                                                       : Counting::all;
  if (instrument == "instructions" && !selection.backends.launcher.empty()) {
    refuse("--instrument instructions needs assay's own emulator, so it cannot go with --launcher");
  }
}

}  // namespace assay
