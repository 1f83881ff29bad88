#include "report/run_log.h"

#include <algorithm>

#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "report/file_sinks.h"
#include "report/known.h"
#include "report/summary.h"

namespace assay {
namespace {

class KnownFailureSink : public ResultSink {
 public:
  KnownFailureSink(const std::string& path, const Results& run, ConsoleSink& console)
      : known_(path), run_(run), console_(console) {}

  void add(Result& result) override { known_.mark(result); }
  void replace(size_t /*number*/, Result& result) override { known_.mark(result); }
  void finish() override {
    for (const std::string& sentence : known_.stale_entries(run_.results))
      console_.remark(sentence);
  }

 private:
  KnownFailures known_;
  const Results& run_;
  ConsoleSink& console_;
};

}  // namespace

RunLog::RunLog(const RunFiles& files, RunContext context) : run_{.context = std::move(context)} {
  if (!files.known.empty()) {
    optional_sinks_.push_back(std::make_unique<KnownFailureSink>(files.known, run_, console_));
  }
  if (!files.json.empty()) {
    run_.context.commit = working_commit();  // only this file has it, and asking git takes time
    optional_sinks_.push_back(json_sink(files.json, run_));
  }
  if (!files.junit.empty()) optional_sinks_.push_back(junit_sink(files.junit, run_));
  for (const auto& sink : optional_sinks_) sinks_.push_back(sink.get());
  sinks_.push_back(&console_);
  // A file that is saved on the way holds a run that has not ended.
  run_.context.interrupted = true;
}

void RunLog::start(const Backends& backends) {
  for (const std::string& sentence : backends.missing) console_.remark(sentence);
  for (const Backend& backend : backends.found) describe(backend.hardware());
  handle_interrupts();
}

void RunLog::add(Result& result) {
  for (ResultSink* sink : sinks_) sink->add(result);
  run_.results.push_back(result);
}

void RunLog::replace(size_t number, Result& result) {
  for (ResultSink* sink : sinks_) sink->replace(number, result);
  run_.results.at(number) = result;
}

void RunLog::describe(const DeviceInfo& device) { add_device(run_.context, device); }

void RunLog::advance(double share) {
  for (ResultSink* sink : sinks_) sink->advance(share);
}

void RunLog::finish() {
  clear_progress();
  run_.context.interrupted = interrupted();
  for (ResultSink* sink : sinks_) sink->finish();
}

int RunLog::exit_status() const {
  const Tally total = tally(run_.results);
  if (was_interrupted()) return exit_interrupted;
  if (total.failed > 0) return exit_failure;
  if (total.passed + total.known > 0 || is_empty_shard(run_)) return exit_ok;
  if (run_.results.empty()) {
    refuse("nothing ran: no selected backend has a kernel for the selected cases");
  }
  const Result& first = run_.results.front();
  refuse("nothing ran: every case is unsupported; the first, on {}: {}", first.backend,
         first.message);
}

}  // namespace assay
