// What a run found. docs/results.md describes the file.
#pragma once

#include <assay/result.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

inline constexpr double max_error_ratio = 1e30;
inline constexpr int max_shard_count = 1'000'000;

// The best measured rate of one level of memory, or of one kind of arithmetic.
struct Ceiling {
  std::string name;
  double bytes_per_second = 0;
  double flops_per_second = 0;
  uint64_t working_set = 0;  // the most bytes that a cache's rate holds for

  bool operator==(const Ceiling&) const = default;
};

struct DeviceInfo {
  std::string name;
  std::string kind;  // "cpu", "gpu", "accelerator" or "emulated"
  std::string driver;
  uint64_t cache_bytes = 0;  // of the last level
  // What kernels may need of it, such as "dotprod" or "fp16".
  std::vector<std::string> features = {};
  // The lengths of an Arm core's scalable vectors, or 0.
  int sve_bits = 0;
  int sme_bits = 0;
  // Measured ceilings, or 0.
  double bytes_per_second = 0;
  double flops_per_second = 0;
  std::vector<Ceiling> ceilings = {};
  // For a processor, a name that is the same on its big and its little cores. It is not stored.
  std::string classless_name = {};
};

struct MissingCase {
  std::string case_line;  // its outputs are not yet fitted
  std::string source = {};
  std::optional<uint64_t> seed = {};  // where it is not the run's

  bool operator==(const MissingCase&) const = default;
};

// Planned work of one backend that has no results, for one cause.
struct Missing {
  std::string backend;
  std::string kernel = {};  // empty for all of them
  std::string cpu = {};
  std::string device = {};
  int check_threads = 0;
  bool sanitized = false;
  std::string cause = {};
  std::vector<MissingCase> cases = {};

  bool operator==(const Missing&) const = default;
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
  double timeout_seconds = 0;
  std::vector<std::string> errors;        // that ended the run, or kept it from starting
  std::vector<std::string> idle_kernels;  // BACKEND/KERNEL of those that declined every case
  // Kernels of which this shard shows nothing, and another shard does.
  std::vector<std::string> compared_elsewhere;
  std::vector<Missing> missing;
  std::vector<std::string> contracts;  // what --contract gave
};

struct Results {
  RunContext context;
  std::vector<Result> results;
};

// A failure that --known does not accept.
inline bool is_unexpected(const Result& result) {
  return is_failure(result.status) && result.known.empty();
}

inline bool is_vacuous(const Result& result) {
  return result.status == Status::pass && result.vacuous;
}

// The fields that identify a result across runs, as one string.
std::string identity(const Result& result);

// A result about no one case, whose line starts with "#": about a kernel that declined them all,
// a worker's exit, or a model's node that no line can express.
inline bool is_caseless(const Result& result) { return result.case_line.starts_with('#'); }
inline constexpr std::string_view every_case_line = "# every case";
inline constexpr std::string_view worker_exit_line = "# the worker's exit";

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

// A results file is its head, its results with commas between them, and its tail.
std::string results_json_head(const RunContext& context);
std::string result_json(const Result& result);
inline constexpr std::string_view results_json_tail = "]}\n";

}  // namespace assay
