#include <fmt/ranges.h>

#include <algorithm>

#include "framework/backend/tuning.h"
#include "framework/results/result_fields.h"
#include "report/accuracy_text.h"
#include "report/escape.h"
#include "report/formats.h"

namespace assay {
namespace {

std::string text_of(const std::string& value) { return value; }
std::string text_of(Status status) { return std::string(name_of(status)); }
std::string text_of(bool flag) { return flag ? "true" : ""; }

template <typename Number>
  requires std::is_arithmetic_v<Number>
std::string text_of(Number number) {
  return number == 0 ? "" : fmt::format("{}", number);
}

template <typename Number>
std::string text_of(const std::optional<Number>& number) {
  return number ? fmt::format("{}", *number) : "";
}

template <typename Item>
std::string text_of(const std::vector<Item>& items) {
  return fmt::to_string(fmt::join(items, " "));
}

// Case lines hold blanks, so those get a line each.
std::string text_of(const std::vector<std::string>& items) {
  const auto has_blank = [](const std::string& item) {
    return item.find(' ') != std::string::npos;
  };
  const char* const separator = std::ranges::any_of(items, has_blank) ? "\n" : " ";
  return fmt::to_string(fmt::join(items, separator));
}

std::string text_of(const std::map<std::string, int64_t>& tuning) { return tuning_text(tuning); }

std::string text_of(const std::shared_ptr<const Accuracy>& accuracy) {
  return accuracy ? accuracy_summary(*accuracy) : "";
}

}  // namespace

std::string csv_report(const Results& run) {
  std::string csv;
  const auto add_row = [&](const Result& result, auto cell) {
    for_each_field(result, [&](const char* name, const auto& value) {
      csv.append(cell(name, value)).append(",");
    });
    csv.back() = '\n';
  };
  add_row(Result{}, [](const char* name, const auto&) { return name; });
  for (const Result& result : run.results) {
    add_row(result, [](const char*, const auto& value) { return csv_cell(text_of(value)); });
  }
  return csv;
}

}  // namespace assay
