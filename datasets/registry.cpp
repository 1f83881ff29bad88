#include "datasets/registry.h"

#include <assay/cases.h>
#include <dlfcn.h>

#include <algorithm>
#include <filesystem>

#include "datasets/suites/families.h"
#include "framework/support/text.h"
#include "reference/catalogue.h"

namespace assay {
namespace {

bool takes_added_lines(const NamedSuite& suite) {
  return suite.name == "precommit" || suite.name == "nightly" || suite.name == "operators";
}

}  // namespace

Registry::Registry() : catalogue_(built_in_ops()), suites_(built_in_suites(catalogue_)) {
  for (NamedSuite& named : suites_) {
    if (!takes_added_lines(named)) continue;
    named.build = [this, built_in = std::move(named.build)](Suite& suite) {
      built_in(suite);
      for (const std::string& line : added_lines_) suite.add(line);
    };
  }
}

void Registry::add(const Extension& extension) {
  for (const Op& op : extension.ops) catalogue_.add(op);
  if (!extension.ops.empty()) families_of(catalogue_);  // which refuses an unknown family
  added_lines_.insert(added_lines_.end(), extension.cases.begin(), extension.cases.end());
}

// The library is never closed, as its ops point into it.
void Registry::load(const std::string& path) {
  if (path.empty()) refuse("a library of ops needs a path");
  void* const library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW);
  if (library == nullptr) refuse("cannot load {}: {}", path, dlerror());
  if (std::ranges::count(libraries_, library) > 0) return;

  const auto* const interface = static_cast<OpsInterface*>(dlsym(library, "assay_ops_interface"));
  const auto define_ops = reinterpret_cast<void (*)(Extension&)>(dlsym(library, "assay_ops"));
  if (interface == nullptr || define_ops == nullptr) {
    refuse("{} holds no ops, as it has no ASSAY_OPS; a library of kernels takes --plugin", path);
  }
  if (*interface != OpsInterface()) {
    refuse("{} was built against the headers of another release of assay; build it again", path);
  }
  with_context(path, [&] {
    Extension extension;
    define_ops(extension);
    if (extension.ops.empty() && extension.cases.empty()) refuse("its ASSAY_OPS adds nothing");
    add(extension);
  });
  libraries_.push_back(library);
  op_files_.push_back(path);
}

const NamedSuite& Registry::suite(const std::string& name) const {
  std::vector<std::string> names;
  for (const NamedSuite& suite : suites_) {
    if (suite.name == lower_case(name)) return suite;
    names.push_back(suite.name);
  }
  refuse_unknown("suite", name, names);
}

Registry& fixture_registry() {
  static Registry registry;
  return registry;
}

void add_ops(const Extension& extension) { fixture_registry().add(extension); }
void load_ops(const std::string& path) { fixture_registry().load(path); }

}  // namespace assay
