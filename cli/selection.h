// The command line's SELECTION: which cases run, and where.
#pragma once

#include <string>
#include <vector>

#include "cli/command.h"
#include "datasets/inputs.h"
#include "framework/backend/backend.h"

namespace assay {

struct Selection {
  std::vector<std::string> inputs;
  std::vector<std::string> suites;
  std::vector<std::string> lines;
  std::vector<std::string> ops;
  std::vector<std::string> dtypes;
  std::vector<std::string> kernels;
  std::string filter;
  std::string shard;
  std::string max_memory;
  std::vector<std::string> dims;
  std::string retype;
  BackendOptions backends;
  bool require_supported = false;
  uint64_t seed = 1;

  // They point into this selection.
  std::vector<Option> options();
  // Whether the user gave cases, rather than a suite.
  bool names_cases() const { return !inputs.empty() || !lines.empty(); }
  uint64_t memory_limit() const;
  ReadOptions read_options(const Program& program) const;
};

struct Shard {
  int index = 0;  // from 1; 0 for a run that is not sharded
  int count = 0;
};
Shard parse_shard(const std::string& text);

// What a line without `fill=` stands for.
enum class Fills : uint8_t { every, first, unset };

// The cases after every filter and the shard. `default_suite` is taken if none are named. Their
// outputs are not yet fitted. Throws InputError if nothing is selected, before sharding.
CaseList select_cases(const Selection& selection, const Program& program, Fills fills,
                      const std::string& default_suite);

// The plugins' backends: never `reference`. Throws InputError for a --kernel that matches nothing.
Backends select_backends(const Selection& selection, const Program& program);
bool selects_reference(const Selection& selection);

// False for a suite's case of an op that the backend has no selected kernel for at all, unless
// the user asked for that op or for --require-supported. Such a pair gets no result.
bool concerns(const Selection& selection, const Backend& backend, const Op& op);

// The `unsupported` result of something in an input that no case line can express.
Result unmapped_result(const Unmapped& unmapped);

}  // namespace assay
