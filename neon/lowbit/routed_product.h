// y = x times packed weights: which rows meet which matrix, the threads, the bias and the clamp.
#pragma once

#include <optional>
#include <vector>

#include "neon/lowbit/method.h"

namespace assay::neon {

// What a layer does after its sums.
struct Epilogue {
  std::optional<Tensor> bias = {};
  float low = -__builtin_inff();
  float high = __builtin_inff();
};

// x is input 0. The output has at least one element.
class RoutedProduct {
 public:
  RoutedProduct(const Call& call, const WeightShape& shape, const Epilogue& epilogue,
                std::unique_ptr<Method> method);

  // Sends each row of the output to the matrix of that index, or the nearest that there is. Until
  // then, all go to the first.
  void route(const int32_t* matrices);
  void run(const Call& call);

 private:
  void add_blocks(int64_t matrix, int64_t first, int64_t count);
  void stage_rows(const Call& call);
  void apply_panels(const RowBlock& block, Panels of_matrix, std::byte* y) const;

  WeightShape shape_;
  Encoding from_;
  Encoding to_;
  int64_t outputs_per_input_;  // consecutive rows of y that come from one row of x
  std::vector<float> bias_;    // padded to whole panels
  Finish finish_;
  std::shared_ptr<Method> method_;
  std::vector<int64_t> output_rows_;  // of each staged row, sorted by matrix
  std::vector<RowBlock> blocks_;
};

}  // namespace assay::neon
