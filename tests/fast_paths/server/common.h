// What the op families share: registration, the parts of threads, and walks over shapes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "tests/score/score.h"

namespace score::server {

using Integers = std::vector<int32_t>;

inline constexpr uint32_t qasymm8 = dtypes(ASSAY_QASYMM8);
inline constexpr uint32_t qasymm8_signed = dtypes(ASSAY_QASYMM8_SIGNED);

// Declines a case unless its inputs have dtypes that the kernel reads.
using CheckInputs = void (*)(const Call&);
// All inputs have the first one's dtype, with one scale at most.
void same_dtypes(const Call& call);

// A faulty kernel and its twin, which differ only in what `run` does under `faulty`.
struct Pair {
  std::string name;
  std::string op;
  uint32_t dtype;
  void (*run)(const Call&, bool faulty);
  CheckInputs check_inputs = same_dtypes;
};

// Neither kernel runs on a case whose output is empty.
void add_pair(Kernels& kernels, const Pair& pair);

inline int64_t divide_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

struct Range {
  int64_t size() const { return end - begin; }

  int64_t begin;
  int64_t end;
};

// A thread's share of `count` items.
inline Range part_of(int64_t count, int64_t threads, int64_t thread) {
  return {count * thread / threads, count * (thread + 1) / threads};
}

template <typename Sum, typename Value>
Sum dot(const Value* a, const Value* b, int64_t count) {
  constexpr int lanes = 4;
  Sum sums[lanes] = {};
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) {
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += Sum(a[i + lane]) * b[i + lane];
  }
  for (; i < count; ++i) sums[0] += Sum(a[i]) * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// The values of an 8-bit tensor as they are stored, and less their zero points.
Integers load_stored(const Tensor& tensor);
Integers load_centred(const Tensor& tensor);

// Rounds real values into an 8-bit tensor with one scale.
class QuantizedWriter {
 public:
  explicit QuantizedWriter(const Tensor& tensor)
      : data_(tensor.data<uint8_t>()),
        scale_(tensor.scale()),
        zero_point_(tensor.zero_point()),
        lowest_(tensor.dtype() == ASSAY_QASYMM8 ? 0 : -128) {}

  void write(int64_t index, double real) const {
    const double stored = std::rint(real / scale_) + zero_point_;
    const double saturated = std::max(lowest_, std::min(lowest_ + 255, stored));
    data_[index] = static_cast<uint8_t>(static_cast<int>(saturated));
  }

 private:
  uint8_t* data_;
  double scale_;
  double zero_point_;
  double lowest_;
};

// Calls visit(index, a, b) for each element of `tensor`, with its offsets under two sets of
// strides.
template <typename Visit>
void walk(const Tensor& tensor, const Sizes& a_strides, const Sizes& b_strides, Visit visit) {
  const std::span<const int64_t> shape = tensor.shape();
  const int rank = tensor.rank();
  const int64_t count = tensor.size();
  Sizes position(rank);
  int64_t a = 0;
  int64_t b = 0;
  for (int64_t index = 0; index < count; ++index) {
    visit(index, a, b);
    for (int axis = rank - 1; axis >= 0; --axis) {
      a += a_strides[axis];
      b += b_strides[axis];
      if (++position[axis] < shape[axis]) break;
      a -= a_strides[axis] * shape[axis];
      b -= b_strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

void add_attention_pairs(Kernels& kernels);
void add_convolution_pairs(Kernels& kernels);
void add_elementwise_pairs(Kernels& kernels);
void add_normalization_pairs(Kernels& kernels);
void add_pooling_pairs(Kernels& kernels);
void add_product_pairs(Kernels& kernels);
void add_quantization_pairs(Kernels& kernels);
void add_selection_pairs(Kernels& kernels);
void add_sum_pairs(Kernels& kernels);

}  // namespace score::server
