// Some rows of a product's activations, as a kernel multiplies them: quantized, if it follows an
// ActivationRule.
#pragma once

#include <optional>
#include <vector>

#include "reference/products/product_sums.h"
#include "reference/quantized/span_quantizer.h"

namespace assay {

class ActivationRows {
 public:
  enum class Quantity : uint8_t {
    value,
    parts,  // the magnitudes of the code and the zero point, which a kernel may sum apart
    doubt,  // how far a kernel's own value may lie from `value`
    // The code, times a scale of at least f16's least normal value, below which the error of
    // rounding the scale stops shrinking. It is not 0 where the scale rounds to 0.
    f16_reach,
  };

  struct Summary {
    double magnitude = 0;  // these two are of the finite values, before they are quantized
    double squares = 0;
    double largest = 0;
    bool is_undefined = false;
    // Every scale is a power of two, so quantizing rounds nothing but the codes.
    bool has_exact_scales = true;
  };

  // Rows lie along x's last axis.
  ActivationRows(const Tensor& x, std::vector<int64_t> rows, std::optional<ActivationRule> rule);

  int64_t count() const { return std::ssize(rows_); }
  int64_t depth() const { return depth_; }
  bool has_doubts() const { return has_doubts_; }
  const Summary& summary(int64_t row) const { return summaries_[row]; }
  // Valid for as long as this is.
  LineReader lines(Quantity quantity) const;

 private:
  void read(int64_t row, int64_t first, Quantity quantity, std::span<double> values) const;
  void add_span(std::span<const double> values, Summary& summary);

  const Tensor& x_;
  std::vector<int64_t> rows_;
  std::optional<ActivationRule> rule_;
  int64_t depth_;
  int64_t span_ = 1;
  std::vector<SpanQuantizer> quantizers_;  // of every span of every row
  std::vector<Summary> summaries_;
  bool has_doubts_ = false;
};

}  // namespace assay
