// The matrices of F(m x m, 3 x 3).
#pragma once

#include <array>
#include <vector>

namespace score::contracts {

struct Matrix {
  // Up to 6 x 6 values, row by row.
  using Square = std::array<float, 36>;

  // M t Mᵀ. A zero of M is no term, as in code that spells the transform out.
  Square around(const Square& tile) const;

  int rows;
  int columns;
  Square values = {};
};

// Toom and Cook's construction, from m + 1 points and infinity. The points 0, ±1 and 0, ±1, ±2 give
// the matrices of Lavin and Gray, but for the signs of some rows.
struct Transforms {
  explicit Transforms(const std::vector<double>& points);

  int tile;
  int outputs;
  Matrix of_pixels;    // Bᵀ
  Matrix of_taps;      // G
  Matrix of_products;  // Aᵀ
};

}  // namespace score::contracts
