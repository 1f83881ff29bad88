// The turns that a case gets under a contract: see <assay/turns.h>.
#pragma once

#include <span>
#include <vector>

#include "framework/case/case.h"
#include "framework/contract/contract.h"
#include "validation/turn_terms.h"

namespace assay {

// How slowly a backend runs kernels, which limits the turns that there is time for.
enum class Pace : uint8_t { native, emulated, sanitized };

class Turns {
 public:
  // `fitted` and `contract` must outlive this. There are none if the op sums no floats, if the line
  // gives values, or if the contract widens no bound.
  Turns(const Case& fitted, const Contract& contract, uint64_t seed, Pace pace);

  int64_t count() const { return count_; }
  int64_t terms() const { return sums_.terms; }
  // Whether the case is one of those that are to give every position a turn.
  bool is_thorough() const { return is_thorough_; }
  // The share of the positions that get one, in some row.
  double coverage() const;

  // In a turn, a row has so many terms from this position on.
  int64_t terms_at_once() const { return terms_.at_once; }
  int64_t first_position(int64_t number, int64_t row) const;

  std::vector<Tensor> inputs(int64_t number) const;

 private:
  void move_into_domains(std::span<Tensor> inputs) const;

  const Case& case_;
  const Contract& contract_;
  uint64_t seed_;
  Sums sums_;
  bool is_thorough_ = false;
  TurnTerms terms_;
  int64_t stretches_ = 1;  // of the terms that are there at once, in a sum
  int64_t count_ = 0;
  std::vector<Tensor> signs_;
};

}  // namespace assay
