#include "validation/history.h"

#include <algorithm>

#include "datasets/cases_file.h"
#include "datasets/fills.h"
#include "framework/support/text.h"

namespace assay {
namespace {

constexpr std::string_view end_of_label = ": ";

std::string step_line(const Step& step, const Task& task) {
  Case fitted = fitted_copy(*step.test_case);
  fitted.seed = fitted.seed.value_or(task.settings->seed);
  fitted.expect.clear();
  fitted.within = {};
  fitted.name.clear();
  fitted.count = step.times;
  std::string line = complete_line(fitted);
  if (step.kernel == task.kernel && step.tuning.empty()) return line;

  const KernelInfo& kernel = task.backend->kernels[step.kernel];
  std::string label = kernel.name;
  if (!step.tuning.empty()) label += " " + tuning_text(named_tuning(kernel, step.tuning));
  return fmt::format("{}{}{}", label, end_of_label, line);
}

// A name may hold any letter, so it is known by comparison. Of several, the longest is meant.
std::optional<size_t> kernel_named_by(std::string_view text, const Backend& backend) {
  std::optional<size_t> named;
  for (size_t index = 0; index < backend.kernels.size(); ++index) {
    const std::string& name = backend.kernels[index].name;
    if (!text.starts_with(name)) continue;
    const std::string_view rest = text.substr(name.size());
    const size_t end = rest.find(end_of_label);
    if (end == std::string_view::npos) continue;
    // A tensor has a colon and a tuning has none, which tells a kernel from an op of its name.
    const bool has_tuning = rest.starts_with(' ') && rest.find(':') == end;
    if (end > 0 && !has_tuning) continue;
    if (!named || name.size() > backend.kernels[*named].name.size()) named = index;
  }
  return named;
}

// Gives the step without its case, and leaves the case's line in `text`.
Step take_label(std::string_view& text, const Task& task) {
  const std::optional<size_t> named = kernel_named_by(text, *task.backend);
  if (!named) {
    const size_t end = text.find(end_of_label);
    const bool has_label = end != std::string_view::npos && end == text.find(':');
    if (has_label)
      refuse("{} has no kernel '{}'", task.backend->name, excerpt(text.substr(0, end)));
    return {.kernel = task.kernel};
  }

  Step step{.kernel = *named};
  const KernelInfo& kernel = task.backend->kernels[*named];
  text.remove_prefix(kernel.name.size());
  const std::string_view values = text.substr(0, text.find(end_of_label));
  text.remove_prefix(values.size() + end_of_label.size());
  if (values.empty()) return step;
  const auto tuning = offered_tuning(kernel, parse_tuning(std::string(values.substr(1))));
  if (!tuning) refuse("{} does not offer {}", kernel.name, excerpt(values.substr(1)));
  step.tuning = *tuning;
  return step;
}

Step parse_step(std::string_view text, const Task& task, const Catalogue& catalogue) {
  Step step = take_label(text, task);
  std::optional<Case> parsed =
      parse_case(text, {.catalogue = catalogue, .max_memory = task.settings->max_memory});
  if (!parsed) refuse("the line holds no case");
  const KernelInfo& kernel = task.backend->kernels[step.kernel];
  if (kernel.op != parsed->op->name) {
    refuse("{} is a kernel for {}; name one for {}, as in 'KERNEL: LINE'", kernel.name, kernel.op,
           parsed->op->name);
  }
  check_case_count(parsed->count);
  step.times = parsed->count;
  if (!parsed->fill && needs_fill(*parsed)) parsed->fill = suitable_fills(*parsed).at(0);
  step.test_case = std::make_shared<const Case>(std::move(*parsed));
  return step;
}

}  // namespace

Step step_of(const Task& task) {
  return {.test_case = std::make_shared<const Case>(*task.test_case),
          .kernel = task.kernel,
          .tuning = task.tuning};
}

std::vector<std::string> history_lines(const History& history, const Task& task) {
  std::vector<std::string> lines;
  for (const Step& step : history) lines.push_back(step_line(step, task));
  return lines;
}

History parse_history(std::span<const std::string> lines, const Task& task,
                      const Catalogue& catalogue) {
  History history;
  for (const std::string& line : lines) {
    const std::string subject = fmt::format("the earlier case '{}'", excerpt(line));
    history.push_back(with_context(subject, [&] { return parse_step(line, task, catalogue); }));
  }
  return history;
}

}  // namespace assay
