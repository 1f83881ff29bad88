// What the ops that carry a state from token to token have in common.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace assay {

// Null if it is left out, as one before a later input is by the shape 0.
const TensorType* given_input(const Signature& signature, size_t input);
const Tensor* given_input(const Call& call, size_t input);

// A state, a weight or a gate has the case's dtype, or is f32.
void require_own_or_f32(const TensorType& type, std::string_view name, DType own);

// Checks the input "state", if it is given, and gives the type of that output.
TensorType resolve_state(const Signature& signature, size_t input, const Shape& shape);

// A run of a tensor's real values.
std::vector<double> reals_at(const Tensor& tensor, int64_t first, int64_t count);

// Calls `use(index, rate)` for each element of a tensor [B, T, H, ...]. A head decays by
// exp(-rate), with a rate near 1 to 1/512 that changes now and then: a slow head
// shows a state that is not carried, and a fast one shows each token under the least bound.
void for_each_decay_rate(const Shape& shape, Random& random,
                         const std::function<void(int64_t index, double rate)>& use);

// The sum of the last `length` values, which are not negative.
class WindowSum {
 public:
  explicit WindowSum(size_t length) : values_(length) {}
  double push(double value);

 private:
  std::vector<double> values_;
  size_t next_ = 0;
  double sum_ = 0;
};

// The error of `rounds=state` on `elements` values of this 2-norm: 0 unless it is declared, and
// infinite if they may overflow.
double state_rounding(double size, int64_t elements, const Arithmetic& arithmetic);

struct Estimate {
  double value;
  double bound;
};

// One head of one sequence: its part of y, token by token, and its last state.
struct HeadResult {
  std::vector<Estimate> y;
  std::vector<Estimate> state;
};

// For an op whose outputs are y[B, T, ...] and state[B, H, ...], where each of the H heads has an
// equal run of each token's y and depends on no other.
using ScanHead = HeadResult (*)(const Call& call, int64_t batch, int64_t head);
Oracle oracle_by_heads(const Call& call, ScanHead scan);
BlockOracle blocks_by_heads(const Call& call, ScanHead scan);

}  // namespace assay
