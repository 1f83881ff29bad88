#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "framework/results/reproducer_notes.h"
#include "framework/support/text.h"
#include "report/accuracy_text.h"
#include "report/escape.h"
#include "report/formats.h"
#include "report/summary.h"

namespace assay {
namespace {

constexpr size_t most_rows = 10;
constexpr size_t longest_text = 300;
constexpr size_t longest_reproducer = 1000;

std::string shortened(const std::string& text) {
  if (text.size() <= longest_text) return text;
  size_t end = longest_text;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // not within a character
  return text.substr(0, end) + "…";
}

std::string prose(const std::string& text) { return markdown_text(shortened(text)); }
std::string code(const std::string& text) { return markdown_code(shortened(text)); }

std::string kernel_of(const Result& result) {
  const std::string setting = setting_label(result);
  return code(kernel_label(result)) + (setting.empty() ? "" : prose(" (" + setting + ")"));
}

// The first few items, and how many are left out.
template <typename Items, typename Write>
std::string first_few(const Items& items, Write write) {
  std::string text;
  size_t written = 0;
  for (const auto& item : items) {
    if (written++ == most_rows) {
      return text + fmt::format("\n… and {} more.\n", items.size() - most_rows);
    }
    text += write(item);
  }
  return text;
}

std::string backend_table(const Results& run) {
  std::map<std::string, Tally> backends;
  for (const Result& result : run.results) {
    if (!is_measured_accuracy(result)) backends[result.backend].add(result);
  }
  if (backends.empty() && !run.results.empty()) return {};
  return "\n| Backend | Passed | Failed | Known | Unsupported | Vacuous |\n"
         "|---|--:|--:|--:|--:|--:|\n" +
         first_few(backends, [](const auto& entry) {
           const auto& [backend, counts] = entry;
           return fmt::format("| {} | {} | {} | {} | {} | {} |\n", prose(backend), counts.passed,
                              counts.failed, counts.known, counts.unsupported, counts.vacuous);
         });
}

std::string idle_line(const Results& run) {
  if (run.context.idle_kernels.empty()) return {};
  return "\n" + prose(idle_kernels_text(run.context)) + "\n";
}

std::string reproducer_remarks(const Result& result) {
  std::string text;
  if (result.shrunk.empty() && !result.note.empty()) text += "\nNote: " + prose(result.note) + "\n";
  if (result.history.empty()) return text;
  text += fmt::format("\nIt {}:\n\n", history_label(result));
  for (const std::string& step : abridged_history(result)) text += "- " + code(step) + "\n";
  return text;
}

std::string suggestion_on(const std::vector<const Result*>& failures) {
  const auto has_one = [](const Result* result) { return !result->suggestion.empty(); };
  const auto found = std::ranges::find_if(failures, has_one);
  return found == failures.end() ? "" : "\n" + prose((*found)->suggestion) + "\n";
}

// One case for each kernel, since a fault fails many alike.
std::string failure_section(const Results& run) {
  std::map<std::string, std::vector<const Result*>> kernels;
  for (const Result& result : run.results) {
    if (is_unexpected(result)) kernels[kernel_label(result)].push_back(&result);
  }
  if (kernels.empty()) return {};
  for (auto& [label, failures] : kernels) {
    std::ranges::stable_partition(failures, [](const Result* each) { return !is_untried(*each); });
  }
  return "\n### Failures\n" + first_few(kernels, [](const auto& entry) {
           const Result& result = *entry.second.front();
           std::string text = fmt::format("\n**{}** {} on {}", name_of(result.status),
                                          kernel_of(result), code(result.case_line));
           if (entry.second.size() > 1)
             text += fmt::format(" and {} more", entry.second.size() - 1);
           if (!result.message.empty()) text += ": " + prose(result.message);
           text += "\n" + reproducer_remarks(result) + suggestion_on(entry.second);
           if (result.repro.empty() || result.repro.size() > longest_reproducer) return text;
           return text + "\n" + markdown_block(result.repro);
         });
}

std::string comparison_section(const Comparison& comparison) {
  std::vector<const Finding*> news;
  for (const Finding& finding : comparison.findings) {
    if (finding.kind < FindingKind::inconclusive) news.push_back(&finding);
  }
  std::string text = fmt::format("\n### Against the baseline: {}\n", comparison.text());
  if (news.empty()) return text;
  return text + "\n| Verdict | Kernel | Case | Change | |\n|---|---|---|--:|---|\n" +
         first_few(news, [](const Finding* finding) {
           return fmt::format("| {} | {} | {} | {} | {} |\n", name_of(finding->kind),
                              kernel_of(*finding->result), code(finding->result->case_line),
                              effect_text(*finding), prose(finding->detail));
         });
}

std::string accuracy_row(const Result* result) {
  const Accuracy& accuracy = *result->accuracy;
  const WorstErrors* const worst = worst_where_right(accuracy);
  const auto cell = [&](WorstError WorstErrors::* measure, std::string_view unit) {
    if (worst == nullptr) return std::string();
    const WorstError& each = worst->*measure;
    const std::string error = error_text(each.error.value) + std::string(unit);
    return each.error.value == 0 ? error : error + " at " + place_text(each);
  };
  const std::string contract = contract_text(*result);
  return fmt::format("| {} | {} | {} | {} | {} | {} | {} |\n", kernel_of(*result),
                     code(accuracy.function), accuracy.domain.empty() ? "" : code(accuracy.domain),
                     cell(&WorstErrors::ulp, accuracy.in_steps ? " steps" : ""),
                     cell(&WorstErrors::abs, ""), cost_text(*result),
                     contract.empty() ? "**likely fault**" : code(contract));
}

std::string accuracy_section(const Results& run) {
  std::vector<const Result*> measured;
  for (const Result& result : run.results) {
    if (is_measured_accuracy(result)) measured.push_back(&result);
  }
  if (measured.empty()) return {};
  std::ranges::stable_partition(
      measured, [](const Result* result) { return !result->accuracy->faults.empty(); });
  return "\n### Accuracy\n\n"
         "| Kernel | Function | Right within | Worst ulp | Worst absolute | An element | Contract "
         "|\n"
         "|---|---|---|--:|--:|--:|---|\n" +
         first_few(measured, accuracy_row);
}

std::string timing_section(const Results& run) {
  std::vector<const Result*> measured;
  for (const Result& result : run.results) {
    if (result.accuracy) continue;
    if (result.instructions > 0 || has_true_time(result)) {
      measured.push_back(&result);
    }
  }
  if (measured.empty()) return {};
  const auto cost = [](const Result* result) {
    return std::pair{result->emulated ? 0 : result->median_ns, result->instructions};
  };
  std::ranges::stable_sort(measured,
                           [&](const Result* a, const Result* b) { return cost(a) > cost(b); });
  return "\n### Longest benchmarks\n\n| Kernel | Case | Cost | GFLOP/s | GB/s |\n"
         "|---|---|--:|--:|--:|\n" +
         first_few(measured, [&](const Result* result) {
           const double time = cost(result).first;
           const auto rate = [&](double work) {
             return time > 0 && work > 0 ? fmt::format("{:.1f}", work / time) : "";
           };
           return fmt::format("| {} | {} | {} | {} | {} |\n", kernel_of(*result),
                              code(result->case_line),
                              time > 0 ? duration_text(time)
                                       : fmt::format("{} instructions", result->instructions),
                              rate(result->flops), rate(result->bytes));
         });
}

}  // namespace

std::string markdown_report(const Report& report) {
  const Results& run = report.merged.run;
  const Headline headline = headline_of(report);
  std::string text = fmt::format("## assay: {}\n\n{}.\n", headline.word, headline.counts);
  text += first_few(headline.warnings, [](const std::string& warning) {
    return fmt::format("\n> Warning: {}\n", prose(warning));
  });
  text += backend_table(run) + idle_line(run) + failure_section(run);
  if (report.comparison) text += comparison_section(*report.comparison);
  text += accuracy_section(run) + timing_section(run);

  std::vector<std::string> facts;
  for (const std::string& fact :
       {run.context.date, run.context.commit.substr(0, 12), run.context.cpu}) {
    if (!fact.empty()) facts.push_back(prose(fact));
  }
  facts.push_back(fmt::format("seed {}", run.context.seed));
  return text + fmt::format("\nRun: {}\n", fmt::join(facts, ", "));
}

}  // namespace assay
