// What a subcommand's file declares. Only main's parser knows CLI11, which is slow to compile.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "datasets/suite.h"
#include "framework/op/catalogue.h"

namespace assay {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failure = 1;
inline constexpr int exit_bad_input = 2;

struct Option {
  // "--json", "-o,--output", or a bare name for a positional argument.
  std::string name;
  // A bool is a flag, and a vector repeats.
  std::variant<bool*, int*, uint64_t*, double*, std::string*, std::vector<std::string>*> value;
  std::string help;
  bool comma_separated = false;
  bool required = false;
  bool positive = false;
  std::vector<std::string> choices = {};
};

struct Program {
  Catalogue catalogue;
  std::vector<NamedSuite> suites;
  std::string name;                      // for reproducers
  std::string command;                   // the whole command line, quoted for a shell
  std::vector<std::string> passthrough;  // --gtest_* and --benchmark_*
};

// `run` owns what the options point to, and returns the exit status or throws InputError.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::function<int(const Program&)> run;
};

}  // namespace assay
