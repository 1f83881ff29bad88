// The --threshold option of compare and report.
#pragma once

#include <cmath>
#include <string>

#include "cli/command.h"
#include "framework/support/text.h"
#include "report/comparison.h"

namespace assay {

struct ThresholdOption {
  std::string percent;

  Option option() {
    return {"--threshold", &percent,
            "The smallest change that counts, in percent (default: 5, or 0.5 of instructions)"};
  }

  Thresholds value() const {
    if (percent.empty()) return {};
    const double share =
        parse_real(percent.substr(0, percent.size() - percent.ends_with('%'))) / 100;
    if (!std::isfinite(share) || share < 0) {
      refuse("--threshold must be a percentage from 0 up, not '{}'", percent);
    }
    return {share, share};
  }
};

}  // namespace assay
