#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/results/result_sink.h"
#include "report/console_sink.h"

namespace assay {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_interrupted = 130;

// Paths, each empty if it is not wanted.
struct RunFiles {
  std::string json;
  std::string junit;
  std::string known;
};

// Keeps the results of a run, and passes each through the sinks: known failures, the files and the
// console.
class RunLog : public ResultSink {
 public:
  // Refuses files that cannot be written, before anything runs.
  RunLog(const RunFiles& files, RunContext context);
  RunLog(const RunLog&) = delete;
  RunLog& operator=(const RunLog&) = delete;

  // Records the backends' devices, and the default backends that are missing. From here on, Ctrl-C
  // sets interrupted().
  void start(const Backends& backends);

  void add(Result& result) override;
  void replace(size_t number, Result& result) override;
  void describe(const DeviceInfo& device) override;
  void advance(double share) override;
  void finish() override;

  // Call it before printing anything else.
  void clear_progress() { console_.clear_progress(); }
  const std::vector<Result>& results() const { return run_.results; }
  // These two are known after finish.
  bool was_interrupted() const { return run_.context.interrupted; }
  // Throws InputError if nothing ran.
  int exit_status() const;

 private:
  Results run_;
  ConsoleSink console_{run_};
  std::vector<std::unique_ptr<ResultSink>> optional_sinks_;
  std::vector<ResultSink*> sinks_;  // in order
};

}  // namespace assay
