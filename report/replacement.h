// Which results of older files give way to those of later ones.
#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "report/merge.h"

namespace assay {

// One of the files of a merge, which lie in the order of their dates.
struct Part {
  explicit Part(ResultsFile& source);

  const RunContext& context() const { return file->run.context; }
  bool is_rerun() const;
  // Results of one key are about the same thing.
  std::string key_of(const Result& result) const;

  ResultsFile* file;
  std::string kind;               // of run
  std::vector<std::string> keys;  // of its results
};

struct Entry {
  const Part* part;
  std::string_view key;
  Result* result;
};

class Replacement {
 public:
  explicit Replacement(std::span<const Part> parts);

  // The results of all parts.
  const std::vector<Entry>& entries() const { return entries_; }
  // Takes one of those.
  bool is_replaced(const Entry& entry) const;

 private:
  bool has_successor(const Entry& entry) const;
  bool is_now_supported(const Entry& refusal) const;
  bool has_run_since(const Entry& idle) const;
  bool all_ran_again(const Entry& crash) const;

  std::vector<Entry> entries_;
  std::unordered_multimap<std::string_view, const Entry*> by_case_;
};

}  // namespace assay
