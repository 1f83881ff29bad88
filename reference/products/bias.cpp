#include "reference/products/bias.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace assay {
namespace {

int64_t terms_of(const Signature& signature) {
  return signature.inputs[1].size() / signature.inputs[2].size();
}

// About as large as the sum that it is added to, so that neither hides the other. Two uniform 8-bit
// values have a product of about 2^12.
int64_t usual_size(const Signature& signature, Fill fill) {
  int64_t size = 8192;
  if (fill == Fill::exact) size = 8;
  if (fill == Fill::outliers || fill == Fill::dominant) size = 256;
  if (fill == Fill::sparse) size = 2048;
  for (int64_t covered = 4; covered <= terms_of(signature); covered *= 4) size *= 2;
  return size;
}

// The largest bias beside which no partial sum can leave 32 bits, whatever the values, and whether
// the zero points are taken off before the products or after. It is 0 if there is none.
int64_t largest_integer_bias(const Signature& signature) {
  auto largest_sum = static_cast<double>(terms_of(signature));
  for (const size_t factor : {0, 1}) {
    const IntegerRange range = integer_range(signature.inputs[factor].dtype);
    largest_sum *= static_cast<double>(range.max - range.min + 1);
  }
  return static_cast<int64_t>(std::max(INT32_MAX - largest_sum, 0.0));
}

// At the limit, or just past what 16 bits or an f32 hold, or of any size between.
double outlying_integer(const Signature& signature, Random& random) {
  const int64_t limit = largest_integer_bias(signature);
  const int64_t any_bits = random.integer(17, 30);
  const std::array<int64_t, 6> bits{15, 16, 24, any_bits, 31, 31};
  const int64_t power = int64_t{1} << bits[random.integer(0, bits.size() - 1)];
  return static_cast<double>(std::min(power + random.integer(1, power / 8), limit));
}

// From 2^8 up, and finite in the output.
double outlying_float(const Signature& signature, Random& random) {
  double limit = std::min(0x1p32, float_format(signature.inputs[2].dtype).max);
  const DType output = signature.outputs[0].dtype;
  if (is_float(output)) limit = std::min(limit, float_format(output).max);
  const int top = std::max(std::ilogb(limit) - 2, 8);
  const auto exponent = static_cast<int>(random.integer(8, top));
  return std::ldexp(random.real(1, 2), exponent);
}

// In about one channel of four. A quantized output is fitted to the others.
void add_outlying(Tensor& bias, const Signature& signature, Random& random) {
  const bool floats = is_float(bias.dtype());
  for (int64_t channel = 0; channel < bias.size(); ++channel) {
    if (!random.one_in(4)) continue;
    const double size =
        floats ? outlying_float(signature, random) : outlying_integer(signature, random);
    bias.set_stored(channel, random.one_in(2) ? size : -size);
  }
}

// A bias that saturates the output shows little more than its sign. So in some cases the biases
// span their whole range, and the output is fitted to them. That fit holds under every seed, so the
// shapes decide which cases.
bool bias_dominates(const Signature& signature) {
  const uint64_t of_x = Random(signature.inputs[0].size()).bits();
  return Random(of_x + signature.inputs[1].size()).one_in(3);
}

}  // namespace

void adjust_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random) {
  if (bias.size() == 0) return;
  if (bias.dtype() == DType::s32) {
    int64_t size = usual_size(signature, fill);
    if (fill == Fill::dominant && bias_dominates(signature)) {
      size = std::max(size, largest_integer_bias(signature));
    }
    for (int64_t channel = 0; channel < bias.size(); ++channel) {
      const bool stays_zero = fill == Fill::sparse && bias.integer(channel) == 0;
      if (!stays_zero) bias.set_integer(channel, random.integer(-size, size));
    }
  }
  if (fill == Fill::outliers) add_outlying(bias, signature, random);
}

}  // namespace assay
