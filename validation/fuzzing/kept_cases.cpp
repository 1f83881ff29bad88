#include "validation/fuzzing/kept_cases.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "datasets/cases_file.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "validation/editable_case.h"

namespace assay {
namespace {

std::optional<Case> parsed_if_valid(const std::string& line, const Catalogue& catalogue) {
  try {
    return parse_case(line, {catalogue});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

// Thousands of per-channel scales are past the limit of a line, unless they are spelt as a spread.
std::string readable_line(const Case& test_case, const Catalogue& catalogue) {
  std::string line = complete_line(test_case);
  if (parsed_if_valid(line, catalogue)) return line;
  return fmt::format("{} fill={} seed={}", EditableCase(test_case).line(),
                     name_of(test_case.fill.value()), test_case.seed.value());
}

}  // namespace

KeptCases::KeptCases(std::string path, const Catalogue& catalogue)
    : path_(std::move(path)), catalogue_(catalogue) {
  if (path_.empty()) return;
  if (!is_special(path_)) {
    if (lower_case(std::filesystem::path(path_).extension().string()) != ".cases") {
      refuse("--keep {}: the name must end in .cases", path_);
    }
    if (file_exists(path_)) read_earlier_lines();
  }
  file_.reset(open(path_.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
  if (file_.get() < 0) refuse("cannot write {}: {}", path_, std::strerror(errno));
}

void KeptCases::read_earlier_lines() {
  CaseList earlier;
  with_context("--keep adds only to a list of cases", [&] {
    read_cases_file(path_, {.catalogue = catalogue_, .max_memory = UINT64_MAX}, earlier);
  });
  for (const Case& test_case : earlier.cases) lines_.insert(complete_line(test_case));
  const std::string text = read_file(path_);
  if (!text.empty() && !text.ends_with('\n')) line_break_ = "\n";
}

void KeptCases::add_failure(const Case& test_case, const Result& result) {
  if (path_.empty()) return;
  Case smallest = parsed_if_valid(result.shrunk, catalogue_).value_or(test_case);
  smallest.seed = test_case.seed;
  const std::lock_guard lock(mutex_);
  if (!failures_.insert(canonical_line(smallest)).second) return;
  const std::string kernel = excerpt(result.backend) + "/" + excerpt(result.kernel);
  if (append(smallest, "failed on " + kernel)) ++failure_count_;
}

void KeptCases::add_new_path(const Case& test_case) {
  if (path_.empty()) return;
  const std::lock_guard lock(mutex_);
  if (append(test_case, "reached new code")) ++new_path_count_;
}

bool KeptCases::append(const Case& test_case, const std::string& comment) {
  if (!lines_.insert(complete_line(test_case)).second) return false;
  const std::string text =
      fmt::format("{}{}  # {}\n", line_break_, readable_line(test_case, catalogue_), comment);
  const ssize_t written = TEMP_FAILURE_RETRY(write(file_.get(), text.data(), text.size()));
  if (written == std::ssize(text)) {
    line_break_.clear();
    return true;
  }
  write_error_ = written < 0 ? errno : ENOSPC;
  // Half a line would make the whole file unreadable.
  if (written > 0 && ftruncate(file_.get(), lseek(file_.get(), 0, SEEK_CUR) - written) != 0) {
    line_break_ = "\n";
  }
  return false;
}

std::string KeptCases::summary() const {
  if (path_.empty()) return "";
  return fmt::format("Added to {}: {} failing, and {} that reached new code", path_, failure_count_,
                     new_path_count_);
}

void KeptCases::require_whole() const {
  if (write_error_ != 0) refuse("cannot write {}: {}", path_, std::strerror(write_error_));
}

}  // namespace assay
