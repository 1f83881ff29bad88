#include "report/junit.h"

#include <fmt/core.h>

#include <map>
#include <unordered_map>

#include "framework/support/text.h"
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
    } else if (result.status != Status::pass || result.vacuous) {
      ++skipped;
    }
  }
  std::string attributes() const {
    return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", tests, failures,
                       errors, skipped);
  }
};

std::string outcome_element(const Result& result) {
  if (is_vacuous(result)) {
    return R"(<skipped message="vacuous: a useless output would have passed too"/>)";
  }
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

std::string class_name(const Result& result) {
  return fmt::format("{}.{}", result.backend, result.kernel.empty() ? result.op : result.kernel);
}

// Gives each result of a file a name of its own, though a case be repeated.
class Names {
 public:
  std::string of(const Result& result) {
    std::string name = result.case_line;
    if (result.seed) name += fmt::format(" seed={}", *result.seed);
    if (const std::string setting = setting_label(result); !setting.empty()) {
      name += fmt::format(" [{}]", setting);
    }
    const int number = ++uses_[stable_hash(class_name(result) + name)];
    return number == 1 ? name : fmt::format("{} #{}", name, number);
  }

 private:
  std::unordered_map<uint64_t, int> uses_;
};

std::string test_case(const Result& result, const std::string& name) {
  const std::string time =
      has_true_time(result) ? fmt::format(R"( time="{:.9f}")", result.median_ns * 1e-9) : "";
  return fmt::format("    <testcase classname=\"{}\" name=\"{}\"{}>{}</testcase>\n",
                     xml_text(class_name(result)), xml_text(name), time, outcome_element(result));
}

Result gap_result(const std::string& gap) {
  return {
      .case_line = gap, .op = "run", .backend = "assay", .status = Status::crash, .message = gap};
}

constexpr std::string_view declaration = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n";

}  // namespace

std::string unfinished_junit_head() {
  return fmt::format("{}<testsuites name=\"assay\">\n  <testsuite name=\"assay\">\n{}", declaration,
                     junit_test_case(gap_result("the run was killed before its end")));
}

std::string junit_test_case(const Result& result) { return test_case(result, Names().of(result)); }

bool is_junit_of_whole_run(std::string_view xml) {
  return xml.find(R"(classname="assay.run")") == std::string_view::npos;
}

std::string junit_report(const Results& run) {
  struct Suite {
    Counts counts;
    std::string cases;
  };
  std::map<std::string, Suite> suites;
  Counts all;
  Names names;
  const auto add = [&](const Result& result) {
    Suite& suite = suites[result.backend];
    suite.cases += test_case(result, names.of(result));
    suite.counts.add(result);
    all.add(result);
  };
  for (const Result& result : run.results) add(result);
  for (const std::string& gap : gaps(run)) add(gap_result(gap));

  std::string xml(declaration);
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
