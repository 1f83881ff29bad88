// assay-worker: runs a plugin's kernels for assay, which talks to it over its standard streams.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <string_view>
#include <vector>

#include "framework/worker/entry.h"

namespace {

// Many interpreters are linked statically and cannot be embedded, so Python loads the worker.
int become_python(const char* interpreter, std::span<const char* const> arguments) {
  std::error_code no_proc;
  const std::filesystem::path folder =
      std::filesystem::read_symlink("/proc/self/exe", no_proc).parent_path();
  const std::filesystem::path library = folder / "python-worker.so";
  const std::filesystem::path script = folder.parent_path() / "python/start_worker.py";
  if (access(library.c_str(), R_OK) != 0) {
    std::fprintf(stderr, "there is no %s; Python needs an installed assay or a bundle\n",
                 library.c_str());
    return 2;
  }
  std::vector<const char*> words = {interpreter, "-u", script.c_str(), library.c_str()};
  words.insert(words.end(), arguments.begin(), arguments.end());
  words.push_back(nullptr);
  execvp(interpreter, const_cast<char**>(words.data()));
  std::fprintf(stderr, "cannot run %s: %s; name the interpreter with --python\n", interpreter,
               std::strerror(errno));
  return 2;
}

}  // namespace

int main(int count, char** words) {
  const std::span<const char* const> arguments(words + 1, count - 1);
  if (arguments.size() >= 2 && arguments[0] == std::string_view("--python")) {
    return become_python(arguments[1], arguments.subspan(2));
  }
  return assay::worker::run_worker(arguments, /*interpreter=*/nullptr);
}
