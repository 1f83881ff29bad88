#pragma once

#include <map>
#include <string>
#include <vector>

#include "framework/results/result_sink.h"
#include "report/progress.h"
#include "report/summary.h"

namespace assay {

// Prints the progress of a run, the first few failures of each kernel, and the closing lines.
class ConsoleSink : public ResultSink {
 public:
  // `run` must outlive this, and gets each result after this does.
  explicit ConsoleSink(const Results& run) : run_(run) {}

  void add(Result& result) override;
  void replace(size_t number, Result& result) override;
  void advance(double share) override;
  void finish() override;

  // A sentence for the closing lines.
  void remark(const std::string& sentence) { remarks_.push_back(sentence); }
  void clear_progress() { progress_.clear(); }

 private:
  struct KernelFailures {
    size_t count = 0;
    std::vector<std::string> shown;
  };

  void print_failure(const Result& result);

  const Results& run_;
  Tally so_far_;
  Progress progress_;
  std::vector<std::string> remarks_;
  std::map<std::string, KernelFailures> failures_;
};

}  // namespace assay
