#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace assay::worker {

// A thread's floating-point control state, without the sticky flags that any arithmetic sets.
class FloatModes {
 public:
  static FloatModes current();
  void install() const;

  // Each such as "flush-to-zero (MXCSR.FTZ) from 0 to 1".
  std::vector<std::string> changes_to(const FloatModes& later) const;
  bool operator==(const FloatModes&) const = default;

 private:
  std::array<uint64_t, 2> registers_ = {};
};

}  // namespace assay::worker
