// Rotary position embeddings: each pair of a head's elements is turned by an angle.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <functional>

namespace assay {

// A token of x[B, H, T, D].
struct Token {
  int64_t batch;
  int64_t number;

  // Its index in a tensor that starts with [B, T], or with [1, T] for all batches.
  int64_t index_in(const Shape& shape) const {
    return (shape[0] == 1 ? 0 : batch) * shape[1] + number;
  }
};

// A cosine and a sine, as a correct kernel may hold them.
struct Rotation {
  Bounded cos;
  Bounded sin;
  // Both have this factor, which a kernel may apply to the sum instead.
  double gain = 1;
};

// Turns the first `pairs` pairs of each head of the first input, and copies the rest.
Oracle rotate_pairs(const Call& call, int64_t pairs,
                    std::function<Rotation(Token, int64_t pair)> rotation_of);

Param pairing_param();
// x is a float tensor of rank 4.
void require_heads(const TensorType& x);
// Integers, for each token of x or of one of its batches.
void require_positions(const TensorType& positions, const TensorType& x);
// Gives positions in [0, end). They rise by one under `trend`, as those of a prompt do.
void fill_positions(Tensor& positions, int64_t end, Fill fill, Random& random);

}  // namespace assay
