// What a run found. docs/results.md describes the file.
#pragma once

#include <assay/result.h>

#include <cstdint>
#include <string>
#include <vector>

namespace assay {

inline constexpr double max_error_ratio = 1e30;

struct DeviceInfo {
  std::string name;
  std::string kind;  // "cpu", "gpu", "accelerator" or "emulated"
  std::string driver;
  uint64_t cache_bytes = 0;  // of the last level
  // Measured ceilings, or 0.
  double bytes_per_second = 0;
  double flops_per_second = 0;
};

struct RunContext {
  std::string version;
  std::string command;
  uint64_t seed = 1;
  std::string date;  // ISO 8601, UTC
  std::vector<DeviceInfo> devices;
  std::string cpu;
  std::string compiler;
  std::string commit;
  int threads = 0;
  int shard = 0;  // from 1; 0 if the run was not sharded
  int shard_count = 0;
  std::vector<int> missing_shards;  // in a merged file
  bool interrupted = false;
};

struct Results {
  RunContext context;
  std::vector<Result> results;
};

// A failure that --known does not accept.
inline bool is_unexpected(const Result& result) {
  return is_failure(result.status) && result.known.empty();
}

// The fields that identify a result across runs, as one string.
std::string identity(const Result& result);

// A shard that was dealt no case, which is no fault.
inline bool is_empty_shard(const Results& run) {
  return run.context.shard_count > 1 && run.results.empty();
}

void add_note(Result& result, const std::string& note);
// It replaces a device of the same name, unless that would lose its ceilings.
void add_device(RunContext& context, const DeviceInfo& device);

// This program's version and compiler, the host's CPU, and the date.
RunContext current_context(std::string command);
// Of the git repository that the working folder is in, or "".
std::string working_commit();

// Throws InputError, with the file's name, if it is truncated, foreign or of a newer format.
Results read_results(const std::string& path);
std::string results_json(const Results& results);

}  // namespace assay
