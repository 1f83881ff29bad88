#include "report/output_files.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "framework/results/evidence.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "report/junit.h"
#include "report/summary.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

struct NamedFile {
  std::string_view option;
  const std::string& path;
  std::string_view openers = {};  // what the text of such a file starts with, if that is known
};

bool is_same_file(const std::string& one, const std::string& other) {
  std::error_code absent;
  return link_target(one) == link_target(other) || fs::equivalent(one, other, absent);
}

// Past blanks and a byte-order mark; 0 if there is none.
char first_letter(const std::string& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::ifstream file(path);
  for (char letter = 0; file >> letter;) {
    if (byte_order_mark.find(letter) == std::string_view::npos) return letter;
  }
  return 0;
}

void require_no_input(const NamedFile& output) {
  constexpr std::array input_extensions{".cases", ".onnx", ".pb", ".npy", ".so", ".cl"};
  const std::string extension = lower_case(fs::path(output.path).extension().string());
  if (std::ranges::count(input_extensions, extension) > 0) {
    refuse("{} {}: that is the name of an input, and it would be overwritten", output.option,
           output.path);
  }
  const char letter = first_letter(output.path);
  if (letter != 0 && !output.openers.empty() && output.openers.find(letter) == std::string::npos) {
    refuse("{} {}: that file is no earlier output, and it would be overwritten", output.option,
           output.path);
  }
}

bool is_of_whole_run(const std::string& path) {
  if (first_letter(path) == '<') return is_junit_of_whole_run(read_file(path));
  try {
    const Results run = read_results(path);
    return gaps(run).empty() && !nothing_ran(run);
  } catch (const InputError&) {
    return true;  // another tool's format, which is kept for want of knowing better
  }
}

}  // namespace

void require_distinct(const RunFiles& files) {
  std::vector<NamedFile> seen{{"--known", files.known}, {"--rerun-failed", files.rerun_failed}};
  const auto add_distinct = [&](const NamedFile& output) {
    for (const NamedFile& other : seen) {
      if (other.path.empty() || !is_same_file(output.path, other.path)) continue;
      refuse("{} and {} name the same file, {}", other.option, output.option, output.path);
    }
    seen.push_back(output);
  };
  if (!files.kept_cases.empty()) add_distinct({"--keep", files.kept_cases});
  for (const NamedFile& output : {NamedFile{"--json", files.json, "{"},
                                  {"--junit", files.junit, "<"},
                                  {"--gtest_output", files.googletest_output, "<{"},
                                  {"--benchmark_out", files.benchmark_output}}) {
    if (output.path.empty() || is_special(output.path)) continue;
    add_distinct(output);
    require_no_input(output);
  }
}

OlderFile::OlderFile(const std::string& path) {
  require_writable(path);
  if (is_special(path)) return;
  const std::string target = link_target(path);
  aside_ = target + ".assay-old";
  std::error_code error;
  if (!file_exists(target) || fs::is_empty(target, error)) return;
  // Of several runs in a row that end badly, none may push out the last whole one.
  if (file_exists(aside_) && !is_of_whole_run(target)) {
    fs::remove(target, error);
  } else {
    fs::rename(target, aside_, error);
  }
  if (error) refuse("cannot write {}: {}", path, error.message());
}

void OlderFile::discard() const {
  std::error_code harmless;
  fs::remove(aside_, harmless);
}

std::string OlderFile::whereabouts() const { return file_exists(aside_) ? aside_ : ""; }

}  // namespace assay
