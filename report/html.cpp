// The data behind the page. It is stored by column, each text once, so that a large run opens fast.
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "framework/results/reproducer_notes.h"
#include "framework/results/result_fields.h"
#include "framework/support/text.h"
#include "report/accuracy_text.h"
#include "report/escape.h"
#include "report/formats.h"
#include "report/page.h"
#include "report/summary.h"

namespace assay {
namespace {

template <typename Items, typename Write>
std::string array_of(const Items& items, Write write) {
  std::string json = "[";
  for (const auto& item : items) json.append(write(item)).append(",");
  if (json.back() == ',') json.pop_back();
  return json + "]";
}

// Counts are exact, and other numbers have more digits than the page shows.
std::string number(double value) {
  if (!std::isfinite(value)) return "null";
  return value == std::floor(value) ? fmt::format("{}", value) : fmt::format("{:.6g}", value);
}

// Half the distance between the quartiles, as a share of the median.
double quartile_spread(std::vector<double> samples) {
  if (samples.size() < 2) return 0;
  std::ranges::sort(samples);
  const size_t quarter = samples.size() / 4;
  const double width = samples[samples.size() - 1 - quarter] - samples[quarter];
  return std::round(width / 2 / samples[samples.size() / 2] * 1e4) / 1e4;
}

// Rows of named cells. A column's texts are indices into its list of words; 0 is no text.
class Table {
 public:
  void put(const char* name, std::string_view text) {
    if (text.empty()) return;
    Column& column = column_for(name);
    const auto [word, is_new] =
        column.indices.try_emplace(std::string(text), column.indices.size() + 1);
    if (is_new) column.words.append(",").append(json_string(text));
    column.values += std::to_string(word->second);
  }
  void put(const char* name, double value) {
    if (value != 0) column_for(name).values += number(value);
  }
  void end_row() { ++rows_; }

  // A column may end early: the rest is 0.
  std::string json() const {
    return fmt::format(R"({{"length":{},"columns":{}}})", rows_,
                       array_of(columns_, [](const auto& entry) {
                         const auto& [name, column] = entry;
                         const std::string words =
                             column.words.empty() ? "null" : fmt::format(R"([""{}])", column.words);
                         return fmt::format(R"({{"name":"{}","words":{},"values":[{}]}})", name,
                                            words, column.values);
                       }));
  }

 private:
  struct Column {
    size_t length = 0;
    std::string values;
    std::string words;
    std::unordered_map<std::string, size_t> indices;
  };

  // Ready for this row's value.
  Column& column_for(std::string_view name) {
    Column& column = columns_[name];
    if (column.length > 0) column.values += ',';
    for (; column.length < rows_; ++column.length) column.values += "0,";
    ++column.length;
    return column;
  }

  std::map<std::string_view, Column> columns_;
  size_t rows_ = 0;
};

// Every field that is a text, a number or a flag.
void put_plain_fields(Table& table, const auto& record) {
  for_each_field(record, [&]<typename T>(const char* name, const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      if (name != std::string_view("seed")) table.put(name, static_cast<double>(value));
    } else if constexpr (std::same_as<T, std::string>) {
      table.put(name, value);
    }
  });
}

std::string results_table(const std::vector<Result>& results) {
  Table table;
  for (Result result : results) {
    if (!is_failure(result.status)) result.repro.clear();
    put_plain_fields(table, result);
    table.put("status", name_of(result.status));
    table.put("checked", result.error_ratio && !result.accuracy ? 1 : 0);
    table.put("of_accuracy", result.accuracy ? 1 : 0);
    table.put("error_ratio", result.error_ratio.value_or(0));
    table.put("allowances", fmt::to_string(fmt::join(result.allowances, ", ")));
    table.put("untried", is_untried(result) ? 1 : 0);
    table.put("history", fmt::to_string(fmt::join(abridged_history(result), "\n")));
    if (!result.history.empty()) table.put("history_label", history_label(result));
    table.put("spread", quartile_spread(result.samples_ns));
    table.end_row();
  }
  return table.json();
}

std::string worst_json(const WorstError& worst) {
  return fmt::format(R"({{"error":{},"text":{},"outcome":{}}})", number(worst.error.value),
                     json_string(error_text(worst.error.value)), json_string(outcome_text(worst)));
}

// An infinite error is null.
std::string curve_json(const ErrorCurve& curve) {
  const auto x = [](Real each) { return std::isfinite(each.value) ? input_text(each.value) : "0"; };
  const auto error = [](Real each) { return number(each.value); };
  return fmt::format(R"({{"x":{},"ulp":{},"abs":{}}})", array_of(curve.x, x),
                     array_of(curve.ulp, error), array_of(curve.abs, error));
}

std::string accuracy_json(const Result& result, size_t row) {
  const Accuracy& accuracy = *result.accuracy;
  const WorstErrors* const worst = worst_where_right(accuracy);
  return fmt::format(
      R"({{"index":{},"function":{},"in_steps":{},"inputs":{},"exhaustive":{},"domain":{},)"
      R"("ulp":{},"abs":{},"elements":{},"cost":{},"standing":{},"contract":{},"faults":{},)"
      R"("specials":{},"curve":{}}})",
      row, json_string(accuracy.function), accuracy.in_steps, accuracy.inputs, accuracy.exhaustive,
      json_string(accuracy.domain), worst != nullptr ? worst_json(worst->ulp) : "null",
      worst != nullptr ? worst_json(worst->abs) : "null", accuracy.timed_elements,
      json_string(cost_text(result)), json_string(standing_text(result)),
      json_string(contract_text(result)), array_of(accuracy.faults, json_string),
      array_of(accuracy.specials,
               [](const SpecialValue& each) { return json_string(special_text(each)); }),
      curve_json(accuracy.curve.value_or(ErrorCurve())));
}

std::string accuracies_json(const std::vector<Result>& results) {
  std::vector<size_t> rows;
  for (size_t row = 0; row < results.size(); ++row) {
    if (is_measured_accuracy(results[row])) rows.push_back(row);
  }
  return array_of(rows, [&](size_t row) { return accuracy_json(results[row], row); });
}

std::string context_json(const RunContext& context) {
  Table facts;
  put_plain_fields(facts, context);
  facts.put("seed", std::to_string(context.seed));  // a double would round it
  facts.end_row();
  Table devices;
  Table ceilings;
  for (const DeviceInfo& device : context.devices) {
    put_plain_fields(devices, device);
    devices.end_row();
    for (const Ceiling& ceiling : device.ceilings) {
      ceilings.put("device", device.name);
      put_plain_fields(ceilings, ceiling);
      ceilings.end_row();
    }
  }
  return fmt::format(R"("context":{},"devices":{},"ceilings":{})", facts.json(), devices.json(),
                     ceilings.json());
}

std::string comparison_json(const Comparison& comparison) {
  Table table;
  for (const Finding& finding : comparison.findings) {
    const Result& result = *finding.result;
    table.put("kind", name_of(finding.kind));
    table.put("case", result.case_line);
    table.put("op", result.op);
    table.put("dtype", result.dtype);
    table.put("backend", result.backend);
    table.put("kernel", result.kernel);
    table.put("detail", finding.detail);
    table.put("ratio", finding.ratio);
    table.put("low", finding.low);
    table.put("high", finding.high);
    table.end_row();
  }
  return fmt::format(R"({{"text":{},"findings":{}}})", json_string(comparison.text()),
                     table.json());
}

// Each run's value for every result that is now measured, by its row; 0 where the run has none.
std::string history_json(const Merged& merged) {
  return array_of(merged.history, [&](const Snapshot& snapshot) {
    const std::string values = array_of(merged.run.results, [&](const Result& result) {
      const bool timed = has_true_time(result);
      if (!timed && result.instructions == 0) return number(0);
      const auto& measures = timed ? snapshot.times : snapshot.instructions;
      const auto found = measures.find(identity(result));
      return number(found == measures.end() ? 0 : found->second);
    });
    return fmt::format(R"({{"date":{},"commit":{},"failures":{},"values":{}}})",
                       json_string(snapshot.date), json_string(snapshot.commit), snapshot.failures,
                       values);
  });
}

}  // namespace

std::string html_report(const Report& report) {
  const Headline headline = headline_of(report);
  return fmt::format(
      R"({}{{"verdict":{},"counts":{},"warnings":{},{},"comparison":{},"history":{},)"
      R"("accuracy":{},"results":{}}}{})",
      page_before_data, json_string(headline.word), json_string(headline.counts),
      array_of(headline.warnings, json_string), context_json(report.merged.run.context),
      report.comparison ? comparison_json(*report.comparison) : "null", history_json(report.merged),
      accuracies_json(report.merged.run.results), results_table(report.merged.run.results),
      page_after_data);
}

}  // namespace assay
