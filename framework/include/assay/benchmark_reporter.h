// Google Benchmark's displays and files, for benchmarks of which some are timed, some counted and
// some have no figure. <assay/benchmark.h> uses this.
#pragma once

#include <benchmark/benchmark.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

// Google Benchmark has called its CSV deprecated for years, and still offers it.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace assay {

// Stands before one of Google Benchmark's reporters, and mends the rows that it is given.
class MendingReporter : public benchmark::BenchmarkReporter {
 public:
  explicit MendingReporter(benchmark::BenchmarkReporter& reporter)
      : reporter_(reporter),
        is_json_(dynamic_cast<benchmark::JSONReporter*>(&reporter) != nullptr),
        is_csv_(dynamic_cast<benchmark::CSVReporter*>(&reporter) != nullptr) {}

  bool ReportContext(const Context& context) override {
    reporter_.SetOutputStream(&GetOutputStream());
    reporter_.SetErrorStream(&GetErrorStream());
    if (!waits_for_all()) return reporter_.ReportContext(context);
    context_.emplace(context);
    return true;
  }

  void ReportRuns(const std::vector<Run>& runs) override {
    std::vector<Run> mended;
    for (Run run : runs) {
      // The processor's time is assay's own, and says nothing of the kernel.
      if (run.run_name.time_type == "manual_time")
        run.cpu_accumulated_time = run.real_accumulated_time;
      const std::string error = error_of(run);
      // As the deviation of exact counts is.
      const bool is_empty_aggregate =
          run.run_type == Run::RT_Aggregate && !(run.real_accumulated_time > 0);
      if (is_json_ && !error.empty()) {
        name_in_context(run.benchmark_name(), error);
      } else if (!is_empty_aggregate) {
        mended.push_back(std::move(run));
      }
    }
    if (waits_for_all()) {
      held_.insert(held_.end(), mended.begin(), mended.end());
    } else if (!mended.empty()) {
      reporter_.ReportRuns(mended);
    }
  }

  void Finalize() override {
    if (context_ && reporter_.ReportContext(*context_)) reporter_.ReportRuns(held_);
    reporter_.Finalize();
  }

 private:
  // JSON's context comes first, and CSV's header must name the counters of every row.
  bool waits_for_all() const { return is_json_ || is_csv_; }

  // Version 1.8 of Google Benchmark renamed the field.
  template <typename Row>
  static std::string error_of(const Row& row) {
    if constexpr (requires { row.skip_message; }) {
      return row.skip_message;
    } else {
      return row.error_message;
    }
  }

  // In JSON an error would be a row with the time 0, which compare.py takes for a gain.
  static void name_in_context(const std::string& name, const std::string& error) {
    static std::set<std::string> named;
    if (named.insert(name).second) benchmark::AddCustomContext(name, error);
  }

  benchmark::BenchmarkReporter& reporter_;
  bool is_json_;
  bool is_csv_;
  std::optional<Context> context_;
  std::vector<Run> held_;
};

// What --benchmark_out and --benchmark_out_format ask for, which Google Benchmark does not tell.
struct BenchmarkFile {
  std::string path;
  std::string format;
};

inline BenchmarkFile benchmark_file(const std::vector<std::string>& arguments) {
  const auto setting = [&](const std::string& flag, const char* variable, std::string value) {
    if (const char* const given = std::getenv(variable)) value = given;
    for (const std::string& argument : arguments) {
      if (argument.starts_with(flag)) value = argument.substr(flag.size());
    }
    return value;
  };
  return {.path = setting("--benchmark_out=", "BENCHMARK_OUT", ""),
          .format = setting("--benchmark_out_format=", "BENCHMARK_OUT_FORMAT", "json")};
}

inline std::unique_ptr<benchmark::BenchmarkReporter> file_reporter(const std::string& format) {
  if (format == "json") return std::make_unique<benchmark::JSONReporter>();
  if (format == "csv") return std::make_unique<benchmark::CSVReporter>();
  return std::make_unique<benchmark::ConsoleReporter>(benchmark::ConsoleReporter::OO_None);
}

// As RunSpecifiedBenchmarks: gives the number of benchmarks that the flags select.
inline size_t run_and_report(benchmark::BenchmarkReporter& display, const BenchmarkFile& file) {
  MendingReporter mended_display(display);
  if (file.path.empty()) return benchmark::RunSpecifiedBenchmarks(&mended_display);
  const std::unique_ptr<benchmark::BenchmarkReporter> writer = file_reporter(file.format);
  MendingReporter mended_file(*writer);
  return benchmark::RunSpecifiedBenchmarks(&mended_display, &mended_file);
}

}  // namespace assay

#pragma GCC diagnostic pop
