// Cases for fixtures of your own: one of assay's suites, a dataset of your own axes, or a file.
#pragma once

#include <assay/axes.h>
#include <assay/dataset.h>
#include <assay/error.h>
#include <assay/main.h>

#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace assay {
struct Case;
}

namespace [[gnu::visibility("default")]] assay {

struct TestCase {
  std::string line;  // canonical
  std::string op;
  std::string dtype;
  std::string name;  // OP_DTYPE_DIGEST, an identifier that is the same in every run

  // assay's own.
  std::shared_ptr<const Case> parsed;
  bool from_suite = false;
};

std::ostream& operator<<(std::ostream& stream, const TestCase& test_case);

// A front end specializes this to take a CaseSet where it expects a `T`.
template <typename T>
struct CaseSetAs;

// A choice of cases. Nothing is read until they are listed.
class CaseSet {
 public:
  // These narrow it as --op, --dtype and --filter do. Ops and dtypes add up over several calls.
  [[nodiscard]] CaseSet op(const std::string& glob) const;
  [[nodiscard]] CaseSet dtype(const std::string& name) const;
  [[nodiscard]] CaseSet filter(const std::string& expression) const;

  // A line without `fill=` gives a case for each of its op's patterns, or for the first. A case
  // that comes twice is listed once. Both throw InputError for bad input, and if there is no case.
  std::vector<TestCase> for_checking() const;
  std::vector<TestCase> for_timing() const;

  template <typename T, auto convert = &CaseSetAs<T>::convert>
  operator T() const {
    return convert(*this);
  }

  struct Choice;
  explicit CaseSet(Choice choice);

 private:
  std::shared_ptr<const Choice> choice_;
};

// One of those that `assay list suites` shows.
CaseSet suite(const std::string& name);
// The pattern once for each row, with every "{axis}" replaced.
CaseSet cases(std::string_view pattern, const Dataset& dataset);
CaseSet cases(std::vector<std::string> lines);
// A .cases file, an ONNX model, an ONNX test folder, or a folder of these.
CaseSet cases_in(const std::string& path);

// These add to the ops that fixtures know, and must come before their cases are listed. Only ops
// from a file can be named in a reproducer. Both throw InputError.
void add_ops(const Extension& extension);
void load_ops(const std::string& path);

// For cases that are listed before main or in GoogleTest's start-up, where nothing can catch an
// InputError: prints it and exits with status 2, as the program does.
[[noreturn]] void exit_on(const InputError& error);

}  // namespace assay
