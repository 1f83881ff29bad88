#include "cli/options.h"

#include <cmath>

#include "datasets/cases_file.h"
#include "framework/contract/contract_parser.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// It may be repeated, and each time takes one word, so that an input may follow.
CLI::Option* add_repeated(CLI::App& command, const std::string& name, const std::string& help,
                          std::function<void(std::string&)> take) {
  return command.add_option(name, help)
      ->take_all()
      ->type_name("TEXT")
      ->check(validator(std::move(take)));
}

void add_list(CLI::App& command, const std::string& name, std::vector<std::string>& items,
              const std::string& help) {
  const auto take = [&items](const std::string& text) {
    if (text.find_first_not_of(", ") == std::string::npos) refuse("the list is empty");
    for (const std::string_view part : split(text, ',')) {
      std::string item = CLI::detail::trim_copy(std::string(part));
      if (!item.empty()) items.push_back(std::move(item));
    }
  };
  add_repeated(command, name, help, take)->type_name("LIST");
}

void add_case_options(CLI::App& command, CaseSelection& cases) {
  command.add_option("INPUT", cases.inputs,
                     ".cases files, GGUF or ONNX models, ONNX test folders, or folders of these");
  add_list(command, "--suite", cases.suites, "Suites; see `assay list suites`");
  command.add_option("--case", cases.lines, "A case line; may be repeated")
      ->allow_extra_args(false);
  add_list(command, "--op", cases.ops, "Only these ops (globs)");
  add_list(command, "--dtype", cases.dtypes, "Only these dtypes, of the case or of a weight");
  command.add_option("--filter", cases.filter,
                     "Only cases whose canonical line holds this regular expression");
  command.add_option("--shard", "Only one part of the cases, counted from 1")
      ->type_name("I/N")
      ->check(validator([&cases](const std::string& text) { cases.shard = parse_shard(text); }));
}

void add_backend_options(CLI::App& command, BackendOptions& backends) {
  add_list(command, "--backend", backends.names, "Built-in backends, peers, or reference");
  command
      .add_option("--plugin", backends.plugins,
                  "A plugin, or a .py or bare .cl file; may be repeated")
      ->allow_extra_args(false);
  command.add_option("--python", backends.python, "The interpreter for plugins in Python");
  command.add_option("--device", backends.device, "Part of a device's name");
  add_list(command, "--cpu", backends.cpus,
           "Emulated Arm cores, such as cortex-a53, sve256 or sme512");
  command.add_option("--launcher", backends.launcher, "A command that runs the worker elsewhere");
  command.add_option("--worker", backends.worker, "The worker's path, for --launcher");
  add_list(command, "--library-path", backends.library_path,
           "Folders of the libraries that a plugin links");
  const auto add_contract = [&backends](const std::string& text) {
    backends.contracts.push_back(parse_contract_option(text).text);
  };
  add_repeated(command, "--contract", "Adds to what kernels declare; may be repeated", add_contract)
      ->type_name("'KERNEL_GLOB: WORDS'");
}

void add_run_options(CLI::App& command, Selection& selection, RunFiles& files) {
  TaskSettings& settings = selection.settings;
  command.add_option("--json", files.json, "Write the results to this file");
  command.add_option("--junit", files.junit, "Write a JUnit report to this file");
  const auto set_tuning = [&settings](const std::string& text) {
    settings.tuning = parse_tuning(text);
  };
  command.add_option("--tuning", "These values of tunables, or 'defaults', and no stored ones")
      ->type_name("NAME=VALUE,...")
      ->check(validator(set_tuning));
  command.add_option("--known", files.known, "Accept the failures that this file lists");
  command
      .add_option("--timeout", settings.timeout_seconds, "Seconds after which a kernel has hung")
      ->transform(positive_number())
      ->capture_default_str();
  command.add_option("--threads", settings.threads, "The most threads that a host kernel may use")
      ->transform(positive_whole_number())
      ->each([&selection](const std::string& count) {
        selection.settings.threads_were_given = true;
        selection.backends.threads = static_cast<int>(parse_integer(count));
      })
      ->capture_default_str();
}

}  // namespace

void add_reading_options(CLI::App& command, Program& program, CaseSelection& cases) {
  add_repeated(command, "--ops", "A library of your own ops; may be repeated",
               [&program](const std::string& path) { program.registry.load(path); });
  const auto set_limit = [&cases](const std::string& bytes) {
    if (!bytes.empty()) cases.max_memory = parse_integer(bytes);
  };
  command
      .add_option_function<std::string>("--max-memory", set_limit, "The limit on a case's tensors")
      ->transform(byte_size())
      ->type_name("SIZE")
      ->default_str(fmt::format("{}G", default_max_memory >> 30));
  add_list(command, "--dim", cases.dims,
           "A size of a model, as NAME=N; a GGUF model has tokens and context");
  command.add_option("--as", cases.retype, "Retype an ONNX model, or a GGUF model's activations")
      ->transform(one_of({"f16", "bf16", "qasymm8"}));
  command.add_flag("--weights", cases.weights, "Give a GGUF model's layers its own weights");
}

void add_selection_options(CLI::App& command, Program& program, Selection& selection) {
  TaskSettings& settings = selection.settings;
  add_case_options(command, selection.cases);
  const auto set_seed = [&selection](uint64_t seed) {
    selection.settings.seed = selection.cases.generation.seed = seed;
  };
  command
      .add_option_function<uint64_t>("--seed", set_seed,
                                     "The seed of the inputs, and of generated cases")
      ->transform(whole_number())
      ->default_str(std::to_string(settings.seed));
  const auto set_count = [&selection](uint64_t count) {
    check_case_count(count);
    selection.cases.generation.count = count;
  };
  command
      .add_option_function<uint64_t>(
          "--generate", set_count,
          "Generated cases for each kernel and dtype; 0: the listed ones alone")
      ->transform(whole_number());
  const auto set_drawn = [&selection](uint64_t count) {
    check_case_count(count);
    selection.cases.drawn = static_cast<int64_t>(count);
  };
  command
      .add_option_function<uint64_t>("--draw", set_drawn,
                                     "Draw so many cases of real layers' sizes, by the seed")
      ->transform(positive_whole_number());
  add_reading_options(command, program, selection.cases);
  add_backend_options(command, selection.backends);
  add_list(command, "--kernel", settings.kernel_globs, "Only these kernels (globs)");
  command.add_flag("--require-supported", settings.require_supported,
                   "Fail a case that no kernel of a backend accepts");
}

void add_check_options(CLI::App& command, Program& program, CheckOptions& options) {
  add_selection_options(command, program, options.selection);
  add_run_options(command, options.selection, options.files);
  command.add_option("--jobs", options.jobs, "Cases at a time")
      ->transform(positive_whole_number())
      ->capture_default_str();
  command.add_flag("--sanitize", options.selection.backends.sanitize,
                   "Run a device's kernels under its sanitizer");
  command
      .add_option("--shrink", options.explain.shrink_seconds,
                  "Seconds to spend on shrinking each kernel's failures")
      ->transform(number())
      ->capture_default_str();
  command
      .add_option("--suggest", options.explain.suggest_seconds,
                  "Seconds to spend on finding a contract that covers each kernel's failures")
      ->transform(number())
      ->capture_default_str();
  command.add_option("--dump", options.explain.dump_folder,
                     "Save the tensors of failures in this folder, as .npy");
}

void add_timing_options(CLI::App& command, Program& program, TimingOptions& options) {
  TaskSettings& settings = options.selection.settings;
  add_selection_options(command, program, options.selection);
  add_run_options(command, options.selection, options.files);
  command
      .add_option("--repetitions", options.sampling.repetitions,
                  "Samples to take; otherwise until the median is well known")
      ->transform(positive_whole_number());
  command
      .add_option("--emulated-limit", settings.emulated_limit_seconds,
                  "Leave out cases whose run would take more seconds than this to emulate")
      ->transform(positive_number())
      ->capture_default_str();
  command.add_flag("--cold", settings.cold, "Start every run with its tensors out of the caches");

  Counting& counting = options.selection.backends.counting = Counting::emulated;
  const auto choose = [&counting](const std::string& instrument) {
    counting = instrument == "time" ? Counting::none : Counting::all;
  };
  command
      .add_option_function<std::string>("--instrument", choose,
                                        "What to measure; otherwise instructions if emulated")
      ->transform(one_of({"time", "instructions"}));
}

void add_ranking_options(CLI::App& command, RankingRequest& request) {
  add_list(command, "--versus", request.versus,
           "Rank beside these backends, or the roofline; otherwise all the others");
  command.add_option("--worst", request.worst, "Cases to show in the ranking")
      ->transform(positive_whole_number())
      ->capture_default_str();
}

void add_threshold_option(CLI::App& command, Thresholds& thresholds) {
  const auto take = [&thresholds](std::string& percent) {
    if (percent.empty()) return;
    if (percent.ends_with('%')) percent.pop_back();
    const double share = parse_real(percent) / 100;
    if (!std::isfinite(share) || share < 0) {
      refuse("must be a percentage from 0 up, not '{}'", percent);
    }
    thresholds = {.time = share, .instructions = share};
  };
  command.add_option("--threshold", "The smallest change that counts")
      ->type_name("PERCENT")
      ->default_str(fmt::format("{:g}, or {:g} of instructions", 100 * thresholds.time,
                                100 * thresholds.instructions))
      ->check(validator(take));
}

}  // namespace assay
