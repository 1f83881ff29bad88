// What matmul, fully_connected and the convolutions share: products summed, a bias and a clamp.
#pragma once

#include <assay/op.h>

#include <cstdint>
#include <vector>

namespace assay {

std::vector<Fill> dot_product_fills();

// The words of the bound: of a plain product, and of a layer, which has a bias and a clamp.
std::string dot_product_bound();
std::string layer_bound();

ContractWords product_words();

// A product without a bias: a sum of products of elements of the first two inputs.
Bounded dot_product(const Sum& sum, const Call& call);

// x, w and an optional bias. `channel_axis` is w's axis of output channels.
std::vector<Input> layer_inputs(int channel_axis);
Param clamp_param();
// Checks the dtypes, the bias and the clamp, and appends the output, whose channels come last.
void resolve_layer(Signature& signature, Shape output);
// The same, where the dtypes of x and w have been checked.
void resolve_layer_end(Signature& signature, Shape output);
// A multiplication and an addition for each weight, at each of so many positions.
Cost layer_cost(const Signature& signature, double positions);

// The end of a layer: adds the channel's bias to a sum of products, and clamps.
class Epilogue {
 public:
  explicit Epilogue(const Call& call);
  // For a product without a clamp. `bias` may be null.
  Epilogue(const Call& call, const Tensor* bias);

  // `error` is what the algorithm adds to that of the sum.
  Bounded operator()(Sum sum, int64_t channel, const Bounded& error = {}) const;

 private:
  std::span<const Tensor> inputs_;
  const Tensor* bias_;
  Arithmetic arithmetic_;
  double low_ = -HUGE_VAL;
  double high_ = HUGE_VAL;
  bool in_integers_ = false;
  // For each channel, the least bound of a convolution with slack. Otherwise empty.
  std::vector<double> least_bounds_;
};

}  // namespace assay
