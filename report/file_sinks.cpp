#include "report/file_sinks.h"

#include <algorithm>

#include "framework/support/files.h"
#include "framework/support/stopwatch.h"
#include "report/junit.h"
#include "report/summary.h"

namespace assay {
namespace {

class FileSink : public ResultSink {
 public:
  using Format = std::string (*)(const Results&);

  FileSink(const std::string& path, const Results& run, Format format)
      : path_(path), run_(run), format_(format) {
    require_writable(path);
  }

  void finish() override {
    if (!run_.results.empty() || is_empty_shard(run_)) save();
  }

 protected:
  void save() const { replace_file(path_, format_(run_)); }

 private:
  std::string path_;
  const Results& run_;
  Format format_;
};

class PeriodicFileSink : public FileSink {
 public:
  using FileSink::FileSink;

  void advance(double /*share*/) override {
    if (since_save_.seconds() < interval_seconds_) return;
    const Stopwatch saving;
    save();
    interval_seconds_ = std::max(least_interval_seconds, saving.seconds() / share_for_saving);
    since_save_ = {};
  }

 private:
  static constexpr double least_interval_seconds = 5;
  static constexpr double share_for_saving = 0.02;

  Stopwatch since_save_;
  double interval_seconds_ = least_interval_seconds;
};

}  // namespace

std::unique_ptr<ResultSink> json_sink(const std::string& path, const Results& run) {
  return std::make_unique<PeriodicFileSink>(path, run, results_json);
}

std::unique_ptr<ResultSink> junit_sink(const std::string& path, const Results& run) {
  return std::make_unique<FileSink>(path, run, junit_report);
}

}  // namespace assay
