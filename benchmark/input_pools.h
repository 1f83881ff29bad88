#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "framework/backend/worker_client.h"
#include "validation/contract.h"

namespace assay {

// The values that keep a timing's inputs new. Most inputs are their own pool, and are rotated. One
// with a domain of its own, such as boxes, takes turns among whole draws. Constants never change.
class InputPools {
 public:
  // `own` are the case's inputs under that contract and seed, and must outlive this.
  InputPools(const Case& fitted, const Contract& contract, uint64_t seed,
             std::span<const Tensor> own);

  PoolData data() const;
  // The input that starts at an offset in its pool.
  Tensor input_at(size_t input, uint64_t offset) const;

 private:
  struct Pool {
    const Tensor* own;
    size_t step;
    std::vector<std::byte> draws = {};  // the own values first; empty if those are all

    std::span<const std::byte> bytes() const { return draws.empty() ? own->bytes() : draws; }
  };

  uint64_t identity_;
  std::vector<Pool> pools_;
};

}  // namespace assay
