#include "framework/backend/worker_command.h"

#include <cctype>
#include <cstdlib>
#include <utility>

#include "framework/backend/installation.h"
#include "framework/support/text.h"

namespace assay {
namespace {

std::string emulator(const std::string& architecture) {
  for (const char* suffix : {"", "-static"}) {
    if (std::string path = find_program("qemu-" + architecture + suffix); !path.empty())
      return path;
  }
  refuse("there is no qemu-{}; install the package qemu-user", architecture);
}

std::string ask_emulator(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), emulator("aarch64"));
  ChildProcess process({arguments});
  std::string answer;
  try {
    for (char text[4096];;) {
      answer.append(text, process.read_some(std::as_writable_bytes(std::span(text))));
    }
  } catch (const protocol::Closed&) {
    return answer;
  }
}

// Where the aarch64 C library is, on a host of another architecture.
std::string aarch64_root() {
  const char* const chosen = std::getenv("QEMU_LD_PREFIX");
  for (const std::string& root :
       {std::string(chosen != nullptr ? chosen : "/nonexistent"),
        installed_path("aarch64", "sysroot"), std::string("/usr/aarch64-linux-gnu")}) {
    if (file_exists(root + "/lib/ld-linux-aarch64.so.1")) return root;
  }
  refuse("aarch64 code needs its libraries; install the package libstdc++6-arm64-cross");
}

std::string worker_for(const BackendOptions& options, const std::string& architecture) {
  if (!options.worker.empty()) return options.worker;
  std::string path = installed_path(architecture, "assay-worker");
  if (file_exists(path)) return path;
  if (architecture == host_architecture()) {
    refuse("there is no worker at {}; set ASSAY_HOME to the tree that assay is installed in", path);
  }
  refuse("there is no {} worker; install the package g++-aarch64-linux-gnu and build assay again",
         architecture);
}

std::vector<std::string> library_folders(const BackendOptions& options) {
  std::vector<std::string> folders;
  for (const std::string& folder : options.library_path) folders.push_back(absolute_path(folder));
  return folders;
}

}  // namespace

ProcessCommand native_command(const BackendOptions& options) {
  ProcessCommand command{{worker_for(options, host_architecture())}};
  std::vector<std::string> folders = library_folders(options);
  if (folders.empty()) return command;
  if (const char* own = std::getenv("LD_LIBRARY_PATH"); own != nullptr && *own != '\0') {
    folders.emplace_back(own);
  }
  command.settings = {"LD_LIBRARY_PATH=" + join(folders, ":")};
  return command;
}

ProcessCommand emulated_command(const BackendOptions& options, const std::string& architecture,
                                const std::string& cpu) {
  // The architected pointer authentication is very slow to emulate, and no kernel can tell.
  const bool has_pauth = cpu == "max" && architecture == "aarch64";
  ProcessCommand command{{emulator(architecture), "-cpu", has_pauth ? "max,pauth-impdef=on" : cpu}};
  std::vector<std::string>& words = command.words;
  std::vector<std::string> folders = library_folders(options);
  if (host_architecture() != architecture) {
    // With -L alone, a machine that also has libc6:arm64 mixes two C libraries, and threads hang.
    const std::string root = aarch64_root();
    words.insert(words.end(), {"-L", root});
    folders.push_back(root + "/lib");
  }
  if (!folders.empty()) words.insert(words.end(), {"-E", "LD_LIBRARY_PATH=" + join(folders, ":")});
  if (options.counting != Counting::none) {
    const std::string counter = installed_path(host_architecture(), "instruction-counter.so");
    if (!file_exists(counter)) refuse("cannot count instructions without {}", counter);
    words.insert(words.end(), {"-plugin", counter, "-E", "ASSAY_INSTRUCTION_COUNTER=1"});
  }
  words.push_back(worker_for(options, architecture));
  return command;
}

ProcessCommand launcher_command(const BackendOptions& options) {
  ProcessCommand command{.words = shell_words(options.launcher), .is_launcher = true};
  if (command.words.empty()) refuse("--launcher is blank");
  command.words.push_back(options.worker.empty() ? "assay-worker" : options.worker);
  return command;
}

ProcessCommand under_oclgrind(ProcessCommand command) {
  const std::string program = command.is_launcher ? "oclgrind" : find_program("oclgrind");
  if (program.empty()) refuse("--sanitize needs Oclgrind; install the package oclgrind");
  // Its check for uninitialised values crashes on optimized vector code.
  command.words.insert(command.words.end() - 1,
                       {program, "--data-races", "--uninitialized", "--build-options",
                        "-cl-opt-disable", "--max-errors", "4", "--global-mem-size", "2147483648"});
  return command;
}

std::vector<std::string> emulated_cpus() {
  std::vector<std::string> names;
  const std::string listing = ask_emulator({"-cpu", "help"});
  for (std::string_view line : split(listing, '\n')) {
    if (!line.starts_with("  ")) continue;
    line.remove_prefix(2);
    line = line.substr(0, line.find(' '));
    // The list also has the 32-bit cores, whose names end in a number under 20 or are older still.
    const bool large_cortex = line.starts_with("cortex-a") && line.size() >= 10 && line[8] >= '3';
    if (large_cortex || line.starts_with("neoverse") || line == "a64fx" || line == "max") {
      names.emplace_back(line);
    }
  }
  return names;
}

std::string emulator_version() {
  const std::string text = ask_emulator({"--version"});
  return text.substr(0, text.find('\n'));
}

std::vector<std::string> shell_words(std::string_view line) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = '\0';
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == '\0' && std::isspace(static_cast<unsigned char>(letter)) != 0) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
      if (const char* home = std::getenv("HOME"); home != nullptr && line.substr(at, 2) == "~/") {
        words.back() = home;
        continue;
      }
    }
    const bool escapes =
        letter == '\\' && at + 1 < line.size() && quote != '\'' &&
        (quote == '\0' || std::string_view("\"\\$`").find(line[at + 1]) != line.npos);
    if (escapes) {
      words.back().push_back(line[++at]);
    } else if (quote == '\0' && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if (letter == quote) {
      quote = '\0';
    } else {
      words.back().push_back(letter);
    }
  }
  if (quote != '\0') refuse("--launcher has a quote that is not closed: {}", excerpt(line));
  return words;
}

}  // namespace assay
