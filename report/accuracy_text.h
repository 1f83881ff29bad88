// The results of `assay accuracy` in words. Each format must still escape them.
#pragma once

#include <span>
#include <string>

#include "framework/results/accuracy.h"

namespace assay {

// A short text that gives this f32.
std::string input_text(double x);
// "x = 10", or "a = 2, b = 0.5"
std::string place_text(const WorstError& worst);
// "x = 10: got 33, expected 22026.4658"
std::string outcome_text(const WorstError& worst);
// "inf -> 0 (wrong: expected inf)"
std::string special_text(const SpecialValue& special);
// "0.502", "1234" or "1.2e+07"
std::string error_text(double error);

// Within the domain where the kernel is right, if that is less than all. Null if there are none.
const WorstErrors* worst_where_right(const Accuracy& accuracy);
// "0.502 ulp, 3.8e-08 absolute"
std::string accuracy_summary(const Accuracy& accuracy);
// For one element: "1.2 ns" or "4.5 instructions". "" if the kernel has no such figure.
std::string cost_text(const Result& result);
// Whether the kernel keeps what it declares: "the derived bound holds".
std::string standing_text(const Result& result);
// "domain=-87,88 ulp=200" or "none needed". "" if a fault is likely.
std::string contract_text(const Result& result);

// The results of one kernel, and its contract. Failures are left to the console's sink.
void print_accuracy(std::span<const Result> results);

}  // namespace assay
