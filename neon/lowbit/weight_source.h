// Quantized weights of any kind, read a row at a time in one form:
//   weight = (level - zero point) * scale + offset
// None has both zero points and offsets.
#pragma once

#include <functional>
#include <optional>

#include "neon/lowbit/factor_table.h"

namespace assay::neon {

struct WeightShape {
  // Of w[N, K] or w[E, N, K].
  explicit WeightShape(const Tensor& w)
      : matrices(w.size(0, w.rank() - 2)), columns(w.dim(-2)), depth(w.dim(-1)) {}

  int64_t matrices;
  int64_t columns;  // of the product; each is a stored row
  int64_t depth;
};

struct WeightSource {
  int code_bits;
  bool is_signed;
  const int8_t* table = nullptr;  // of the levels of 16 codes
  FactorForm scales;
  std::optional<FactorForm> zero_points = {};
  std::optional<FactorForm> offsets = {};
  // Rows count on through the matrices. It is called from several threads.
  std::function<void(int64_t row, const Parts& parts, float* zero_points)> read_row = {};
};

// These read the tensors, which must outlive them. Each declines what it does not describe.
// A block format, or 8-bit weights with one scale or one for each row.
WeightSource quantized_weights(const Tensor& w);
// The inputs of matmul_nbits.
WeightSource grouped_weights(const Tensor& w, const Tensor& scales,
                             const std::optional<Tensor>& zero_points, int64_t group);

}  // namespace assay::neon
