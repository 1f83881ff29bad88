#include "validation/rerun.h"

#include <algorithm>

#include "datasets/fills.h"
#include "framework/backend/plugin_tables.h"
#include "framework/support/text.h"
#include "validation/kernel_files.h"

namespace assay {
namespace {

// "my.cases" of "my.cases:3".
std::string file_of(const std::string& source) {
  const size_t colon = source.find_last_not_of("0123456789");
  const bool has_line = colon != std::string::npos && source[colon] == ':';
  return has_line ? source.substr(0, colon) : source;
}

// A line with a digest is looked up in the file that it came from, or else in the suites.
class CaseFinder {
 public:
  CaseFinder(const Registry& registry, uint64_t max_memory)
      : registry_(registry), max_memory_(max_memory) {}

  Case find(const OpenWork& work) {
    if (!has_digest(work.case_line)) {
      std::optional<Case> parsed = with_context(excerpt(work.case_line), [&] {
        return parse_case(work.case_line, {registry_.catalogue(), "", max_memory_});
      });
      if (parsed) return std::move(*parsed);
    }
    const std::map<std::string, Case>& candidates = cases_with_digests(work);
    const auto found = candidates.find(work.case_line);
    if (found != candidates.end()) return found->second;
    refuse("the case {} is no longer in {}", excerpt(work.case_line),
           work.source.empty() ? "the suites" : work.source);
  }

 private:
  const std::map<std::string, Case>& cases_with_digests(const OpenWork& work) {
    const std::string op = work.case_line.substr(0, work.case_line.find(' '));
    const auto [known, is_new] = read_.try_emplace({file_of(work.source), op});
    if (!is_new) return known->second;
    CaseSelection selection{.ops = {op}, .max_memory = max_memory_, .generation = {.count = 0}};
    if (!work.source.empty()) selection.inputs = {file_of(work.source)};
    for (const Case& each :
         select_cases(selection, registry_, Fills::every, /*tailoring=*/{}, "nightly").cases) {
      if (!has_digest(canonical_line(each))) continue;
      for (const Case& form : {each, fitted_copy(each)}) {
        known->second.emplace(canonical_line(form), form);
      }
    }
    return known->second;
  }

  const Registry& registry_;
  uint64_t max_memory_;
  std::map<std::pair<std::string, std::string>, std::map<std::string, Case>> read_;
};

auto place_of(const OpenWork& work) {
  return std::tuple(work.backend, work.cpu, work.device, work.sanitized);
}

bool is_among(const std::vector<std::string>& chosen, const std::string& name) {
  const auto is_it = [&](const std::string& each) { return lower_case(each) == lower_case(name); };
  return chosen.empty() || std::ranges::any_of(chosen, is_it);
}

}  // namespace

Rerun::Rerun(const std::vector<OpenWork>& open, const Selection& selection, bool user_gave_threads,
             const Registry& registry)
    : selection_(selection),
      user_gave_threads_(user_gave_threads),
      registry_(registry),
      plan_(selection.settings) {
  CaseFinder finder(registry, selection.cases.max_memory);
  std::map<std::pair<std::string, uint64_t>, size_t> numbers;
  std::vector<std::vector<const OpenWork*>> work_on;  // each case
  for (const OpenWork& work : open) {
    if (!is_selected(work)) continue;
    if (work.backend != reference_name) start_backend(work);
    const auto [number, is_new] = numbers.try_emplace({work.case_line, work.seed}, work_on.size());
    if (is_new) {
      Case& found = plan_.storage.emplace_back(finder.find(work));
      found.seed = work.seed;
      found.source = work.source;
      found.generated = work.generated;
      work_on.emplace_back();
    }
    work_on[number->second].push_back(&work);
  }

  for (size_t number = 0; number < work_on.size(); ++number) {
    PlannedCase& planned = plan_.cases.emplace_back(PlannedCase{&plan_.storage[number]});
    for (const OpenWork* work : work_on[number]) {
      if (work->backend == reference_name) {
        planned.goldens = Goldens::reported;
      } else {
        planned.groups.push_back(group_for(*work, *planned.test_case));
        add_replays(*work, planned.groups.back());
      }
    }
  }
  compile_kernel_files(plan_);
}

bool Rerun::is_selected(const OpenWork& work) const {
  if (work.backend == reference_name) return true;
  const BackendOptions& options = selection_.backends;
  const bool on_chosen_core = work.cpu.empty() || is_among(options.cpus, work.cpu);
  const bool of_chosen_kernel =
      work.kernel.empty() || matches_any(selection_.settings.kernel_globs, work.kernel);
  // Beside a plugin, --backend adds to it.
  const bool of_chosen_backend = is_among(options.names, work.backend) ||
                                 (!options.plugins.empty() && !built_in_backend(work.backend));
  return of_chosen_backend && on_chosen_core && of_chosen_kernel;
}

// What loads or starts a program is never taken from a file, so the user gives that again.
void Rerun::start_backend(const OpenWork& work) {
  if (!places_.try_emplace(place_of(work), backends_.found.size()).second) return;
  BackendOptions options = selection_.backends;
  options.names = {work.backend};
  options.sanitize = work.sanitized;
  if (!work.cpu.empty()) options.cpus = {work.cpu};
  if (options.device.empty()) options.device = work.device;
  const std::string advice =
      fmt::format("it has results on {}; give its --plugin, --launcher or --device again",
                  excerpt(work.backend));
  Backends started =
      with_context(advice, [&] { return find_backends(options, registry_.catalogue()); });
  const auto backend = std::ranges::find(started.found, work.backend, &Backend::name);
  if (backend == started.found.end()) refuse("{}", advice);
  backends_.found.push_back(std::move(*backend));
}

const TaskSettings& Rerun::settings_for(const OpenWork& work) {
  TaskSettings settings = selection_.settings;
  if (work.check_threads > 0 && !user_gave_threads_) settings.threads = work.check_threads;
  settings.require_supported = settings.require_supported || work.require_supported;
  return settings_.try_emplace({settings.threads, settings.require_supported}, settings)
      .first->second;
}

TaskGroup Rerun::group_for(const OpenWork& work, const Case& test_case) {
  const Backend& backend = backends_.found[places_.at(place_of(work))];
  TaskGroup group =
      plan_case(test_case, {settings_for(work), {&backend, 1}, tunings_}).groups.at(0);
  const auto is_another = [&](const Task& task) { return task.kernel_info().name != work.kernel; };
  // A kernel that is gone may have been renamed.
  if (std::ranges::all_of(group.tasks, is_another)) return group;
  std::erase_if(group.tasks, is_another);
  if (!work.tuning || selection_.settings.tuning) return group;
  Task& task = group.tasks.front();
  task.tuning = tuning_or_defaults(task.kernel_info(), *work.tuning);
  return group;
}

void Rerun::add_replays(const OpenWork& work, const TaskGroup& group) {
  for (const Task& task : group.tasks) {
    // Work for one kernel has tasks of others only if that one may have been renamed.
    const std::string& kernel = work.kernel.empty() ? task.kernel_info().name : work.kernel;
    const auto stored = work.replays.find(kernel);
    if (stored != work.replays.end()) replays_.add(task, stored->second, registry_.catalogue());
  }
}

}  // namespace assay
