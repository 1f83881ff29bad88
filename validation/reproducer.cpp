#include "validation/reproducer.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "framework/support/text.h"
#include "validation/selection.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

void append(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

// Long values stay in the file that they came from, and a filter picks the case there.
Words case_words(Case fitted, uint64_t seed) {
  const std::string canonical = canonical_line(fitted);
  if (!fitted.origin.empty() && has_digest(canonical)) {
    const std::string filter = "^" + escaped(canonical, "\\^$.|?*+()[]{}") + "$";
    return {fitted.origin, "--filter", filter, "--seed", std::to_string(seed)};
  }
  if (needs_fill(fitted) && !fitted.seed) fitted.seed = seed;
  fitted.name.clear();
  fitted.count = 1;
  return {"--case", complete_line(fitted)};
}

// --kernel takes comma-separated globs.
Words kernel_words(const KernelInfo& kernel) {
  std::string glob = escaped(kernel.name, "\\*?[");
  std::ranges::replace(glob, ',', '?');
  if (glob.starts_with('-')) return {"--kernel=" + glob};
  return {"--kernel", glob};
}

// A check takes the defaults in any case, where a timing might find another tuning stored.
Words tuning_words(const Task& task) {
  const KernelInfo& kernel = task.kernel_info();
  if (!task.tuning.empty()) return {"--tuning", tuning_text(named_tuning(kernel, task.tuning))};
  const bool is_timing = task.settings->activity == Activity::timing;
  if (is_timing && !kernel.tunables.empty()) return {"--tuning", "defaults"};
  return {};
}

std::string size_text(uint64_t bytes) {
  constexpr uint64_t gibibyte = uint64_t{1} << 30;
  return bytes % gibibyte == 0 ? fmt::format("{}G", bytes / gibibyte) : fmt::format("{}B", bytes);
}

// Those that are not the defaults.
Words settings_words(const TaskSettings& settings) {
  const TaskSettings defaults{.activity = settings.activity};
  Words words;
  const auto add_if_changed = [&](const char* option, auto TaskSettings::* field) {
    if (settings.*field != defaults.*field)
      append(words, {option, fmt::to_string(settings.*field)});
  };
  for (const std::string& file : settings.op_files) append(words, {"--ops", file});
  add_if_changed("--timeout", &TaskSettings::timeout_seconds);
  if (settings.limits_threads()) append(words, {"--threads", std::to_string(settings.threads)});
  if (settings.activity == Activity::timing) {
    if (settings.cold) words.emplace_back("--cold");
    add_if_changed("--emulated-limit", &TaskSettings::emulated_limit_seconds);
  }
  if (settings.max_memory != defaults.max_memory) {
    append(words, {"--max-memory", size_text(settings.max_memory)});
  }
  return words;
}

std::string command_line(const TaskSettings& settings, const Case& fitted, const Words& where) {
  Words words{settings.activity == Activity::timing ? "bench" : "validate"};
  append(words, case_words(fitted, settings.seed));
  append(words, where);
  append(words, settings_words(settings));
  std::string line = settings.program;
  for (const std::string& word : words) line += " " + shell_quoted(word);
  return line;
}

}  // namespace

std::string reproducer(const Task& task, const Case& fitted) {
  Words where = task.backend->selection;
  append(where, kernel_words(task.kernel_info()));
  append(where, tuning_words(task));
  return command_line(*task.settings, fitted, where);
}

std::string unsupported_reproducer(const TaskGroup& group, const Case& fitted) {
  const std::vector<std::string>& globs = group.settings->kernel_globs;
  Words where = group.backend->selection;
  where.emplace_back("--require-supported");
  if (!globs.empty()) append(where, {"--kernel", fmt::to_string(fmt::join(globs, ","))});
  return command_line(*group.settings, fitted, where);
}

std::string goldens_reproducer(const TaskSettings& settings, const Case& fitted) {
  return command_line(settings, fitted, {"--backend", std::string(reference_name)});
}

}  // namespace assay
