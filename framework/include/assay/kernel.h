// Checks and times a kernel from a program of your own. The kernel runs in a worker process.
#pragma once

#include <assay/cases.h>
#include <assay/result.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// Each means what the program's option of that name means.
struct KernelOptions {
  // Give one of these two.
  std::string plugin = {};
  std::string backend = {};
  // A glob, as for --kernel. Without it, every kernel that accepts a case runs it.
  std::string name = {};

  std::string device = {};
  std::string cpu = {};
  std::string launcher = {};
  std::string worker = {};
  std::vector<std::string> library_path = {};

  uint64_t seed = 1;
  std::optional<int> threads = {};
  double timeout_seconds = 60;

  // For checks.
  bool sanitize = false;
  double shrink_seconds = 10;  // for each failure
  // For timings.
  bool cold = false;
  int repetitions = 0;

  // Words that add to the contract of each kernel that `name` selects: "ulp=8".
  std::string contract = {};
  double suggest_seconds = 2;  // for each failed check
  std::string python = {};
};

// Its worker starts with the first case and serves all that follow, so keep it for the life of the
// program. Threads may share it, and then take turns.
class Kernel {
 public:
  explicit Kernel(KernelOptions options);

  struct State;
  State& state() const { return *state_; }

 private:
  std::shared_ptr<State> state_;
};

// Both throw InputError if the kernel cannot be found, or no worker started for it.
// Every check of `assay validate`. A failure is shrunk.
CaseResults check(const Kernel& kernel, const TestCase& test_case);
// As `assay bench`: a result has a time only if the output that was timed is right.
CaseResults measure(const Kernel& kernel, const TestCase& test_case);

}  // namespace assay
