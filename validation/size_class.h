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
  huge,      // keeping its outputs as evidence, and running beside other cases
  enormous,  // a run and its repetition, in its turn
};

SizeClass size_class(const Case& test_case);

// The most bytes that checking the case takes at one time, in assay and its worker together,
// whether it passes or fails, beyond what they hold when idle. A kernel's own workspace is taken to
// be no larger than its tensors, and to be small beside those of an enormous case.
double memory_needed(const Case& test_case);

}  // namespace assay
