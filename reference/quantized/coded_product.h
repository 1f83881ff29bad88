// The product of float activations, which a kernel may quantize, with weights of any coding.
#pragma once

#include <optional>

#include "reference/products/dot_product.h"
#include "reference/quantized/activation_rows.h"
#include "reference/quantized/coded_weights.h"

namespace assay {

// The words of the bound, and those of contracts.
std::string coded_product_bound();
ContractWords coded_product_words();

// Some rows of activations by some lines of weights. All arguments must outlive it.
class CodedSums {
 public:
  // `operands` is what both are cut to, where the checker does not replay that.
  CodedSums(const ActivationRows& x, const CodedWeights& w, Range lines,
            const Arithmetic& arithmetic, std::optional<FloatFormat> operands = {});

  // The row and the column count from the first of this tile.
  Bounded at(int64_t row, int64_t column, const Epilogue& finish, int64_t channel) const;

 private:
  Sum::Totals terms_at(int64_t row, int64_t column) const;
  Bounded error_at(int64_t row, int64_t column, const Sum::Totals& terms) const;

  const ActivationRows& x_;
  const Arithmetic& arithmetic_;
  std::optional<FloatFormat> operands_;
  ProductSums values_;
  std::optional<ProductSums> parts_;
  std::optional<ProductSums> doubts_;
  std::optional<ProductSums> offset_terms_;
};

// Of the first input, x[M, K], and the weights [N, K], as the output y[M, N].
struct CodedLayer {
  Call call;
  CodedWeights weights;
  Epilogue finish;
  std::optional<FloatFormat> operands = {};

  Oracle oracle() const;
  BlockOracle blocks() const;
};

}  // namespace assay
