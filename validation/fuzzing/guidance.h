#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_set>
#include <vector>

#include "framework/backend/backend.h"
#include "framework/protocol/messages.h"

namespace assay {

// What the traces of a run showed of each backend.
class Guidance {
 public:
  void add(const Backend& backend, std::span<const protocol::Trace> traces);

  // For each backend that was given a case: how it guided the fuzzer, or how it could.
  std::vector<std::string> sentences(std::span<const Backend> backends) const;

 private:
  struct Reached {
    std::unordered_set<uint64_t> blocks;
    bool has_comparisons = false;
    bool has_traces = false;
  };

  std::map<const Backend*, Reached> reached_;
};

}  // namespace assay
