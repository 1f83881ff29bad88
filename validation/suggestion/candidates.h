// The contracts worth trying on a kernel that fails, the least first.
#pragma once

#include <string>
#include <vector>

#include "framework/case/case.h"
#include "framework/contract/contract.h"

namespace assay {

// A word with a number, which is to be as small as it can.
struct Dial {
  std::string key;
  std::vector<double> values;  // rising
  size_t top;                  // the index of the largest that this candidate goes to
};

struct Candidate {
  Contract words = {};
  std::vector<Dial> dials = {};
  // It allows so much that it would hide faults which only unusual values show.
  bool needs_ordinary_failure = false;
};

// With `names_dtype`, `ulp` and `abs` are for the case's dtype alone.
std::vector<Candidate> candidates_for(const Case& failing, bool names_dtype);

// Whether it lets so much pass that it should never be suggested.
bool hides_faults(const Contract& contract, DType dtype);

// "ulp=65536 or abs=0.003". A larger error is taken for a fault.
std::string largest_errors_text(DType dtype);

bool is_elementwise(const Op& op);

}  // namespace assay
