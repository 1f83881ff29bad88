#pragma once

#include <assay/main.h>

#include <string>
#include <vector>

#include "datasets/suite.h"
#include "framework/op/catalogue.h"

namespace assay {

// The ops and suites that a program knows: assay's, and those that its user adds.
class Registry {
 public:
  Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  // Both throw InputError.
  void add(const Extension& extension);
  void load(const std::string& path);

  const Catalogue& catalogue() const { return catalogue_; }
  const std::vector<NamedSuite>& suites() const { return suites_; }
  // Throws InputError, with the nearest valid name.
  const NamedSuite& suite(const std::string& name) const;
  // The libraries that were loaded, as the user named them.
  const std::vector<std::string>& op_files() const { return op_files_; }

 private:
  Catalogue catalogue_;
  std::vector<NamedSuite> suites_;
  std::vector<std::string> added_lines_;
  std::vector<std::string> op_files_;
  std::vector<void*> libraries_;
};

// That of a user's fixtures.
Registry& fixture_registry();

}  // namespace assay
