// Any number of results files as one run, with its history.
#pragma once

#include <string>
#include <vector>

#include "framework/results/results.h"

namespace assay {

struct ResultsFile {
  std::string path;
  Results run;
};

// Files that share no result, such as the shards of a run, as one point of a trend.
struct Snapshot {
  std::string date;
  std::string commit;
  size_t failures = 0;
  // By identity: nanoseconds, or instructions where the time was emulated or not taken.
  std::map<std::string, double> times;
  std::map<std::string, double> instructions;
};

struct Merged {
  Results run;  // the latest result of each identity, in an order that the files do not affect
  std::vector<Snapshot> history;        // oldest first
  std::vector<std::string> bad_shards;  // a sentence for each that is missing or repeated
  std::vector<std::string> notes;
};

Merged merge(std::vector<ResultsFile> files);
Merged read_merged(const std::vector<std::string>& paths);

}  // namespace assay
