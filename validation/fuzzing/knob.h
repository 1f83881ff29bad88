// The numbers of a case that the fuzzer sets one at a time.
#pragma once

#include <optional>
#include <vector>

#include "framework/case/case_line.h"

namespace assay {

struct Knob {
  enum class Kind : uint8_t { size, integer_param, real_param, zero_point, scale };

  Kind kind;
  size_t owner;  // a parameter, or a tensor, counting inputs and then outputs
  size_t index;  // an axis, or a place in the parameter's list
  double value;

  bool is_real() const { return kind == Kind::real_param || kind == Kind::scale; }
  Knob at(double other_value) const { return {kind, owner, index, other_value}; }
};

// Those of the inputs' axes.
std::vector<Knob> size_knobs(const Case& test_case);
std::vector<Knob> all_knobs(const Case& test_case);

// The case with that knob at its value, and with whatever else must change for the op to take it,
// such as the weights' depth with the input's. Nothing if no such case is found.
std::optional<Case> with_knob(const Case& test_case, const Knob& knob, const Catalogue& catalogue);

}  // namespace assay
