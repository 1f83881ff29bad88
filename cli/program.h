#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "datasets/registry.h"
#include "report/run_log.h"

namespace assay {

struct Program {
  Registry registry;
  std::string name;                      // quoted for a shell, for reproducers
  std::string command_line;              // likewise
  std::vector<std::string> passthrough;  // --gtest_* and --benchmark_*
  std::optional<RunLog> log = {};        // of a subcommand that runs kernels, once it has begun
  int exit_status = exit_ok;
};

// Gives a subcommand a set of options, on which it calls `run` once they are parsed.
template <typename Options, typename MaybeConstProgram>
Options& run_with(CLI::App& command, Program& program, int (*run)(Options&, MaybeConstProgram&)) {
  const auto options = std::make_shared<Options>();
  command.callback([=, &program] { program.exit_status = run(*options, program); });
  return *options;
}

// Each is in a file of its own.
void define_validate(CLI::App& command, Program& program);
void define_bench(CLI::App& command, Program& program);
void define_tune(CLI::App& command, Program& program);
void define_fuzz(CLI::App& command, Program& program);
void define_accuracy(CLI::App& command, Program& program);
void define_list(CLI::App& command, Program& program);
void define_import(CLI::App& command, Program& program);
void define_pack_worker(CLI::App& command, Program& program);
void define_compare(CLI::App& command, Program& program);
void define_rank(CLI::App& command, Program& program);
void define_report(CLI::App& command, Program& program);
void define_serve(CLI::App& command, Program& program);

}  // namespace assay
