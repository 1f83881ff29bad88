#include "validation/reproducer.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>

#include "framework/support/cache.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "validation/selection.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

constexpr std::string_view attempts_option = " --attempts ";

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
  // Given values leave the seed a part too: it picks the elements of a sample.
  const bool needs_seed = needs_fill(fitted) || seed != TaskSettings().seed;
  if (needs_seed && !fitted.seed) fitted.seed = seed;
  fitted.name.clear();
  fitted.count = 1;
  return {"--case", complete_line(fitted)};
}

// A value that starts with a dash would be taken for an option.
Words option_words(const std::string& option, const std::string& value) {
  if (value.starts_with('-')) return {option + "=" + value};
  return {option, value};
}

// Gives the file's path, or nothing if it cannot be written.
std::optional<std::string> save_history(const std::string& text) {
  const std::string name = fmt::format("histories/{:016x}.txt", stable_hash(text));
  const std::filesystem::path path = Cache(name).path();
  try {
    std::filesystem::create_directories(path.parent_path());
    replace_file(path, text);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
  return absolute_path(path);
}

Words history_words(const std::vector<std::string>& lines) {
  constexpr size_t longest_in_a_command = 16 << 10;
  const std::string text = fmt::format("{}\n", fmt::join(lines, "\n"));
  if (text.size() > longest_in_a_command) {
    if (const auto path = save_history(text)) return {"--after-file", *path};
  }
  Words words;
  for (const std::string& line : lines) append(words, option_words("--after", line));
  return words;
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

std::string kernel_glob(std::string_view name) {
  std::string glob = escaped(name, "\\*?[");
  std::ranges::replace(glob, ',', '?');
  return glob;
}

std::string reproducer(const Task& task, const Case& fitted) {
  Words where = task.backend->selection;
  append(where, option_words("--kernel", kernel_glob(task.kernel_info().name)));
  append(where, tuning_words(task));
  return command_line(*task.settings, fitted, where);
}

void set_reproducer(Result& result, const Task& task, const Case& fitted, const Replay& replay) {
  result.history = history_lines(replay.history, task);
  result.repro = reproducer(task, fitted);
  for (const std::string& word : history_words(result.history)) {
    result.repro += " " + shell_quoted(word);
  }
  if (replay.attempts > 1) result.repro += fmt::format("{}{}", attempts_option, replay.attempts);
}

int attempts_of(std::string_view command) {
  const size_t option = command.rfind(attempts_option);
  if (option == std::string_view::npos) return 1;
  const char* const end = command.data() + command.size();
  int attempts = 1;
  const auto read =
      std::from_chars(command.data() + option + attempts_option.size(), end, attempts);
  if (read.ptr != end) return 1;
  return std::max(attempts, 1);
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
