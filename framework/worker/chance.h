#pragma once

#include <cstdint>
#include <random>

namespace assay::worker {

// The choices of a timing that a kernel must not be able to foresee.
class Chance {
 public:
  explicit Chance(uint64_t seed) : engine_(seed) {}

  uint64_t bits() { return engine_(); }
  uint64_t below(uint64_t limit) { return bits() % limit; }
  bool one_in(uint64_t chances) { return below(chances) == 0; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace assay::worker
