// The failures that a team has accepted for now. docs/ci.md describes the file.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

class KnownFailures {
 public:
  KnownFailures() = default;
  // Throws InputError, with the file and line.
  explicit KnownFailures(const std::string& path);

  // Sets `known` on a failure that an entry accepts. Safe to call from several threads.
  void mark(Result& result) const;
  // A sentence for each entry whose cases ran and all passed, and for each that matches no case.
  std::vector<std::string> stale_entries(const std::vector<Result>& results) const;

 private:
  struct Entry {
    std::string source;
    std::vector<std::string> globs;
    std::string reason;
  };

  std::vector<Entry> entries_;
};

}  // namespace assay
