#include "tests/score/contracts/winograd_transforms.h"

#include <cmath>

namespace score::contracts {
namespace {

// The coefficients, rising, of the product of x - p over all points but one.
std::vector<double> vanishing_at(const std::vector<double>& points, int skipped) {
  std::vector<double> coefficients = {1};
  for (int i = 0; i < std::ssize(points); ++i) {
    if (i == skipped) continue;
    coefficients.insert(coefficients.begin(), 0);
    for (size_t k = 0; k + 1 < coefficients.size(); ++k) {
      coefficients[k] -= points[i] * coefficients[k + 1];
    }
  }
  return coefficients;
}

// (M t)ᵀ, for a t of `width` columns.
Matrix::Square transposed_product(const Matrix& m, const Matrix::Square& t, int width) {
  Matrix::Square result = {};
  for (int row = 0; row < m.rows; ++row) {
    for (int k = 0; k < m.columns; ++k) {
      const float factor = m.values[row * m.columns + k];
      if (factor == 0) continue;
      for (int i = 0; i < width; ++i) result[i * m.rows + row] += factor * t[k * width + i];
    }
  }
  return result;
}

}  // namespace

Matrix::Square Matrix::around(const Square& tile) const {
  return transposed_product(*this, transposed_product(*this, tile, columns), rows);
}

Transforms::Transforms(const std::vector<double>& points)
    : tile(static_cast<int>(points.size()) + 1),
      outputs(tile - 2),
      of_pixels{tile, tile},
      of_taps{tile, 3},
      of_products{outputs, tile} {
  const int infinity = tile - 1;
  for (int j = 0; j < tile; ++j) {
    const std::vector<double> coefficients = vanishing_at(points, j);
    for (int k = 0; k < std::ssize(coefficients); ++k) {
      of_pixels.values[j * tile + k] = static_cast<float>(coefficients[k]);
    }
  }
  for (int j = 0; j < infinity; ++j) {
    double divisor = 1;
    for (int other = 0; other < infinity; ++other) {
      if (other != j) divisor *= points[j] - points[other];
    }
    for (int k = 0; k < 3; ++k) {
      of_taps.values[j * 3 + k] = static_cast<float>(std::pow(points[j], k) / divisor);
    }
    for (int i = 0; i < outputs; ++i) {
      of_products.values[i * tile + j] = static_cast<float>(std::pow(points[j], i));
    }
  }
  of_taps.values[infinity * 3 + 2] = 1;
  of_products.values[(outputs - 1) * tile + infinity] = 1;
}

}  // namespace score::contracts
