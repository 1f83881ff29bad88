#include "datasets/onnx/isolated.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace assay::onnx {
namespace {

[[noreturn]] void run_as_child(const std::function<std::string()>& step, int pipe) {
  const rlimit no_core{0, 0};
  const rlimit seconds{2, 2};
  setrlimit(RLIMIT_CORE, &no_core);
  setrlimit(RLIMIT_CPU, &seconds);
  close(STDERR_FILENO);
  try {
    const std::string result = step();
    _exit(write(pipe, result.data(), result.size()) == std::ssize(result) ? 0 : 1);
  } catch (...) {
    _exit(1);
  }
}

}  // namespace

std::optional<std::string> run_isolated(const std::function<std::string()>& step) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (child == 0) run_as_child(step, ends[1]);
  close(ends[1]);

  std::string result;
  std::array<char, 4096> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(ends[0], buffer.data(), buffer.size()));
    if (count <= 0) break;
    result.append(buffer.data(), count);
  }
  close(ends[0]);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  return status == 0 ? std::optional(result) : std::nullopt;
}

}  // namespace assay::onnx
