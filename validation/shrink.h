#pragma once

#include <functional>
#include <optional>
#include <string>

#include "framework/case/case_line.h"

namespace assay {

struct Shrunk {
  Case smallest;       // not yet fitted
  std::string remark;  // "passes at 4", if the next smaller size is known to pass
};

// Searches for a smaller case on which `fails` still holds, until it finds none or `in_time`
// turns false. Gives nothing if the fault depends on values that the case spells out.
std::optional<Shrunk> shrink(const Case& failing, const Catalogue& catalogue,
                             const std::function<bool(const Case&)>& fails,
                             const std::function<bool()>& in_time);

}  // namespace assay
