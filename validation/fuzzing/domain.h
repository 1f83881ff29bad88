#pragma once

#include <cstdint>
#include <map>
#include <tuple>

#include "validation/fuzzing/knob.h"

namespace assay {

// What the cases that a kernel accepted have in common: sizes and parameters that were always the
// same, and steps that sizes were always a multiple of.
class AcceptedKnobs {
 public:
  void add(const Case& accepted);

  // Brings the case's knobs in line with that. It leaves one alone now and then, since the kernel
  // may take more than it has been offered.
  Case conformed(Case test_case, const Catalogue& catalogue, Random& random) const;

 private:
  struct Values {
    int64_t first;
    int64_t step;  // divides them all
    bool are_equal = true;
  };

  std::map<std::tuple<Knob::Kind, size_t, size_t>, Values> seen_;
};

}  // namespace assay
