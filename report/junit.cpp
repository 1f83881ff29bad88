#include "report/junit.h"

#include <fmt/core.h>

#include <map>

#include "report/escape.h"
#include "report/summary.h"

namespace assay {
namespace {

struct Counts {
  size_t tests = 0;
  size_t failures = 0;
  size_t errors = 0;
  size_t skipped = 0;

  void add(const Result& result) {
    ++tests;
    if (is_unexpected(result)) {
      ++(result.status == Status::fail ? failures : errors);
    } else if (result.status != Status::pass) {
      ++skipped;
    }
  }
  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures,
                       errors, skipped);
  }
};

std::string outcome_element(const Result& result) {
  if (result.status == Status::pass) return {};
  if (result.status == Status::unsupported) {
    return fmt::format(R"(<skipped message="unsupported{}{}"/>)",
                       result.message.empty() ? "" : ": ", xml_text(result.message));
  }
  if (!result.known.empty()) {
    return fmt::format(R"(<skipped message="known failure: {}"/>)", xml_text(result.known));
  }
  return fmt::format(R"(<{0} type="{1}" message="{2}">{3}</{0}>)",
                     result.status == Status::fail ? "failure" : "error", name_of(result.status),
                     xml_text(result.message), xml_text(result_details(result)));
}

std::string test_case(const Result& result) {
  std::string name = result.case_line;
  if (result.seed) name += fmt::format(" seed={}", *result.seed);
  if (const std::string setting = setting_label(result); !setting.empty()) {
    name += fmt::format(" [{}]", setting);
  }
  const std::string group =
      fmt::format("{}.{}", result.backend, result.kernel.empty() ? result.op : result.kernel);
  const std::string time = result.median_ns > 0 && !result.emulated
                               ? fmt::format(R"( time="{:.9f}")", result.median_ns * 1e-9)
                               : "";
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\"{}>{}</testcase>\n",
                     xml_text(group), xml_text(name), time, outcome_element(result));
}

}  // namespace

std::string junit_report(const Results& run) {
  struct Suite {
    Counts counts;
    std::string cases;
  };
  std::map<std::string, Suite> suites;
  Counts all;
  const auto add = [&](const Result& result) {
    Suite& suite = suites[result.backend];
    suite.cases += test_case(result);
    suite.counts.add(result);
    all.add(result);
  };
  for (const Result& result : run.results) add(result);
  for (const std::string& gap : gaps(run.context)) {
    add({.case_line = gap,
         .op = "run",
         .backend = "assay",
         .status = Status::crash,
         .message = gap});
  }

  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";
  xml += fmt::format("<testsuites name=\"assay\" {}>\n", all.attributes());
  for (const auto& [backend, suite] : suites) {
    xml +=
        fmt::format("  <testsuite name=\"{}\" {}>\n", xml_text(backend), suite.counts.attributes());
    xml.append(suite.cases).append("  </testsuite>\n");
  }
  xml += "</testsuites>\n";
  return xml;
}

}  // namespace assay
