// What `assay accuracy` measured of one kernel, in one dtype and with one setting of parameters.
#pragma once

#include <assay/result.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace assay {

// A number that may be 0, negative, infinite or NaN, unlike the others of a results file.
struct Real {
  double value = 0;
};

struct WorstError {
  Real error;  // infinite if a NaN or an infinity is on one side only
  Real x;
  Real got;
  Real expected;
  std::optional<Real> b = {};  // the second input of a binary op, whose first is x
};

struct WorstErrors {
  WorstError ulp;  // of a quantized output: in steps
  WorstError abs;
};

struct SpecialValue {
  Real x;
  Real got;
  Real expected;
  std::string verdict;  // "right", "inexact", "wrong", "flushed" or "overflow"
  std::optional<Real> b = {};
};

// Each point has the worst errors of a stretch of inputs.
struct ErrorCurve {
  std::vector<Real> x;
  std::vector<Real> ulp;
  std::vector<Real> abs;
};

// docs/results.md describes the fields.
struct Accuracy {
  std::string function;  // "gelu f32 approximate=tanh"
  bool in_steps = false;
  uint64_t inputs = 0;  // 0 if the kernel failed
  bool exhaustive = false;
  std::optional<WorstErrors> worst;
  std::string domain;  // "domain=-87.3,88.7", where the kernel is right on less than it declares
  std::optional<WorstErrors> worst_in_domain;
  // Counts of inputs.
  uint64_t beyond_bound = 0;
  uint64_t beyond_contract = 0;
  uint64_t flushed = 0;
  uint64_t overflowed = 0;
  std::vector<std::string> faults;
  std::vector<SpecialValue> specials;
  std::optional<ErrorCurve> curve;
  uint64_t timed_elements = 0;  // of the run that the result's time or count is of
};

// Such a result has the status `pass`, which then says only that the kernel could be measured.
inline bool is_measured_accuracy(const Result& result) {
  return result.accuracy && result.status == Status::pass;
}

}  // namespace assay
