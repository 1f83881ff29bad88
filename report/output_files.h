// The files that a run is to write, and what becomes of those that are there already.
#pragma once

#include <string>
#include <vector>

namespace assay {

// Paths, each empty if it is not wanted.
struct RunFiles {
  std::string json;
  std::string junit;
  std::string googletest_output;
  std::string benchmark_output;
  // These two are read.
  std::string known;
  std::string rerun_failed;
  // This one is read, and added to.
  std::string kept_cases;
};

// Throws InputError if an output is another file of the run, or looks like something else than an
// earlier output.
void require_distinct(const RunFiles& files);

// Moves an earlier run's file out of the way, so that it cannot be taken for this run's. It stays
// beside the path until a run is whole.
class OlderFile {
 public:
  // Throws InputError if the path cannot be written.
  explicit OlderFile(const std::string& path);

  void discard() const;
  // Where it is, or "" if there is none.
  std::string whereabouts() const;

 private:
  std::string aside_;
};

}  // namespace assay
