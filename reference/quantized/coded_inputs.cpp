#include "reference/quantized/coded_inputs.h"

#include <algorithm>

#include "framework/tensor/block_formats.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

// No rule for activations has a shorter span.
constexpr int64_t least_span = 16;

// Calls `edit(first, count)` for each span of each row.
template <typename Edit>
void for_each_span(const Tensor& x, int64_t span, const Edit& edit) {
  const int64_t depth = x.shape().back();
  for (int64_t row = 0; row < x.size(); row += depth) {
    for (int64_t first = 0; first < depth; first += span) {
      edit(row + first, std::min(span, depth - first));
    }
  }
}

// Every span gets the scale 1, so its small integers are their own codes.
void make_scales_exact(Tensor& x, Random& random) {
  for_each_span(x, least_span, [&](int64_t first, int64_t count) {
    const int64_t index = first + random.integer(0, count - 1);
    x.set_real(index, random.one_in(2) ? 127 : -127);
  });
}

// The codes are at their ends, and some spans have one sign, so that narrow integer sums overflow.
void make_codes_extreme(Tensor& x, Random& random) {
  for_each_span(x, 2 * least_span, [&](int64_t first, int64_t count) {
    const int64_t kind = random.integer(-1, 1);
    for (int64_t index = first; index < first + count; ++index) {
      const int64_t sign = kind != 0 ? kind : 2 * random.integer(0, 1) - 1;
      x.set_real(index, static_cast<double>(sign));
    }
  });
}

// Their scale is 0, which has no reciprocal.
void clear_some_spans(Tensor& x, Random& random) {
  const int64_t depth = x.shape().back();
  for (const int64_t span : {2 * least_span, 16 * least_span, depth}) {
    if (span >= x.size()) continue;
    for_each_span(x, span, [&](int64_t first, int64_t count) {
      if (!random.one_in(5)) return;
      for (int64_t index = first; index < first + count; ++index) x.set_real(index, 0);
    });
  }
}

bool spans_the_floats(Fill fill) {
  return fill == Fill::extremes || fill == Fill::maximum || fill == Fill::sweep ||
         fill == Fill::every_value;
}

}  // namespace

bool has_coded_weights(const Signature& signature) {
  return is_float(signature.inputs[0].dtype) && !is_float(signature.inputs[1].dtype);
}

void adjust_activations(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  thin_specials(x, fill, static_cast<double>(x.shape().back()), random);
  if (!has_coded_weights(signature) || x.size() == 0) return;
  if (fill == Fill::exact) make_scales_exact(x, random);
  if (fill == Fill::sparse) clear_some_spans(x, random);
  if (fill == Fill::extremes) make_codes_extreme(x, random);
  if (fill == Fill::maximum) fill_with(x, 1);
  if (fill == Fill::sweep || fill == Fill::every_value) refill(x, -1, 1, random);
}

void adjust_coded_bias(Tensor& bias, const Signature& signature, Fill fill, Random& random) {
  if (has_coded_weights(signature) && spans_the_floats(fill)) refill(bias, -1, 1, random);
}

Sums coded_sums(const Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Sums sums = dot_product_sums({x.shape, x.rank() - 1});
  // Decoding a weight, and the parts of its code.
  if (has_coded_weights(signature)) sums.roundings = 16;
  const DType weights = signature.inputs[1].dtype;
  if (is_block(weights)) sums.gain = block_format(weights).level_of_signs();
  return sums;
}

}  // namespace assay
