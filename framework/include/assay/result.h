// What became of a kernel on a case.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

enum class Status : uint8_t { pass, fail, crash, timeout, unsupported };

std::string_view name_of(Status status);
constexpr bool is_failure(Status status) {
  return status != Status::pass && status != Status::unsupported;
}

// Why a result is `unsupported`.
enum class Omission : uint8_t { declined, too_slow_to_emulate, unmapped };

struct Accuracy;

// docs/results.md describes the fields. Those that are empty, zero or false do not apply.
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
  std::string unfitted;          // a digest of the line before assay chose its outputs' scales
  int check_threads = 0;         // of a check, if they are not the default
  bool sanitized = false;
  bool generated = false;  // assay drew the case, and another seed gives others

  Status status = Status::pass;
  std::optional<double> error_ratio;
  int64_t wrong_elements = 0;
  bool vacuous = false;
  int64_t sampled = 0;                  // elements checked, where that is not all of them
  std::vector<std::string> allowances;  // "slack=2", "narrow_accumulator", "own_layout"
  std::string contract;                 // the line of words that the kernel was held to
  std::string message;
  std::string repro;
  std::string shrunk;  // the smallest failing case
  // The cases that must run first, in the same worker, for the failure to show.
  std::vector<std::string> history;
  std::string error_map;  // rows of '.' and 'X', a line each, for right and wrong elements
  // For all the failures of this kernel: a sentence on whether a contract covers them, and the
  // least one that does.
  std::string suggestion;
  std::string suggested_contract;
  std::string known;  // the reason, for a failure that --known accepts

  std::vector<double> samples_ns;
  double median_ns = 0;
  double wall_ns = 0;  // of a kernel on a device: the median on the host's clock
  // Of a kernel in Python: the part of wall_ns, or on the host of median_ns, that is the call.
  double python_ns = 0;
  double prepare_ns = 0;
  double load_ns = 0;
  double store_ns = 0;
  uint64_t instructions = 0;
  uint64_t cycles = 0;
  double flops = 0;
  double bytes = 0;
  uint64_t workspace_bytes = 0;
  uint64_t device_bytes = 0;
  double roofline_share = 0;  // of the device's limit for this case; above 1, `note` says why
  std::string limit;          // the ceiling that it is a share of
  std::string note;
  std::map<std::string, int64_t> tuning;
  std::shared_ptr<const Accuracy> accuracy;  // set in every result of `assay accuracy`

  Omission omission = Omission::declined;  // the file has it only in the words of `message`
};

// A result for each kernel that accepted a case, or else one that is `unsupported`.
struct CaseResults {
  std::vector<Result> results;

  // At least one kernel was compared, and none was wrong.
  bool passed() const;
  // Kernels ran and none was wrong, but neither would a useless output have been.
  bool vacuous() const;
  // No kernel accepted the case, which is neither a pass nor a failure.
  bool declined() const;
};

// As the program prints them: a failure comes with its smallest case and its reproducer.
std::ostream& operator<<(std::ostream& stream, const Result& result);
std::ostream& operator<<(std::ostream& stream, const CaseResults& results);

}  // namespace assay
