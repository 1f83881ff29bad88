// The results of a run as they come in: what is printed of them, the files, and the exit status.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/selection.h"
#include "report/known.h"
#include "report/progress.h"
#include "report/summary.h"

namespace assay {

inline constexpr int exit_interrupted = 130;

struct LogOptions {
  std::string json;
  std::string junit;
  std::string known;

  std::vector<Option> options();
};

class RunLog {
 public:
  // Refuses files that cannot be written, before anything runs. From here on, Ctrl-C sets
  // interrupted().
  RunLog(const LogOptions& options, const Selection& selection, const Program& program);

  // Records the backends' devices, and the default backends that are missing.
  void describe(const Backends& backends);
  // Marks a known failure, and prints the first few failures of each kernel.
  void add(Result& result);
  // For a result that has been measured again.
  void replace(size_t index, Result& result);
  // Shows how far the run is, from 0 to 1, and now and then saves what is finished.
  void advance(double share);
  // Call it before printing anything else.
  void clear_progress() { progress_.clear(); }
  double seconds() const { return progress_.seconds(); }

  RunContext& context() { return results_.context; }
  std::vector<Result>& results() { return results_.results; }

  // Writes the files, prints the closing lines and gives the exit status. Throws InputError if
  // nothing ran.
  int finish();

 private:
  struct FailureGroup {
    size_t count = 0;
    std::vector<std::string> shown;
  };

  void save() const;
  void print_failure(const Result& result);

  LogOptions options_;
  KnownFailures known_;
  Results results_;
  Tally tally_;
  Progress progress_;
  double next_save_;
  std::vector<std::string> missing_;
  std::map<std::string, FailureGroup> failures_;  // by kernel
};

}  // namespace assay
