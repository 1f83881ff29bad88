#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/results/result_sink.h"
#include "report/console_sink.h"
#include "report/known.h"
#include "report/output_files.h"

namespace assay {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_interrupted = 130;

// Keeps the results of a run, and passes each through the sinks: the files and the console.
class RunLog : public ResultSink {
 public:
  explicit RunLog(RunContext context) : run_{.context = std::move(context)} {}
  RunLog(const RunLog&) = delete;
  RunLog& operator=(const RunLog&) = delete;

  // Takes the place of an earlier run's files. Throws InputError for one that cannot be used, but
  // has then opened the others.
  void open(const RunFiles& files);
  // Records the backends' devices, and the default backends that are absent. From here on, Ctrl-C
  // sets interrupted().
  void start(const Backends& backends);

  // For the rerun of a run that left nothing open.
  void allow_empty() { may_be_empty_ = true; }

  void expect(const std::vector<Missing>& planned) override;
  void mark(Result& result) const override { known_.mark(result); }
  void keep(const Result& result) override;
  void add(Result& result) override;
  void replace(size_t number, Result& result) override;
  void miss(const Missing& work) override;
  void describe(const DeviceInfo& device) override;
  void advance(double share) override;
  // Lets `edit` add to each result what only the end of the run can tell.
  void annotate(const std::function<void(Result&)>& edit) {
    for (Result& result : run_.results) edit(result);
  }
  // Counts what was expected and has no result as missing.
  void settle();
  void finish() override;
  // Finishes a run that an error has ended, if it has not finished.
  void abandon(const std::string& error);

  // Call it before printing anything else.
  void clear_progress() { console_.clear_progress(); }

  const Results& run() const { return run_; }
  RunContext& context() { return run_.context; }
  const std::vector<Result>& results() const { return run_.results; }
  // These two are known after finish.
  bool was_interrupted() const { return run_.context.interrupted; }
  // Throws InputError with the cause if the run is incomplete, and nothing failed.
  int exit_status() const;

 private:
  bool is_in_vain() const;
  void save();

  Results run_;
  Results declined_draws_;
  std::vector<Missing> planned_;
  KnownFailures known_;
  ConsoleSink console_{run_};
  std::vector<std::unique_ptr<ResultSink>> files_;
  std::vector<OlderFile> older_files_;
  std::vector<std::string> unsaved_;  // why, for each file that could not be written in the end
  bool may_be_empty_ = false;
  bool saved_ = false;
};

}  // namespace assay
