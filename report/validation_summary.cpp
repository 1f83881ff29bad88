#include "report/validation_summary.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "framework/support/text.h"
#include "report/escape.h"
#include "report/summary.h"
#include "report/table.h"

namespace assay {
namespace {

// With more pairs of op and dtype than this, an op's sound dtypes share a row.
constexpr size_t most_single_rows = 24;

using Line = std::map<std::string, Tally>;  // by column

std::string column_of(const Result& result) {
  return result.backend + (result.cpu.empty() ? "" : " (" + result.cpu + ", emulated)");
}

bool is_sound(const Line& line) {
  return std::ranges::all_of(line, [](const auto& column) {
    return column.second.failed == 0 && column.second.passed > 0;
  });
}

void add_to(Line& line, const Result& result) { line[column_of(result)].add(result); }

void print_matrix(const std::vector<Result>& results) {
  using Key = std::pair<std::string, std::string>;
  std::map<Key, Line> lines;
  std::set<std::string> columns;
  for (const Result& result : results) {
    if (is_caseless(result)) continue;
    add_to(lines[{result.op, result.dtype}], result);
    columns.insert(column_of(result));
  }
  if (lines.empty()) return;

  std::map<std::string, std::vector<std::string>> shared_dtypes;
  std::map<std::string, Line> shared_lines;
  if (lines.size() > most_single_rows) {
    for (const Result& result : results) {
      const auto found = lines.find({result.op, result.dtype});
      if (found != lines.end() && is_sound(found->second)) add_to(shared_lines[result.op], result);
    }
    std::erase_if(lines, [&](const auto& entry) {
      if (is_sound(entry.second)) shared_dtypes[entry.first.first].push_back(entry.first.second);
      return is_sound(entry.second);
    });
  }
  for (const auto& [op, dtypes] : shared_dtypes) {
    const std::string label = dtypes.size() > 6 ? fmt::format("{} dtypes", dtypes.size())
                                                : fmt::to_string(fmt::join(dtypes, " "));
    lines[{op, label}] = shared_lines[op];
  }

  std::vector<std::vector<std::string>> rows{{"op", "dtype"}};
  rows[0].insert(rows[0].end(), columns.begin(), columns.end());
  for (const auto& [key, line] : lines) {
    std::vector<std::string> row{key.first, key.second};
    for (const std::string& column : columns) {
      row.push_back(line.contains(column) ? line.at(column).text() : "-");
    }
    rows.push_back(std::move(row));
  }
  print_table(rows);
  fmt::print("\n");
}

struct CaseCount {
  uint64_t all = 0;
  uint64_t generated = 0;
};
using CountsByKernel = std::map<std::string, CaseCount>;

// For kernels too many for a table.
void print_wrapped(const std::string& column, const CountsByKernel& kernels) {
  constexpr size_t width = 100;
  std::string line = fmt::format("Cases run on {}:", one_line(column));
  for (const auto& [kernel, count] : kernels) {
    const std::string entry = fmt::format(" {}={}", one_line(kernel), count.all);
    if (line.size() + entry.size() > width) fmt::print("{}\n", std::exchange(line, " "));
    line += entry;
  }
  fmt::print("{}\n", line);
}

// A kernel that ran few cases is little checked, however green the op's row.
void print_case_counts(const std::vector<Result>& results) {
  std::map<std::string, CountsByKernel> columns;
  for (const Result& result : results) {
    if (is_caseless(result) || result.kernel.empty() || result.status == Status::unsupported)
      continue;
    CaseCount& count = columns[column_of(result)][result.kernel];
    ++count.all;
    if (result.generated) ++count.generated;
  }
  std::vector<std::vector<std::string>> rows{{"kernel", "on", "cases", "generated"}};
  for (const auto& [column, kernels] : columns) {
    for (const auto& [kernel, count] : kernels) {
      rows.push_back({kernel, column, std::to_string(count.all), std::to_string(count.generated)});
    }
  }
  if (columns.empty()) return;
  if (rows.size() <= 1 + most_single_rows) {
    print_table(rows);
  } else {
    for (const auto& [column, kernels] : columns) print_wrapped(column, kernels);
  }
  fmt::print("\n");
}

void print_allowances(const std::vector<Result>& results) {
  constexpr size_t most_named = 4;
  std::map<std::string, std::set<std::string>> takers;
  for (const Result& result : results) {
    for (const std::string& allowance : result.allowances)
      takers[allowance].insert(kernel_label(result));
  }
  for (const auto& [allowance, kernels] : takers) {
    std::vector<std::string> named(kernels.begin(), kernels.end());
    if (named.size() > most_named) {
      named.resize(most_named);
      named.back() = fmt::format("and {} more", kernels.size() - most_named + 1);
    }
    fmt::print("Allowed {}: {}\n", allowance, one_line(fmt::to_string(fmt::join(named, ", "))));
  }
}

void print_suggestions(const std::vector<Result>& results) {
  std::set<std::string_view> printed;
  for (const Result& result : results) {
    if (result.suggestion.empty() || !printed.insert(result.suggestion).second) continue;
    std::string_view indent;
    for (const std::string_view line : split(result.suggestion, '\n')) {
      fmt::print("{}{}\n", std::exchange(indent, "  "), one_line(line));
    }
  }
}

// Things in an input that no case line expresses, by their reason.
void print_unmapped(const std::vector<Result>& results) {
  constexpr size_t most_shown = 12;
  std::map<std::string, int64_t> reasons;
  for (const Result& result : results) {
    if (result.omission == Omission::unmapped)
      reasons[result.op + ": " + result.message] += std::max<int64_t>(1, result.count);
  }
  size_t shown = 0;
  for (const auto& [reason, count] : reasons) {
    if (shown++ < most_shown) fmt::print("Not mapped ({}): {}\n", count, one_line(reason));
  }
  if (shown > most_shown)
    fmt::print("Not mapped for {} more reasons, which --json lists\n", shown - most_shown);
}

}  // namespace

void print_validation_summary(const std::vector<Result>& results) {
  print_case_counts(results);
  print_matrix(results);
  print_unmapped(results);
  print_allowances(results);
  const auto sampled =
      std::ranges::count_if(results, [](const Result& result) { return result.sampled > 0; });
  if (sampled > 0) fmt::print("Checked on a sample of their elements: {} large results\n", sampled);
  print_suggestions(results);
}

}  // namespace assay
