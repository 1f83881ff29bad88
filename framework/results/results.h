// What a run found. docs/results.md describes the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

enum class Status : uint8_t { pass, fail, crash, timeout, unsupported };

std::string_view name_of(Status status);
constexpr bool is_failure(Status status) {
  return status != Status::pass && status != Status::unsupported;
}

inline constexpr double max_error_ratio = 1e30;

// Fields that are empty, zero or false do not apply, and are left out of the file.
struct Result {
  std::string case_line;
  std::string source;
  std::string op;
  std::string dtype;
  std::string backend;
  std::string kernel;
  std::string device;
  std::string cpu;
  int threads = 0;
  bool cold = false;
  bool emulated = false;
  std::optional<uint64_t> seed;  // where the case line has its own
  std::string name;              // of a model's layer
  int64_t count = 0;             // how often the layer occurs, if more than once

  Status status = Status::pass;
  std::optional<double> error_ratio;
  bool vacuous = false;
  int64_t sampled = 0;                  // elements checked, where that is not all of them
  std::vector<std::string> allowances;  // "slack=2", "narrow_accumulator", "own_layout"
  std::string message;
  std::string repro;
  std::string shrunk;     // the smallest failing case
  std::string error_map;  // rows of '.' and 'X', a line each, for right and wrong elements
  std::string known;      // the reason, for a failure that --known accepts

  std::vector<double> samples_ns;
  double median_ns = 0;
  double wall_ns = 0;  // for a device: the median on the host's clock
  double prepare_ns = 0;
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  double flops = 0;
  double bytes = 0;
  uint64_t workspace_bytes = 0;
  uint64_t device_bytes = 0;
  double roofline_share = 0;  // of the device's limit for this case; above 1, `note` says why
  std::string note;
  std::map<std::string, int64_t> tuning;
};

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

// The fields that identify a result across runs, as one string.
std::string identity(const Result& result);

// This program's version and compiler, the host's CPU, the date, and the working folder's commit.
RunContext current_context(std::string command);

// Throws InputError, with the file's name, if it is truncated, foreign or of a newer format.
Results read_results(const std::string& path);
std::string results_json(const Results& results);
// Never leaves half a file.
void write_results(const std::string& path, const Results& results);

}  // namespace assay
