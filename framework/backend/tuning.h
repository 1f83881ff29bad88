// The winners of `assay tune`, by device, kernel and class of shapes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/case/case.h"
#include "framework/support/cache.h"

namespace assay {

// A value for each of a kernel's tunables. Empty stands for the defaults.
using Tuning = std::vector<int64_t>;
using NamedTuning = std::map<std::string, int64_t>;

// Cases are of one class if they have the same dtypes and integer parameters, and each dimension
// lies between the same powers of two: "f32:64+x512+ f32:512+x1 transpose_a=0".
std::string shape_class(const Case& test_case);

Tuning default_tuning(const KernelInfo& kernel);
NamedTuning named_tuning(const KernelInfo& kernel, const Tuning& tuning);
// The defaults for the tunables that are not named. Nothing if the kernel lacks a name or a value.
std::optional<Tuning> offered_tuning(const KernelInfo& kernel, const NamedTuning& named);
// Empty if none is named, or the kernel does not offer them.
Tuning tuning_or_defaults(const KernelInfo& kernel, const NamedTuning& named);
// "rows=4 tile=32"
std::string tuning_text(const NamedTuning& tuning);
// From that, with commas or blanks, or from "defaults". Throws InputError.
NamedTuning parse_tuning(std::string text);

class TuningCache {
 public:
  // Empty if the kernel has not been tuned for such a case, or no longer offers those values.
  Tuning find(const Backend& backend, const KernelInfo& kernel, const Case& test_case) const;
  void store(const Backend& backend, const KernelInfo& kernel, const Case& test_case,
             const Tuning& tuning);
  const Cache& file() const { return cache_; }

 private:
  Cache cache_{"tuning.tsv"};
};

}  // namespace assay
