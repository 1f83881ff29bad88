// Which keys a query sees by its position.
#pragma once

#include <algorithm>

#include "neon/kernel.h"

namespace assay::neon {

// Consecutive keys of one head.
struct Keys {
  int64_t first;
  int64_t end;

  int64_t count() const { return end - first; }
  Keys within(Keys limits) const {
    return {std::clamp(first, limits.first, limits.end), std::clamp(end, limits.first, limits.end)};
  }
  bool operator==(const Keys&) const = default;
};

class Sight {
 public:
  explicit Sight(const Call& call) : causal_(call.flag("causal")), keys_(call.input(1).dim(2)) {
    if (call.op() == "attention") return;
    offset_ = call.integer("offset");
    window_ = call.integer("window");
  }

  // Neither end moves back from one token to the next.
  Keys of(int64_t token) const {
    const Keys all{0, keys_};
    Keys seen = all;
    if (window_ != 0) seen.first = offset_ + token + 1 - window_;
    if (causal_) seen.end = offset_ + token + 1;
    return seen.within(all);
  }

 private:
  bool causal_;
  int64_t keys_;
  int64_t offset_ = 0;
  int64_t window_ = 0;
};

}  // namespace assay::neon
