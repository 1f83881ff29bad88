#include "reference/products/product_sums.h"

#include <algorithm>
#include <cmath>

#include "framework/support/parts.h"
#include "framework/tensor/stretch.h"
#include "reference/products/panel_product.h"

namespace assay {
namespace {

// So much of the depth is summed at a time. Its panels stay in cache.
constexpr int64_t slab_depth = 128;
// Covers the roundings of a slab that is summed in f32.
constexpr double f32_allowance = 1 + 0x1p-16;

bool is_integer_value(double value) {
  return std::abs(value) < 0x1p52 && value == std::rint(value);
}

// Whether f32 holds the square of a product of two such magnitudes, and a slab's sum of those.
bool is_moderate(double least, double greatest) { return least >= 0x1p-31 && greatest <= 0x1p29; }

template <typename Real>
void take_magnitudes(std::span<const double> values, std::vector<Real>& magnitudes) {
  magnitudes.resize(values.size());
  std::ranges::transform(values, magnitudes.begin(),
                         [](double value) { return static_cast<Real>(std::abs(value)); });
}

}  // namespace

// A slab of an operand, in the layout of add_panel_products. Values that are not finite are 0
// there.
class ProductSums::Panels {
 public:
  Panels(const LineReader& reader, Range lines, int64_t width)
      : reader_(reader),
        lines_(lines),
        width_(width),
        integer_lines_(lines.count, 1),
        zeros_(lines.count) {}

  void read(Range depth) {
    depth_ = depth.count;
    raw_.resize(lines_.count * depth_);
    reader_(lines_, depth, raw_);
    values_.assign(padded_lines() * depth_, 0);
    not_finite_.clear();
    double least = HUGE_VAL;
    double greatest = 0;
    for (int64_t line = 0; line < lines_.count; ++line) {
      double* const packed = &values_[line / width_ * width_ * depth_ + line % width_];
      bool integers = integer_lines_[line] != 0;
      int64_t zeros = 0;
      for (int64_t k = 0; k < depth_; ++k) {
        const double value = at(line, k);
        if (!std::isfinite(value)) {
          not_finite_.push_back({line, k});
          continue;
        }
        packed[k * width_] = value;
        zeros += value == 0;
        integers = integers && is_integer_value(value);
        least = std::min(least, value == 0 ? HUGE_VAL : std::abs(value));
        greatest = std::max(greatest, std::abs(value));
      }
      integer_lines_[line] = integers ? 1 : 0;
      zeros_[line] += zeros;
    }
    moderate_ = is_moderate(least, greatest);
  }

  struct Position {
    int64_t line, k;
  };

  int64_t lines() const { return lines_.count; }
  int64_t padded_lines() const { return parts_of(lines_.count, width_) * width_; }
  int64_t depth() const { return depth_; }
  double at(int64_t line, int64_t k) const { return raw_[line * depth_ + k]; }
  std::span<const double> values() const { return values_; }
  bool moderate() const { return moderate_; }
  const std::vector<Position>& not_finite() const { return not_finite_; }
  const std::vector<uint8_t>& integer_lines() const { return integer_lines_; }
  const std::vector<int64_t>& zeros() const { return zeros_; }

 private:
  const LineReader& reader_;
  Range lines_;
  int64_t width_;
  int64_t depth_ = 0;
  std::vector<double> raw_, values_;
  std::vector<Position> not_finite_;
  std::vector<uint8_t> integer_lines_;  // so far
  std::vector<int64_t> zeros_;          // in each line, so far
  bool moderate_ = true;
};

LineReader tensor_lines(const Tensor& tensor, int64_t first, int64_t line_stride,
                        int64_t depth_stride) {
  return [=, &tensor](Range lines, Range depth, std::span<double> values) {
    const int64_t start = first + lines.first * line_stride + depth.first * depth_stride;
    if (depth_stride == 1) {
      for (int64_t line = 0; line < lines.count; ++line) {
        read_reals(tensor, start + line * line_stride,
                   values.subspan(line * depth.count, depth.count));
      }
      return;
    }
    // A few values of each line at a time, so that a write fills a whole line of cache.
    constexpr int64_t band = 8;
    std::vector<double> across(band * lines.count);
    for (int64_t top = 0; top < depth.count; top += band) {
      const int64_t height = std::min(band, depth.count - top);
      for (int64_t k = 0; k < height; ++k) {
        read_reals(tensor, start + (top + k) * depth_stride,
                   std::span(across).subspan(k * lines.count, lines.count));
      }
      for (int64_t line = 0; line < lines.count; ++line) {
        for (int64_t k = 0; k < height; ++k) {
          values[line * depth.count + top + k] = across[k * lines.count + line];
        }
      }
    }
  };
}

ProductSums::ProductSums(const LineReader& left, Range rows, const LineReader& right, Range columns,
                         int64_t depth)
    : depth_(depth) {
  Panels left_panels(left, rows, left_panel_lines);
  Panels right_panels(right, columns, right_panel_lines);
  stride_ = right_panels.padded_lines();
  for (std::vector<double>* sums : {&finite_totals_, &magnitudes_, &squares_}) {
    sums->resize(left_panels.padded_lines() * stride_);
  }
  for (int64_t first = 0; first < depth; first += slab_depth) {
    const Range slab{first, std::min(slab_depth, depth - first)};
    left_panels.read(slab);
    right_panels.read(slab);
    add_finite_terms(left_panels, right_panels);
    add_other_terms(left_panels, right_panels);
  }
  integer_rows_ = left_panels.integer_lines();
  integer_columns_ = right_panels.integer_lines();
  zeros_in_rows_ = left_panels.zeros();
  zeros_in_columns_ = right_panels.zeros();
}

void ProductSums::add_finite_terms(const Panels& left, const Panels& right) {
  const int64_t depth = left.depth();
  add_panel_products(left.values(), right.values(), depth, finite_totals_);
  const auto add_sizes = [&]<typename Real>(Real) {
    thread_local std::vector<Real> left_sizes;
    thread_local std::vector<Real> right_sizes;
    take_magnitudes(left.values(), left_sizes);
    take_magnitudes(right.values(), right_sizes);
    add_panel_products(left_sizes, right_sizes, depth, magnitudes_);
    for (Real& size : left_sizes) size *= size;
    for (Real& size : right_sizes) size *= size;
    add_panel_products(left_sizes, right_sizes, depth, squares_);
  };
  if (left.moderate() && right.moderate()) {
    add_sizes(float{});
  } else {
    add_sizes(double{});
  }
}

// A term with a factor that is not finite is not finite either. Adding it twice changes nothing.
void ProductSums::add_other_terms(const Panels& left, const Panels& right) {
  if (left.not_finite().empty() && right.not_finite().empty()) return;
  other_totals_.resize(finite_totals_.size());
  for (const auto [row, k] : left.not_finite()) {
    for (int64_t column = 0; column < right.lines(); ++column) {
      other_totals_[row * stride_ + column] += left.at(row, k) * right.at(column, k);
    }
  }
  for (const auto [column, k] : right.not_finite()) {
    for (int64_t row = 0; row < left.lines(); ++row) {
      other_totals_[row * stride_ + column] += left.at(row, k) * right.at(column, k);
    }
  }
}

Sum::Totals ProductSums::at(int64_t row, int64_t column) const {
  const int64_t index = row * stride_ + column;
  const double other_total = other_totals_.empty() ? 0 : other_totals_[index];
  const bool integer_factors = integer_rows_[row] != 0 && integer_columns_[column] != 0;
  return {.total = finite_totals_[index] + other_total,
          .count = depth_,
          .finite_total = finite_totals_[index],
          .magnitude = magnitudes_[index] * f32_allowance,
          .squares = squares_[index] * f32_allowance,
          .integers = integer_factors || magnitudes_[index] == 0,
          .zeros = std::max(zeros_in_rows_[row], zeros_in_columns_[column])};
}

Tiles::Tiles(int64_t matrices, int64_t rows, int64_t columns)
    : matrices_(matrices),
      rows_(rows),
      columns_(columns),
      down_(parts_of(rows, ProductSums::best_side)),
      across_(parts_of(columns, ProductSums::best_side)) {}

Tiles::Tile Tiles::operator[](int64_t number) const {
  const auto part = [](int64_t position, int64_t size) {
    const int64_t first = position * ProductSums::best_side;
    return Range{first, std::min(ProductSums::best_side, size - first)};
  };
  return {.matrix = number / across_ / down_,
          .rows = part(number / across_ % down_, rows_),
          .columns = part(number % across_, columns_)};
}

}  // namespace assay
