#include "reference/products/panel_product.h"

#include <cstring>

// The loader picks the build that suits the processor.
#ifdef __x86_64__
#define WITH_WIDE_VECTORS [[gnu::target_clones("fma", "default")]]
#else
#define WITH_WIDE_VECTORS
#endif

namespace assay {
namespace {

// One left panel times two vectors of a right one, with all the sums in registers.
template <typename Real>
struct Microtile {
  using Vector [[gnu::vector_size(32)]] = Real;
  static constexpr int64_t lanes = sizeof(Vector) / sizeof(Real);
  static constexpr int64_t columns = 2 * lanes;

  [[gnu::always_inline]] static void add(const Real* left, const Real* right, int64_t depth,
                                         double* sums, int64_t stride) {
    Vector low[left_panel_lines] = {};
    Vector high[left_panel_lines] = {};
    for (int64_t k = 0; k < depth; ++k, left += left_panel_lines, right += right_panel_lines) {
      Vector right_low;
      Vector right_high;
      std::memcpy(&right_low, right, sizeof(Vector));
      std::memcpy(&right_high, right + lanes, sizeof(Vector));
#pragma GCC unroll 6
      for (int row = 0; row < left_panel_lines; ++row) {
        low[row] += left[row] * right_low;
        high[row] += left[row] * right_high;
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < left_panel_lines; ++row) {
      const Vector row_sums[] = {low[row], high[row]};
      Real scalars[columns];
      std::memcpy(scalars, row_sums, sizeof scalars);
      for (int column = 0; column < columns; ++column)
        sums[row * stride + column] += scalars[column];
    }
  }
};

template <typename Real>
[[gnu::always_inline]] inline void add_microtiles(std::span<const Real> left,
                                                  std::span<const Real> right, int64_t depth,
                                                  std::span<double> sums) {
  const int64_t rows = std::ssize(left) / depth;
  const int64_t columns = std::ssize(right) / depth;
  for (int64_t column = 0; column < columns; column += Microtile<Real>::columns) {
    const int64_t in_panel = column % right_panel_lines;
    const Real* const strip = &right[(column - in_panel) * depth + in_panel];
    for (int64_t row = 0; row < rows; row += left_panel_lines) {
      Microtile<Real>::add(&left[row * depth], strip, depth, &sums[row * columns + column],
                           columns);
    }
  }
}

WITH_WIDE_VECTORS void add_doubles(std::span<const double> left, std::span<const double> right,
                                   int64_t depth, std::span<double> sums) {
  add_microtiles(left, right, depth, sums);
}

WITH_WIDE_VECTORS void add_floats(std::span<const float> left, std::span<const float> right,
                                  int64_t depth, std::span<double> sums) {
  add_microtiles(left, right, depth, sums);
}

}  // namespace

void add_panel_products(std::span<const double> left, std::span<const double> right, int64_t depth,
                        std::span<double> sums) {
  add_doubles(left, right, depth, sums);
}

void add_panel_products(std::span<const float> left, std::span<const float> right, int64_t depth,
                        std::span<double> sums) {
  add_floats(left, right, depth, sums);
}

}  // namespace assay
