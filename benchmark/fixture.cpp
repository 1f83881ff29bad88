#include "benchmark/fixture.h"

#include <assay/benchmark.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <ext/stdio_sync_filebuf.h>
#include <iostream>
#include <memory>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

class SilentReporter : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>&) override {}
};

// Leaves the standard output to Google Benchmark, which writes through std::cout, so that it can
// be parsed. All that assay prints goes to the standard error, from here on.
class OwnDisplay {
 public:
  OwnDisplay() : file_(fdopen(dup(STDOUT_FILENO), "w")), buffer_(file_) {
    std::fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    usual_ = std::cout.rdbuf(&buffer_);
  }
  OwnDisplay(const OwnDisplay&) = delete;
  OwnDisplay& operator=(const OwnDisplay&) = delete;
  ~OwnDisplay() {
    std::cout.rdbuf(usual_);
    std::fclose(file_);
  }

 private:
  std::FILE* file_;
  __gnu_cxx::stdio_sync_filebuf<char> buffer_;
  std::streambuf* usual_;
};

// Google Benchmark would exit with status 0 on a bad value.
void require_choice(std::string_view name, std::string_view value, std::vector<std::string> valid) {
  if (std::ranges::count(valid, value) == 0) refuse_unknown(name, value, valid);
}

}  // namespace

BenchmarkFlags use_benchmark_flags(std::span<const std::string> flags) {
  BenchmarkFlags asked{.given = {flags.begin(), flags.end()}};
  // Google Benchmark keeps a pointer to the program's name.
  static char program[] = "assay";
  std::vector<char*> arguments = {program};
  for (const std::string& flag : flags) {
    const std::string name = flag.substr(0, flag.find('='));
    const std::string value = flag.substr(std::min(name.size() + 1, flag.size()));
    if (name.ends_with("_format")) require_choice(name, value, {"console", "json", "csv"});
    if (name == "--benchmark_time_unit") require_choice(name, value, {"ns", "us", "ms", "s"});
    if (name == "--benchmark_out") require_writable(value);
    if (name == "--benchmark_format") asked.own_display = true;
    if (name == "--benchmark_filter") asked.filtered = true;
    if (name == "--benchmark_list_tests") {
      asked.list_only = value.empty() || std::string_view("0fFnN").find(value[0]) == value.npos;
    }
    if (name == "--benchmark_min_time") {
      asked.min_seconds =
          parse_real(value.ends_with('s') ? value.substr(0, value.size() - 1) : value);
    } else {
      arguments.push_back(const_cast<char*>(flag.c_str()));
    }
  }
  int count = static_cast<int>(arguments.size());
  benchmark::Initialize(&count, arguments.data());
  if (count > 1) refuse("Google Benchmark does not take {}", excerpt(arguments[1]));
  return asked;
}

void run_benchmarks(BenchRun& run, const BenchmarkFlags& flags) {
  for (size_t number = 0; number < run.size(); ++number) {
    register_benchmark(run.name(number), [&run, number](benchmark::State& state) {
      report(state, run.measure(number));
    });
  }
  SilentReporter silent;
  std::unique_ptr<OwnDisplay> display;
  if (flags.own_display) display = std::make_unique<OwnDisplay>();
  benchmark::BenchmarkReporter& shown =
      display ? *benchmark::CreateDefaultDisplayReporter() : silent;
  if (run.size() > 0) run_and_report(shown, benchmark_file(flags.given));
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace assay
