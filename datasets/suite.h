#pragma once

#include <assay/dataset.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "framework/op/catalogue.h"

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

// What a suite's generated cases are for.
enum class Purpose : uint8_t { checking, timing };

struct NamedSuite {
  std::string name;
  std::string summary;
  std::function<void(Suite&)> build;  // its listed cases
  std::optional<Purpose> generates = {};
};

// smoke, precommit and nightly, then the benchmark suites. Each reads the catalogue when it is
// built, so ops that are added later count, and throws InputError if one names an unknown family.
std::vector<NamedSuite> built_in_suites(const Catalogue& catalogue);
std::vector<NamedSuite> built_in_suites(Catalogue&&) = delete;

}  // namespace assay
