#include "report/merged_gaps.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "framework/results/evidence.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// The values of its command's --kernel, or "".
std::string kernel_choice(const Part& part) {
  constexpr std::string_view option = "--kernel";
  std::string choice;
  bool is_value = false;
  for (const std::string_view word : split(part.context().command, ' ')) {
    if (is_value || word.starts_with(option)) choice += word;
    is_value = word == option;
  }
  return choice;
}

// What a part planned and no later one has done.
std::vector<Missing> still_missing(const Part& part, std::span<const Part> parts) {
  std::vector<Missing> missing = part.context().missing;
  for (const Part& other : parts) {
    const bool may_answer = other.kind == part.kind && other.context().date >= part.context().date;
    if (missing.empty() || &other == &part || !may_answer) continue;
    // A run of fewer kernels cannot answer for all of a backend's.
    const std::string choice = kernel_choice(other);
    const bool may_have_fewer = !choice.empty() && choice != kernel_choice(part);
    std::vector<Missing> answerable;
    std::vector<Missing> open;
    for (Missing& work : missing) {
      (may_have_fewer && work.kernel.empty() ? open : answerable).push_back(std::move(work));
    }
    ResultIndex(other.file->run).drop_answered(answerable, part.context().seed);
    missing = std::move(open);
    std::ranges::move(answerable, std::back_inserter(missing));
  }
  return missing;
}

// Of a part that cannot say what it lacks: whether it has been made again.
bool is_superseded(const Part& part, std::span<const Part> parts, const Replacement& replacement) {
  // The run that a rerun went back to still shows all that is open.
  const auto is_original = [](const Part& other) { return !other.is_rerun(); };
  if (part.is_rerun() && std::ranges::any_of(parts, is_original)) return true;
  const auto repeats_it = [&](const Part& later) {
    return &later > &part && later.context().command == part.context().command &&
           later.context().shard == part.context().shard;
  };
  if (!part.context().command.empty() && std::ranges::any_of(parts, repeats_it)) return true;
  const auto survives = [&](const Entry& entry) {
    return entry.part == &part && !replacement.is_replaced(entry);
  };
  return !part.keys.empty() && std::ranges::none_of(replacement.entries(), survives);
}

void add_once(std::vector<std::string>& list, const std::vector<std::string>& more) {
  for (const std::string& item : more) {
    if (std::ranges::count(list, item) == 0) list.push_back(item);
  }
}

// A rerun that was cut short lacks again what its run lacked.
void drop_repeats(std::vector<Missing>& missing) {
  std::set<std::string> seen;
  for (Missing& work : missing) {
    std::erase_if(work.cases, [&](const MissingCase& each) {
      const std::string key =
          fmt::format("{}\n{}\n{}\n{}\n{}\n{}\n{}", work.backend, work.kernel, work.cpu,
                      work.check_threads, work.sanitized, each.case_line, *each.seed);
      return !seen.insert(key).second;
    });
  }
  std::erase_if(missing, [](const Missing& work) { return work.cases.empty(); });
}

}  // namespace

void carry_gaps(std::span<const Part> parts, const Replacement& replacement, RunContext& merged) {
  for (const Part& part : parts) {
    const RunContext& context = part.context();
    add_once(merged.compared_elsewhere, context.compared_elsewhere);
    add_once(merged.idle_kernels, context.idle_kernels);
    const std::vector<Missing> missing = still_missing(part, parts);
    for (Missing work : missing) {
      for (MissingCase& each : work.cases) each.seed = each.seed.value_or(context.seed);
      add_missing(merged.missing, std::move(work));
    }
    if (!context.interrupted && context.errors.empty()) continue;
    const bool says_what_it_lacks = !context.missing.empty();
    const bool is_open =
        says_what_it_lacks ? !missing.empty() : !is_superseded(part, parts, replacement);
    if (!is_open) continue;
    merged.interrupted = merged.interrupted || context.interrupted;
    add_once(merged.errors, context.errors);
  }
  drop_repeats(merged.missing);
}

}  // namespace assay
