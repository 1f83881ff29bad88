// Sparse inputs on which one lost term shows in a sum of any length, under any contract. Only a
// few terms of each sum are there at a time, and every position takes its turn.
#pragma once

#include <assay/fill.h>
#include <assay/tensor.h>

#include <cstdint>
#include <functional>
#include <span>

namespace [[gnu::visibility("default")]] assay {

// One set of such inputs.
struct Turn {
  int64_t number = 0;
  // A power of two that suits the dtype and the contract.
  double size = 1;
  // Whether the term at this position of this row is there.
  std::function<bool(int64_t row, int64_t position)> has;
  uint64_t seed = 0;

  // 0, or at random one or two times `size`. Being of one sign, lost terms cannot cancel.
  double term(int64_t row, int64_t position) const {
    if (!has(row, position)) return 0;
    return Random(Random(seed + row).bits() + position).one_in(2) ? size : 2 * size;
  }
};

// The longest sums of a case.
struct Sums {
  int64_t terms = 0;
  // How many sums, or sets of sums, have terms of their own, and so can differ in one turn.
  int64_t rows = 1;
  // The relative error of an output beyond that of its sum, in u. 0 says that the oracle is exact
  // on small integers.
  double roundings = 0;
  // What a term of 1 adds to an output, or 0 if the op divides the terms' size out.
  double gain = 1;
  // Gets inputs of random signs, and makes them those of the turn. Constants must be the same in
  // every turn.
  std::function<void(std::span<Tensor> inputs, const Turn&)> fill = {};
};

}  // namespace assay
