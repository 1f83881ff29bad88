// The cases of users' fixtures, chosen as the command line chooses them.
#include "datasets/case_set.h"

#include <cstdlib>
#include <ostream>
#include <set>

#include "framework/support/text.h"

namespace assay {

struct CaseSet::Choice : CaseSelection {};

std::vector<TestCase> list_test_cases(const CaseSelection& selection, const Registry& registry,
                                      Fills fills) {
  if (selection.suites.empty() && !selection.names_cases()) refuse("the dataset has no rows");
  CaseList list = select_cases(selection, registry, fills);
  if (list.cases.empty()) refuse("no case line can express what the inputs hold");

  std::vector<TestCase> listed;
  std::set<uint64_t> hashes;
  for (Case& test_case : list.cases) {
    const std::string line = canonical_line(test_case);
    const uint64_t hash = case_hash(line, test_case.seed);
    if (!hashes.insert(hash).second) continue;
    const auto parsed = std::make_shared<const Case>(std::move(test_case));
    listed.push_back({.line = line,
                      .op = parsed->op->name,
                      .dtype = std::string(name_of(case_dtype(*parsed))),
                      .name = test_name(parsed->op->name, *parsed, hash),
                      .parsed = parsed,
                      .from_suite = !selection.names_cases()});
  }
  return listed;
}

CaseSet::CaseSet(Choice choice) : choice_(std::make_shared<const Choice>(std::move(choice))) {}

CaseSet CaseSet::op(const std::string& glob) const {
  Choice narrowed = *choice_;
  narrowed.ops.push_back(glob);
  return CaseSet(std::move(narrowed));
}

CaseSet CaseSet::dtype(const std::string& name) const {
  Choice narrowed = *choice_;
  narrowed.dtypes.push_back(name);
  return CaseSet(std::move(narrowed));
}

CaseSet CaseSet::filter(const std::string& expression) const {
  if (!choice_->filter.empty()) refuse("a set of cases takes one filter");
  Choice narrowed = *choice_;
  narrowed.filter = expression;
  return CaseSet(std::move(narrowed));
}

std::vector<TestCase> CaseSet::for_checking() const {
  return list_test_cases(*choice_, fixture_registry(), Fills::every);
}
std::vector<TestCase> CaseSet::for_timing() const {
  return list_test_cases(*choice_, fixture_registry(), Fills::first);
}

CaseSet suite(const std::string& name) { return CaseSet(CaseSet::Choice{{.suites = {name}}}); }

CaseSet cases(std::string_view pattern, const Dataset& dataset) {
  return cases(lines(pattern, dataset));
}

CaseSet cases(std::vector<std::string> lines) {
  return CaseSet(CaseSet::Choice{{.lines = std::move(lines)}});
}

CaseSet cases_in(const std::string& path) { return CaseSet(CaseSet::Choice{{.inputs = {path}}}); }

std::ostream& operator<<(std::ostream& stream, const TestCase& test_case) {
  return stream << test_case.line;
}

void exit_on(const InputError& error) {
  fmt::print(stderr, "assay: {}\n", error.what());
  std::exit(2);
}

}  // namespace assay
