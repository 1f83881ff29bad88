// The ways to multiply float activations by packed weights.
#pragma once

#include <memory>

#include "neon/lowbit/dot_loops.h"
#include "neon/lowbit/packed_weights.h"

namespace assay::neon {

// Some of the staged rows of activations, which all meet one matrix of weights.
struct RowBlock {
  int64_t matrix;
  int64_t first;
  int64_t count;
};

// Different rows may be staged, and later different panels applied, from several threads.
class Method {
 public:
  virtual ~Method() = default;

  // Keeps one row of a block, in the form that accumulate() reads.
  virtual void stage(const RowBlock& block, int64_t index, const Encoding& from,
                     const std::byte* row) = 0;
  // Adds to a row of sums for each row of the block, 16 for each panel.
  virtual void accumulate(const RowBlock& block, Panels panels, Target sums) const = 0;
  virtual size_t bytes() const = 0;
};

// Each has room to stage `rows` rows.
// These two widen the weights to f32, a stretch at a time, and multiply in f32.
std::unique_ptr<Method> decoding_method(PackedWeights weights, int64_t depth, int64_t rows);
std::unique_ptr<Method> decoding_method(const Tensor& float_weights, int64_t rows);
// This quantizes the activations to int8, over each activation_span of the depth.
std::unique_ptr<Method> int8_method(PackedWeights weights, int64_t depth, int64_t rows,
                                    const DotLoops& loops);

}  // namespace assay::neon
