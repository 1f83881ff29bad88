#pragma once

#include <mutex>
#include <set>
#include <string>

#include "framework/backend/child_process.h"
#include "framework/case/case_line.h"
#include "framework/results/results.h"

namespace assay {

// A .cases file that only grows, by a whole line at a time and at once. Threads may share it.
class KeptCases {
 public:
  // With no path it keeps nothing. Throws InputError if the file cannot be written, or is there and
  // is no list of cases.
  KeptCases(std::string path, const Catalogue& catalogue);

  // Neither adds a case that the file has.
  void add_failure(const Case& test_case, const Result& result);
  void add_new_path(const Case& test_case);

  // What was added, or "" with no path.
  std::string summary() const;
  // Throws InputError if a line could not be written.
  void require_whole() const;

 private:
  void read_earlier_lines();
  bool append(const Case& test_case, const std::string& comment);

  std::string path_;
  const Catalogue& catalogue_;
  Descriptor file_;
  std::mutex mutex_;
  std::set<std::string> lines_;
  std::set<std::string> failures_;  // canonical: one seed for each is enough
  std::string line_break_;          // for a file whose last line has none
  size_t failure_count_ = 0;
  size_t new_path_count_ = 0;
  int write_error_ = 0;
};

}  // namespace assay
