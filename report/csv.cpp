#include "framework/results/result_fields.h"
#include "framework/support/text.h"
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

std::string text_of(const std::vector<std::string>& words) { return join(words, " "); }

std::string text_of(const std::vector<double>& numbers) {
  std::vector<std::string> words;
  for (const double number : numbers) words.push_back(fmt::format("{}", number));
  return text_of(words);
}

std::string text_of(const std::map<std::string, int64_t>& tuning) {
  std::vector<std::string> words;
  for (const auto& [name, value] : tuning) words.push_back(fmt::format("{}={}", name, value));
  return text_of(words);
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
