// The least time that a case can take under a device's ceilings.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "framework/case/case.h"

namespace assay {

inline constexpr const char* memory_ceiling = "memory";
inline constexpr const char* memory_writes_ceiling = "memory writes";
inline constexpr const char* f32_ceiling = "f32";

// A cache is taken to hold nothing of a working set of this many times its size.
inline constexpr uint64_t times_past_cache = 4;

struct CacheLevel {
  std::string name;
  uint64_t bytes = 0;  // with those of the levels before it
};

// Says which ceiling is needed and cannot be had, and why.
struct NoCeiling : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Asking may start a measurement, so a limit asks only for what it needs. Both throw NoCeiling.
class Ceilings {
 public:
  virtual ~Ceilings() = default;

  // The nearest first.
  virtual std::vector<CacheLevel> caches() = 0;
  // Bytes or operations a second. 0 for a kind of arithmetic that the device does not have.
  virtual double rate(const std::string& name) = 0;
};

// The units that a kernel is taken to use. Each includes those before it.
enum class Units : uint8_t { vector, matrix, reduced_precision };

// The work that no kernel can avoid.
struct Demand {
  DType dtype = DType::f32;
  // What a kernel may turn the operands into, if it is faster than `dtype` allows.
  DType reduced_dtype = dtype;
  Units units = Units::vector;
  double flops = 0;
  double bytes = 0;
  double written_bytes = 0;  // a part of `bytes`
  bool cold = false;
};

Demand demand_of(const Case& test_case, bool cold);

struct Limit {
  double ns = 0;
  std::string ceiling = {};
  bool is_arithmetic = false;
};

// Throws NoCeiling.
Limit limit_of(const Demand& demand, Ceilings& ceilings);

}  // namespace assay
