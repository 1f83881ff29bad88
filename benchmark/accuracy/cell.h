// A sweep keeps no single results, but the worst of each stretch of inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "benchmark/accuracy/input_order.h"

namespace assay {

// An error, and where it occurs. It is infinite if a NaN or an infinity is on one side only.
struct Witness {
  double error = -1;  // negative: there is none yet
  double x = 0;
  double got = 0;
  double expected = 0;
  std::optional<double> b = {};  // the second input of a binary op
};

// One size of error in both measures.
struct ErrorSize {
  double ulp = 0;
  double abs = 0;
};

inline ErrorSize larger(const ErrorSize& one, const ErrorSize& other) {
  return {std::max(one.ulp, other.ulp), std::max(one.abs, other.abs)};
}

struct Cell {
  RankRange ranks;  // for a binary op, the numbers of its pairs
  // These leave out what flushing and accepted overflow explain.
  Witness worst_ulp = {};
  Witness worst_abs = {};
  // What `ulp`, or else `abs`, must be for the inputs that the derived bound does not cover.
  ErrorSize need = {};
  // The worst errors before a tail's were added. A tail gets few inputs, which would look like
  // holes.
  ErrorSize of_bulk = {};
  double error_ratio = 0;  // under the declared contract

  // Counts of inputs.
  int64_t inputs = 0;
  int64_t beyond_bound = 0;
  int64_t beyond_contract = 0;
  int64_t flushed = 0;
  int64_t overflowed = 0;

  // Some true value is no NaN, and neither overflows nor underflows.
  bool has_ordinary_truth = false;
  // Some true value is also far from 0, 1, -1 and x, so that no kernel gives it by chance.
  bool has_telling_truth = false;
  bool is_in_hole = false;

  ErrorSize errors() const {
    return {std::max(worst_ulp.error, 0.0), std::max(worst_abs.error, 0.0)};
  }
  bool is_single() const { return ranks.size() == 1; }
};

// In order, and without gaps.
using Cells = std::vector<Cell>;

// An error of this share of the value is no approximation any more.
inline constexpr double gross_level = 0.25;

// Puts errors on one scale, on which 1 means that nothing is right.
struct ErrorScale {
  double ulp_size = 0;  // relative to the value, or for a step to the whole range
  // Whether an error in a value under 1 counts as it is, and not relative to that value.
  bool forgives_small_values = true;

  double level(const ErrorSize& error) const {
    const double relative = error.ulp * ulp_size;
    return forgives_small_values && error.abs < relative ? error.abs : relative;
  }
};

}  // namespace assay
