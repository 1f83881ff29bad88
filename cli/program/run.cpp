#include <assay/main.h>

#include <cstdio>
#include <new>

#include "cli/commands.h"
#include "cli/parser.h"
#include "framework/support/text.h"
#include "reference/catalogue.h"
#include "report/escape.h"

namespace assay {
namespace {

std::vector<Command> commands() {
  return {
      validate_command(), bench_command(),  tune_command(),    fuzz_command(),
      list_command(),     import_command(), compare_command(), report_command(),
  };
}

void extend(Program& program, const Extension& extension) {
  for (const Op& op : extension.ops) program.catalogue.add(op);
  for (NamedSuite& named : program.suites) {
    const bool takes_cases =
        named.name == "precommit" || named.name == "nightly" || named.name == "operators";
    if (!takes_cases && named.name != "smoke") continue;
    named.build = [built_in = named.build, &extension, takes_cases](Suite& suite) {
      built_in(suite);
      for (const Op& op : extension.ops) suite.add(op.example);
      for (size_t i = 0; takes_cases && i < extension.cases.size(); ++i) {
        suite.add(extension.cases[i]);
      }
    };
  }
}

int run_command(std::span<const char* const> words, const Extension& extension) {
  Program program{built_in_ops(), {}, shell_quoted(words[0])};
  program.suites = built_in_suites(program.catalogue);
  extend(program, extension);
  program.command = program.name;
  std::vector<std::string> arguments;
  for (const std::string_view word : words.subspan(1)) {
    program.command += " " + shell_quoted(word);
    const bool passed_on = word.starts_with("--gtest_") || word.starts_with("--benchmark_");
    (passed_on ? program.passthrough : arguments).emplace_back(word);
  }
  const std::vector<Command> known = commands();
  const Command* command = parse_arguments(known, arguments, "assay " ASSAY_VERSION);
  if (command == nullptr) return exit_ok;
  for (const std::string& flag : program.passthrough) {
    const std::string owner = flag.starts_with("--gtest_") ? "validate" : "bench";
    if (command->name != owner) refuse("{} is a flag of assay {}", excerpt(flag), owner);
  }
  return command->run(program);
}

}  // namespace

int run(int argc, const char* const* argv, const Extension& extension) {
  // A log gets each line as it happens.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  try {
    return run_command({argv, static_cast<size_t>(argc)}, extension);
  } catch (const InputError& error) {
    fmt::print(stderr, "assay: {}\n", printable(error.what()));
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "assay: out of memory; try smaller cases or fewer --jobs\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "assay: unexpected error: {}\n", printable(error.what()));
  }
  return exit_bad_input;
}

}  // namespace assay
