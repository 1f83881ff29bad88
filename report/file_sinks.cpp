#include "report/file_sinks.h"

#include <optional>

#include "framework/support/files.h"
#include "framework/support/growing_file.h"
#include "report/junit.h"

namespace assay {
namespace {

struct Format {
  std::string (*whole)(const Results& run);
  // The parts of the file on the way.
  std::string (*head)(const RunContext& context);
  std::string (*item)(const Result& result);
  std::string_view separator;
  std::string_view tail;
};

class FileSink : public ResultSink {
 public:
  FileSink(const std::string& path, const Results& run, const Format& format)
      : path_(path), run_(run), format_(format) {}

  void expect(const std::vector<Missing>& planned) override {
    if (is_special(path_)) return;
    RunContext if_killed = run_.context;
    if_killed.interrupted = true;
    for (Missing work : planned) {
      work.cause = "the run was killed";
      if_killed.missing.push_back(std::move(work));
    }
    growing_.emplace(path_, format_.head(if_killed), std::string(format_.separator),
                     std::string(format_.tail));
  }

  void keep(const Result& result) override {
    if (growing_) growing_->append(format_.item(result));
  }

  void finish() override { replace_file(path_, format_.whole(run_)); }

 private:
  std::string path_;
  const Results& run_;
  Format format_;
  std::optional<GrowingFile> growing_;
};

}  // namespace

std::unique_ptr<ResultSink> json_sink(const std::string& path, const Results& run) {
  const Format format{.whole = results_json,
                      .head = results_json_head,
                      .item = result_json,
                      .separator = ",",
                      .tail = results_json_tail};
  return std::make_unique<FileSink>(path, run, format);
}

std::unique_ptr<ResultSink> junit_sink(const std::string& path, const Results& run) {
  const Format format{.whole = junit_report,
                      .head = [](const RunContext&) { return unfinished_junit_head(); },
                      .item = junit_test_case,
                      .tail = unfinished_junit_tail};
  return std::make_unique<FileSink>(path, run, format);
}

}  // namespace assay
