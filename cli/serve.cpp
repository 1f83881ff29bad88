// Answers requests, a line of JSON each, for python/assay/_testing/server.py. Each has "folder",
// the working one, and "cases", the words of a command line that select some.
// - Without more, the reply lists them.
// - With "name", which is one of theirs, and "kernel", the words that select a kernel, it gives
//   the verdict of a check. Kernels that follow one another with the same "group", which may be
//   absent, are loaded into the same worker.
// The reply to bad input is {"error": CAUSE}.
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>
#include <thread>

#include "cli/options.h"
#include "datasets/case_set.h"
#include "framework/backend/idle_worker.h"
#include "framework/support/interrupts.h"
#include "framework/support/text.h"
#include "validation/served_kernel.h"

namespace assay {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

struct Listing {
  CaseSource source = CaseSource::suite;
  std::map<std::string, TestCase> cases = {};  // by name
};

CaseSource source_of(const CaseSelection& cases) {
  if (!cases.names_cases()) return CaseSource::suite;
  return cases.lines.empty() ? CaseSource::files : CaseSource::named;
}

Json case_json(const TestCase& test_case) {
  const Case& parsed = *test_case.parsed;
  std::string line = test_case.line;
  if (parsed.seed) line += fmt::format(" seed={}", *parsed.seed);
  std::vector<std::vector<int64_t>> shapes;
  for (const TensorType& input : parsed.signature.inputs) {
    shapes.emplace_back(input.shape.begin(), input.shape.end());
  }
  return {{"name", test_case.name},   {"line", line},     {"op", test_case.op},
          {"dtype", test_case.dtype}, {"shapes", shapes}, {"generated", parsed.generated}};
}

const char* verdict_of(const CaseResults& checked) {
  if (checked.passed()) return "pass";
  if (checked.vacuous()) return "vacuous";
  return checked.declined() ? "unsupported" : "fail";
}

Json check_json(const CaseResults& checked) {
  Json results = Json::array();
  std::ostringstream failures;
  for (const Result& result : checked.results) {
    results.push_back(Json::parse(result_json(result)));
    if (is_failure(result.status)) failures << result << "\n";
  }
  return {{"verdict", verdict_of(checked)}, {"failures", failures.str()}, {"results", results}};
}

class RequestServer {
 public:
  explicit RequestServer(Program& program) : program_(program) {}

  Json answer(const std::string& line) {
    try {
      const Json request = Json::parse(line);
      const std::string folder = request.at("folder");
      std::filesystem::current_path(folder);
      const Source source{folder, request.at("cases")};
      if (!request.contains("kernel")) return list(source);
      return check(source, request.at("name"), request.at("kernel"), request.value("group", ""));
    } catch (const InputError& error) {
      return {{"error", error.what()}};
    } catch (const std::filesystem::filesystem_error& error) {
      return {{"error", error.what()}};
    } catch (const Json::exception& error) {
      return {{"error", fmt::format("bad request: {}", error.what())}};
    }
  }

 private:
  using Source = std::pair<std::string, Words>;  // a folder, and words that select cases in it

  struct Started {
    Words words;
    std::unique_ptr<ServedKernel> kernel;
  };

  CheckOptions parse(const Words& words) {
    CheckOptions options;
    CLI::App command;
    add_check_options(command, program_, options);
    try {
      command.parse(Words(words.rbegin(), words.rend()));
    } catch (const CLI::ParseError& error) {
      refuse("{}", error.what());
    }
    return options;
  }

  Json list(const Source& source) {
    const CaseSelection selection = parse(source.second).selection.cases;
    Listing listing{.source = source_of(selection)};
    Json cases = Json::array();
    for (const TestCase& test_case : list_test_cases(selection, program_.registry, Fills::every)) {
      cases.push_back(case_json(test_case));
      listing.cases.emplace(test_case.name, test_case);
    }
    listings_[source] = std::move(listing);
    return {{"cases", cases}};
  }

  Json check(const Source& source, const std::string& name, const Words& kernel,
             const std::string& group) {
    if (!listings_.contains(source)) list(source);
    const Listing& listing = listings_.at(source);
    const auto found = listing.cases.find(name);
    if (found == listing.cases.end()) refuse("the case is no longer among those that it came from");
    return check_json(turn_to(kernel, group).check(found->second, listing.source));
  }

  std::unique_ptr<ServedKernel> start(const Words& words) {
    CheckOptions options = parse(words);
    TaskSettings& settings = options.selection.settings;
    settings.program = program_.name;
    settings.op_files = program_.registry.op_files();
    settings.max_memory = options.selection.cases.max_memory;
    return std::make_unique<ServedKernel>(options.selection, options.explain,
                                          program_.registry.catalogue());
  }

  // Only the kernel that is being checked has a worker.
  ServedKernel& turn_to(const Words& words, const std::string& group) {
    const auto known = std::ranges::find(started_, words, &Started::words);
    if (known != started_.end() && known->kernel.get() == running_) return *running_;
    const bool shares_worker = !group.empty() && group == group_;
    if (running_ != nullptr) std::exchange(running_, nullptr)->pause(shares_worker);
    if (!shares_worker) end_idle_worker();
    group_ = group;
    if (known == started_.end()) {
      started_.push_front({words, start(words)});
    } else {
      started_.splice(started_.begin(), started_, known);
      known->kernel->resume();
    }
    constexpr size_t most_remembered = 256;
    if (started_.size() > most_remembered) started_.pop_back();
    running_ = started_.front().kernel.get();
    return *running_;
  }

  Program& program_;
  std::map<Source, Listing> listings_;
  std::list<Started> started_;  // the last to be used comes first
  ServedKernel* running_ = nullptr;
  std::string group_;  // of the last kernel
};

// A client that is killed must not leave a kernel to hang on until its timeout.
void stop_when_nobody_reads() {
  pollfd replies{STDOUT_FILENO, 0, 0};
  TEMP_FAILURE_RETRY(poll(&replies, 1, -1));
  kill(getpid(), SIGTERM);
}

// The wait for a request must end too, and not only that for a worker.
void end_on_interrupts() {
  handle_interrupts();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    action.sa_flags &= ~SA_RESTART;
    sigaction(signal, &action, nullptr);
  }
}

int serve(Program& program) {
  end_on_interrupts();
  std::thread(stop_when_nobody_reads).detach();
  {
    RequestServer server(program);
    for (std::string line; !interrupted() && std::getline(std::cin, line);) {
      const Json reply = server.answer(line);
      if (interrupted()) break;
      fmt::print("{}\n", reply.dump(-1, ' ', false, Json::error_handler_t::replace));
    }
  }
  end_idle_worker();
  return interrupted() ? exit_interrupted : exit_ok;
}

}  // namespace

void define_serve(CLI::App& command, Program& program) {
  command.callback([&program] { program.exit_status = serve(program); });
}

}  // namespace assay
