// The short cuts that a kernel's contract may declare, as an op offers them and its oracle sees
// them. docs/contracts.md has the words.
#pragma once

#include <assay/dtype.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

namespace [[gnu::visibility("default")]] assay {

// As in `exp.ulp=200`.
enum class Function : uint8_t { divide, sqrt, rsqrt, exp, log, pow, sin, cos, tanh, erf, sigmoid };
inline constexpr size_t function_count = static_cast<size_t>(Function::sigmoid) + 1;

// As in `rounds=sum`: where a kernel may round to the case's dtype.
enum class RoundingPoint : uint8_t {
  sum,           // of products, before the bias
  partials,      // the sums of the parts of a split depth, and their running total
  transforms,    // Winograd's, of the image, the filter and the products
  normalized,    // before the weight
  weighted,      // after the weight, before the shift
  exponentials,  // of a softmax, before the division
  scores,        // of attention, before the softmax
  gate,          // of an activation, before its product with x
  weights,       // as they are dequantized
  products,      // each on its own, before they are added
  residual,      // its sum with x, before the norm
  state,         // of a scan, after each token
};
inline constexpr size_t rounding_point_count = static_cast<size_t>(RoundingPoint::state) + 1;

// How an op meets `operands=`.
enum class OperandCuts : uint8_t {
  none,
  replayed,  // the checker gives the oracle its first two inputs, cut in each way
  bounded,   // the oracle adds the error of Shortcuts::operands
};

// The words that an op's bound takes account of. Every op takes `domain`.
struct ContractWords {
  std::vector<Function> functions = {};
  std::vector<RoundingPoint> rounding_points = {};
  OperandCuts operands = OperandCuts::none;
  bool accumulator = false;
  bool winograd = false;
  // `activations` and `activation_scale`, for the first input.
  bool activations = false;
  // `ulp` and `abs`. False where every output is a truth value or an index.
  bool result_errors = true;
};

// One way to quantize activations in each run. The checker tries each that a contract allows.
struct ActivationRule {
  enum class Scale : uint8_t {
    f32,
    f16_after_codes,   // the codes are found with the scale before it is rounded
    f16_before_codes,  // and here after
  };
  static constexpr int64_t whole_row = 0;

  bool has_zero_point = false;
  int64_t span = whole_row;  // of the elements that share a scale
  Scale scale = Scale::f32;
};

// What the kernel under test declares of those, for one case.
struct Shortcuts {
  bool any = false;                                      // of the fields below
  std::array<float, function_count> function_ulps = {};  // 0 where it declares none
  std::array<bool, rounding_point_count> rounding_points = {};
  DType rounded_dtype = DType::f32;
  // The least precision and range that operands are cut to.
  std::optional<FloatFormat> operands = {};
  int winograd_side = 0;  // of a tile of outputs: 2 or 4
  std::optional<ActivationRule> activations = {};

  double ulps(Function function) const { return function_ulps[static_cast<size_t>(function)]; }
  bool approximates(Function function) const { return ulps(function) > 0; }
  bool rounds(RoundingPoint point) const { return rounding_points[static_cast<size_t>(point)]; }
};

}  // namespace assay
