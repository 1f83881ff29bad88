// All that is kept of the measurement of one subject, whether its op is unary or binary.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "benchmark/accuracy/cell.h"
#include "benchmark/accuracy/subject.h"
#include "framework/results/accuracy.h"

namespace assay {

// Of one input.
struct InputRanks {
  RankRange declared;
  RankRange right;  // those of them on which the kernel is right, holes aside
};

struct Profile {
  Subject subject;
  ErrorScale scale;
  // Both are empty if the kernel is wrong on the op's usual values.
  std::vector<InputRanks> inputs = {};
  Cells right_cells = {};

  Accuracy accuracy = {};
  double error_ratio = 0;
};

// Fills in what follows from all the cells, and from the profile's other fields.
void summarize(std::span<const Cell> cells, Profile& profile);

// Of these cells, but for infinite and NaN inputs. Of equal errors the one nearest to 0 is given.
std::optional<WorstErrors> worst_errors(std::span<const Cell> cells);

// With limits as short as an f32 can be spelt.
ValueRange domain_of(const InputOrder& order, RankRange ranks);

}  // namespace assay
