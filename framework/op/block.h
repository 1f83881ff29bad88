#pragma once

#include <assay/op.h>

#include <utility>

namespace assay {

// Makes `block` lie where `position` does, with room for its elements in the memory that it has.
inline void place(Block& block, Block position) {
  position.elements = std::move(block.elements);
  position.elements.resize(position.rows * position.length);
  block = std::move(position);
}

// The flat index of one of a block's elements.
inline int64_t flat_index(const Block& block, int64_t element) {
  return block.first + element / block.length * block.stride + element % block.length;
}

// Gives each element the value of `element(row, column)`.
template <typename Element>
void set_elements(Block& block, const Element& element) {
  Bounded* next = block.elements.data();
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t column = 0; column < block.length; ++column) *next++ = element(row, column);
  }
}

}  // namespace assay
