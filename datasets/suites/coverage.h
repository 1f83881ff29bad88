// Ways to cover many lengths, patterns and broadcasts with few cases.
#pragma once

#include <assay/dataset.h>

#include <string>
#include <vector>

namespace assay {

Dataset ops(const std::vector<std::string>& names);
Dataset fills(const std::vector<std::string>& names);

// Gives each row the next row of `turns`, starting over at its end.
Dataset in_turn(const Dataset& dataset, const Dataset& turns);

// Adds the axis "n": lengths under one vector, and lengths of several vectors that leave every
// remainder modulo `step`, a power of two.
Dataset tail_lengths(int step);
// Adds the axis "n": every remainder of a step of up to 64, and lengths of several such steps.
Dataset every_tail();
// Adds the axis "n": lengths just past the usual cache blocks, the last of them past 2^16.
Dataset past_blocks();

// Shapes "a", "b", ... for as many operands, that broadcast to `shape` in every way: each axis is
// 1 in any subset of them but all.
Dataset broadcast_masks(const std::vector<int64_t>& shape, int operands);

// "0,2" for the bits of 5.
std::string axes_of_mask(int64_t mask);

}  // namespace assay
