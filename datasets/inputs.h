// Cases from the files and folders that users name.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "framework/case/case_line.h"

namespace assay {

// A test or a model's node that no case line can express exactly.
struct Unmapped {
  std::string source;
  std::string op;  // in its own format's name
  std::string reason;
  int64_t count = 1;
  // False for a node that costs nothing when the model runs, such as a reshape.
  bool works = true;
  // Of all `count` nodes, in the units of work_of. Empty if it is not known.
  std::optional<double> work = {};
};

// A size that depends on a model's data, and that --dim has not given.
struct OpenSize {
  std::string name;
  std::string meaning;
};

struct CaseList {
  std::vector<Case> cases;
  std::vector<Unmapped> unmapped;
  std::vector<Case> in_other_shards;
  // Of the models that were read.
  int64_t model_nodes = 0;
  std::set<std::string> dimension_names;
  bool has_gguf_model = false;
  std::vector<OpenSize> open_sizes;
  std::vector<std::string> coverage;  // the coverage_lines of each
};

struct ReadOptions {
  const Catalogue& catalogue;
  uint64_t max_memory = default_max_memory;
  std::map<std::string, int64_t> dims = {};  // --dim
  std::string retype = {};                   // --as
  bool weights = false;                      // --weights
};

// A .cases file, an ONNX or GGUF model, an ONNX test folder, or a folder of these. Throws
// InputError.
void read_input(const std::string& path, const ReadOptions& options, CaseList& into);
// Once all are read: throws InputError for a --dim, --as or --weights that no model took.
void check_model_options(const ReadOptions& options, const CaseList& list);

}  // namespace assay
