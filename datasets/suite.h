#pragma once

#include <assay/dataset.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

// Case lines, as a suite's function collects them.
class Suite {
 public:
  void add(std::string line) { lines_.push_back(std::move(line)); }
  void add(std::string_view pattern, const Dataset& dataset);
  const std::vector<std::string>& lines() const { return lines_; }

 private:
  std::vector<std::string> lines_;
};

// A family's share of the validation suites. Each suite includes those before it.
struct Family {
  void (*smoke)(Suite&);
  void (*precommit)(Suite&);
  void (*nightly)(Suite&);
};

struct NamedSuite {
  std::string name;
  std::string summary;
  std::function<void(Suite&)> build;
};

// smoke, precommit and nightly, then the benchmark suites.
std::vector<NamedSuite> built_in_suites();

}  // namespace assay
