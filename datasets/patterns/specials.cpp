#include "datasets/patterns/specials.h"

#include <cmath>

#include "datasets/patterns/drawing.h"
#include "framework/case/values_in_file.h"
#include "framework/op/indexing.h"

namespace assay {
namespace {

double special(Random& random) {
  return one_of(std::array<double, 4>{NAN, NAN, HUGE_VAL, -HUGE_VAL}, random);
}

uint64_t quiet_bit(const FloatLayout& layout) { return uint64_t{1} << (layout.mantissa_bits - 1); }

uint64_t nan_mantissa(const FloatLayout& layout, Random& random) {
  const auto quiet = static_cast<int64_t>(quiet_bit(layout));
  const auto all_ones = static_cast<int64_t>(layout.mantissa_mask());
  // Truncation to a narrower float leaves nothing of these, and so an infinity.
  const int64_t low_bits = random.integer(1, all_ones >> (layout.mantissa_bits / 2));
  const int64_t any = random.integer(1, all_ones);
  // A rounding addition carries out of all ones, into the sign.
  return one_of(
      std::array<int64_t, 8>{quiet, quiet, 1, low_bits, quiet - 1, all_ones, all_ones, any},
      random);
}

// A canary has some of its salt bits set.
bool is_canary(uint64_t magnitude, const CanaryBits& canary) {
  return magnitude != canary.nan && (magnitude & ~canary.salt_mask) == canary.nan;
}

bool can_signal(DType dtype) { return is_float(dtype) && info_of(dtype).layout.has_infinities; }

bool signals(const Tensor& tensor, int64_t index) {
  const uint64_t quiet = quiet_bit(info_of(tensor.dtype()).layout);
  return std::isnan(tensor.stored(index)) && (tensor.integer(index) & quiet) == 0;
}

}  // namespace

// One special alone in its row shows a lane that drops it. Many show how they combine.
void add_specials(Tensor& tensor, const PatternContext& context, Random& random) {
  const int64_t length = row_length(tensor);
  for (int64_t start = 0; start < tensor.size(); start += length) {
    if (context.draw % 2 == 1) {
      for (int64_t i = start; i < start + length; ++i) {
        if (random.one_in(8)) tensor.set_stored(i, sign(random) * 0.0);
        if (random.one_in(5)) tensor.set_stored(i, special(random));
      }
    } else if (length == tensor.size() || random.one_in(2)) {
      const int64_t column = random.one_in(4) ? length - 1 : random.integer(0, length - 1);
      tensor.set_stored(start + column, special(random));
    }
  }
}

// Each row keeps a finite value.
void add_masks(Tensor& tensor, Random& random) {
  const int64_t length = row_length(tensor);
  for (int64_t start = 0; start < tensor.size(); start += length) {
    const int64_t run = random.integer(length / 2, length - 1);
    const int64_t first = start + (random.one_in(3) ? length - run : 0);
    for (int64_t i = first; i < first + run; ++i) tensor.set_stored(i, -HUGE_VAL);
  }
}

void vary_nans(Tensor& tensor, Random& random) {
  if (!is_float(tensor.dtype())) return;
  const DTypeInfo& info = info_of(tensor.dtype());
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (!std::isnan(tensor.stored(i))) continue;
    uint64_t bits = info.layout.nan_bits();
    if (can_signal(tensor.dtype())) {
      const uint64_t drawn = info.layout.exponent_mask() | nan_mantissa(info.layout, random);
      if (!is_canary(drawn, info.canary)) bits = drawn;
    }
    if (random.one_in(2)) bits |= info.layout.sign_bit();
    tensor.set_integer(i, static_cast<int64_t>(bits));
  }
}

void quiet_dropped_nans(const Case& test_case, std::span<Tensor> inputs) {
  const Signature& signature = test_case.signature;
  const TensorType& output = signature.outputs[0];
  if (!is_float(output.dtype)) return;
  const int64_t size = output.size();
  for (size_t input = 0; input < inputs.size(); ++input) {
    Tensor& tensor = inputs[input];
    if (is_given(test_case.values[input]) || !can_signal(tensor.dtype())) continue;
    if (!broadcasts_to(tensor.shape(), output.shape)) continue;
    const View in_input = broadcast_view(tensor.shape(), output.shape);
    const Call call{inputs, signature.params, signature.outputs};
    Oracle oracle;
    for (int64_t i = 0; i < size; ++i) {
      const int64_t index = in_input(i);
      if (!signals(tensor, index)) continue;
      if (!oracle) oracle = test_case.op->oracle(call);
      if (!std::isnan(oracle(0, i).value)) tensor.set_stored(index, NAN);
    }
  }
}

}  // namespace assay
