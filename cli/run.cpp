#include <assay/main.h>
#include <fmt/ranges.h>

#include <cstdio>
#include <new>

#include "cli/program.h"
#include "cli/run_frame.h"
#include "framework/support/text.h"
#include "report/escape.h"

namespace assay {
namespace {

struct Subcommand {
  const char* name;
  void (*define)(CLI::App&, Program&);
  const char* summary;
};

constexpr Subcommand subcommands[] = {
    {"validate", define_validate,
     "Check kernels against the oracle; by default on the suite precommit"},
    {"bench", define_bench,
     "Time kernels, and check what was timed; by default on the suite quick"},
    {"tune", define_tune, "Search kernels' tunables, and keep the winners for later runs"},
    {"fuzz", define_fuzz,
     "Check kernels on new cases, drawn near the boundaries of the selected ones"},
    {"accuracy", define_accuracy,
     "Measure the error of elementwise kernels over all inputs, and give their contracts"},
    {"list", define_list, "Show ops, kernels, devices, suites or cases"},
    {"import", define_import,
     "Write the distinct layers of a GGUF or ONNX model as case lines, with their counts"},
    {"compare", define_compare, "Compare two results files, and fail on a regression"},
    {"rank", define_rank,
     "Show a backend's worst cases in results files, beside peers or the roofline"},
    {"report", define_report,
     "Merge results files into a page, a summary, CSV, JUnit or one results file"},
    {"pack-worker", define_pack_worker,
     "Make a folder with a worker that brings its own libraries, for any board"},
    {"serve", define_serve, "List and check cases on request, for the Python package"},
};

std::vector<std::string> subcommand_names() {
  std::vector<std::string> names;
  for (const Subcommand& subcommand : subcommands) names.emplace_back(subcommand.name);
  return names;
}

// Names the nearest valid word.
[[noreturn]] void refuse_extra(const CLI::App& app) {
  const bool is_before_command = app.remaining_size() > 0;
  const CLI::App& command = is_before_command ? app : *app.get_subcommands().front();
  std::vector<std::string> extras = command.remaining();
  std::erase(extras, "--");
  const std::string& word = extras.front();
  if (!word.starts_with('-')) {
    if (is_before_command) refuse_unknown("command", word, subcommand_names());
    refuse("{} takes no argument '{}'", command.get_name(), excerpt(word));
  }
  std::vector<std::string> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->nonpositional()) flags.push_back(option->get_name());
  }
  refuse_unknown("flag", word.substr(0, word.find('=')), flags);
}

void check_command(const CLI::App& app, const Program& program) {
  if (app.get_subcommands().empty()) {
    refuse("name a command: {}. --help describes them", fmt::join(subcommand_names(), ", "));
  }
  for (const std::string& flag : program.passthrough) {
    const std::string owner = flag.starts_with("--gtest_") ? "validate" : "bench";
    if (!app.got_subcommand(owner)) refuse("{} is a flag of assay {}", excerpt(flag), owner);
  }
}

int run_command(std::span<const char* const> words, const Extension& extension, Program& program) {
  program.name = shell_quoted(words[0]);
  program.registry.add(extension);
  program.command_line = program.name;
  std::vector<std::string> arguments;
  for (const std::string_view word : words.subspan(1)) {
    program.command_line += " " + shell_quoted(word);
    const bool passed_on = word.starts_with("--gtest_") || word.starts_with("--benchmark_");
    (passed_on ? program.passthrough : arguments).emplace_back(word);
  }

  CLI::App app("Validates and benchmarks accelerated tensor ops.", "assay");
  app.set_version_flag("--version", "assay " ASSAY_VERSION);
  app.require_subcommand(0, 1);
  app.parse_complete_callback([&] { check_command(app, program); });
  for (const Subcommand& subcommand : subcommands) {
    CLI::App* const command = app.add_subcommand(subcommand.name, subcommand.summary);
    // Declaring the options of all would lengthen every start.
    command->preparse_callback([&, command](size_t) { subcommand.define(*command, program); });
  }
  try {
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ExtrasError&) {
    refuse_extra(app);
  } catch (const CLI::ParseError& error) {
    refuse("{}", error.what());
  }
  return program.exit_status;
}

}  // namespace

int run(int argc, const char* const* argv, const Extension& extension) {
  // A log gets each line as it happens.
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::span words(argv, argc);
  Program program;
  std::string cause;
  try {
    return run_command(words, extension, program);
  } catch (const InputError& error) {
    cause = error.what();
  } catch (const std::bad_alloc&) {
    cause = "out of memory; try smaller cases or fewer --jobs";
  } catch (const std::exception& error) {
    cause = std::string("unexpected error: ") + error.what();
  }
  record_error(cause, words, program);
  fmt::print(stderr, "assay: {}\n", printable(cause));
  return exit_bad_input;
}

}  // namespace assay
