#pragma once

#include <string>

#include "framework/support/stopwatch.h"

namespace assay {

// On a terminal, one line that is rewritten, with an estimate. In a log, a plain line now and then.
class Progress {
 public:
  Progress();

  bool is_due() const { return seconds() >= next_update_; }
  // `share` is how much of the work is done, from 0 to 1.
  void update(double share, const std::string& counts);
  // Makes room for other output.
  void clear();
  double seconds() const { return stopwatch_.seconds(); }

 private:
  Stopwatch stopwatch_;
  bool terminal_;
  bool showing_ = false;
  double next_update_;
};

}  // namespace assay
