#pragma once

#include "framework/case/case.h"

namespace assay {

// What a case is small enough for. Each class also allows all that the later ones do.
enum class SizeClass : uint8_t {
  tiny,      // a sanitizer, which interprets each work-item
  cheap,     // the fuzzer: many small cases find more than a few large ones
  small,     // every kind of run
  medium,    // a check of a tuning under every fill
  large,     // a second run, on new data
  huge,      // a copy of its tensors as evidence, and running beside other cases
  enormous,  // one run, in its turn
};

SizeClass size_class(const Case& test_case);

}  // namespace assay
