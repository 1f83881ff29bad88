#include "framework/results/migration.h"

#include <algorithm>
#include <cstdlib>

#include "framework/results/evidence.h"
#include "framework/results/result_text.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// The number after an option, or 0.
double option_value(const std::string& command, const std::string& option) {
  const size_t start = command.rfind(" " + option);
  if (start == std::string::npos) return 0;
  const size_t value = std::min(command.size(), start + option.size() + 2);
  return std::strtod(command.c_str() + value, nullptr);
}

}  // namespace

bool is_of_release_0_1(const RunContext& context) { return context.version.starts_with("0.1."); }

void migrate(Results& run) {
  RunContext& context = run.context;
  if (!is_of_release_0_1(context)) return;
  constexpr double default_check_threads = 3;
  constexpr double most_threads = 1e6;
  const double threads = option_value(context.command, "--threads");
  const bool has_check_threads = context.threads == 0 && threads >= 1 && threads <= most_threads &&
                                 threads != default_check_threads;
  const bool asked_to_sanitize = context.command.find(" --sanitize") != std::string::npos;
  context.timeout_seconds = std::max(0.0, option_value(context.command, "--timeout"));
  for (Result& result : run.results) {
    if (has_check_threads) result.check_threads = static_cast<int>(threads);
    result.sanitized = asked_to_sanitize && result.emulated && !result.device.empty();
  }

  // It called a pass vacuous also where zeros were the very answer.
  for (const std::string& kernel : uncompared_kernels(run)) {
    const auto was_exact = [&](const Result& result) {
      return result.error_ratio == 0 && kernel_label(result) == kernel;
    };
    if (std::ranges::any_of(run.results, was_exact)) context.compared_elsewhere.push_back(kernel);
  }
}

int64_t wrong_elements_of(const Result& result) {
  if (result.wrong_elements > 0) return result.wrong_elements;
  // "... 3 of 64 elements are wrong; ..."
  const std::vector<std::string_view> words = split(result.message, ' ');
  const auto is_wrong = [](std::string_view word) { return word == "wrong;" || word == "wrong"; };
  const auto wrong = std::ranges::find_if(words, is_wrong);
  if (wrong == words.end()) return 0;
  const auto of = std::find(std::make_reverse_iterator(wrong), words.rend(), "of");
  if (words.rend() - of < 2) return 0;
  return std::strtoll(std::string(*std::next(of)).c_str(), nullptr, 10);
}

}  // namespace assay
