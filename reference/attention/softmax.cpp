#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "framework/op/block.h"
#include "framework/op/indexing.h"
#include "framework/tensor/stretch.h"
#include "reference/attention/distribution.h"
#include "reference/attention/mask_patterns.h"
#include "reference/attention/masks.h"
#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

using Reading = Bounded (Distribution::*)(Bounded) const;

Rows rows_of(const Shape& shape, const Params& params) {
  return {shape, static_cast<int>(params.integer("axis"))};
}

bool holds_exactly(const FloatFormat& format, double value) {
  const int spare_bits = std::numeric_limits<double>::digits - format.precision;
  const bool is_normal = value == 0 || std::abs(value) >= format.min_normal;
  return is_normal && std::countr_zero(std::bit_cast<uint64_t>(value)) >= spare_bits;
}

// x may be dequantized, and beta applied, before the shift. Each step errs only if it must round.
Bounded logit_of(double x, double beta, const Arithmetic& arithmetic) {
  const FloatFormat& format = arithmetic.format;
  const bool is_exact =
      holds_exactly(format, x) && holds_exactly(format, beta) && holds_exactly(format, beta * x);
  return rounded(beta * x, is_exact ? 0 : 2, arithmetic);
}

Oracle softmax(const Call& call, Reading reading) {
  const Rows rows = rows_of(call.inputs[0].shape(), call.params);
  const auto logit = [call, beta = call.params.real("beta")](int64_t index) {
    return logit_of(call.inputs[0].real(index), beta, call.arithmetic);
  };
  const auto analyse = [=](int64_t row) {
    std::vector<Bounded> logits;
    logits.reserve(rows.length);
    for (int64_t i = 0; i < rows.length; ++i) logits.push_back(logit(rows.index(row, i)));
    return Distribution(logits, call.arithmetic);
  };
  return [=, kept = KeptRows<Distribution>()](size_t, int64_t index) mutable {
    return (kept.at(rows, index, analyse).*reading)(logit(index));
  };
}

// Along the last axis a block is a few rows, whose logits become their results in place.
BlockOracle softmax_blocks(const Call& call, Reading reading) {
  constexpr int64_t usual_elements = 1 << 13;
  constexpr int64_t longest_row = 1 << 19;
  const Rows rows = rows_of(call.inputs[0].shape(), call.params);
  if (rows.inner > 1 || rows.length > longest_row) {
    return in_whole_rows(rows, [=] { return softmax(call, reading); });
  }
  const int64_t height = std::max<int64_t>(usual_elements / rows.length, 1);
  const auto compute = [=, beta = call.params.real("beta")](int64_t number, Block& block) {
    const int64_t count = std::min(height, rows.outer - number * height);
    place(block, {.first = number * height * rows.length, .length = count * rows.length});
    std::vector<double> x(block.length);
    read_reals(call.inputs[0], block.first, x);
    set_elements(block, [&](int64_t, int64_t i) { return logit_of(x[i], beta, call.arithmetic); });
    for (int64_t row = 0; row < count; ++row) {
      const auto logits = std::span(block.elements).subspan(row * rows.length, rows.length);
      const Distribution distribution(logits, call.arithmetic);
      for (Bounded& logit : logits) logit = (distribution.*reading)(logit);
    }
  };
  return {(rows.outer + height - 1) / height, compute};
}

// One row of a masked_softmax.
class MaskedRow {
 public:
  // `is_unsure`: a hidden logit was not finite before it was hidden, and may spoil the row.
  MaskedRow(std::vector<Bounded> logits, bool is_unsure, const Arithmetic& arithmetic)
      : vanishes_(logits), is_unsure_(is_unsure) {
    std::erase_if(logits, vanishes_);
    if (!logits.empty()) distribution_.emplace(logits, arithmetic);
  }

  Bounded probability(const Bounded& logit) const {
    // A kernel may or may not divide by the sum of nothing.
    if (!distribution_) return {.value = 0, .may_overflow = true};
    Bounded y = distribution_->probability(logit);
    // It may also write the zeros without looking at the sum.
    if (std::isnan(y.value) && vanishes_(logit)) return {.value = 0, .may_overflow = true};
    y.may_overflow = y.may_overflow || is_unsure_;
    return y;
  }

 private:
  VanishingTest vanishes_;
  bool is_unsure_;
  std::optional<Distribution> distribution_;
};

Oracle masked_softmax(const Call& call) {
  const Tensor* const x = call.inputs.data();
  const Rows rows = rows_of(x->shape(), call.params);
  const auto score = [=, beta = call.params.real("beta")](int64_t index) {
    const Bounded scaled = logit_of(x->real(index), beta, call.arithmetic);
    return with_error(scaled, rounding_error(RoundingPoint::scores, scaled, call.arithmetic));
  };
  const auto logit = [=, mask = Mask(call.inputs[1], x->shape())](int64_t index) {
    return with_bias(score(index), mask.bias(index), call.arithmetic);
  };
  const auto analyse = [=](int64_t row) {
    std::vector<Bounded> logits;
    logits.reserve(rows.length);
    bool is_unsure = false;
    for (int64_t i = 0; i < rows.length; ++i) {
      logits.push_back(logit(rows.index(row, i)));
      const Bounded unmasked = score(rows.index(row, i));
      const bool is_in_range =
          unmasked.value <= call.arithmetic.format.max && !unmasked.may_overflow;
      is_unsure = is_unsure || (!is_in_range && !std::isnan(logits.back().value));
    }
    return MaskedRow(std::move(logits), is_unsure, call.arithmetic);
  };
  return [=, kept = KeptRows<MaskedRow>()](size_t, int64_t index) mutable {
    return kept.at(rows, index, analyse).probability(logit(index));
  };
}

// A wrong maximum cancels out unless it makes the exponentials overflow or vanish. So negative rows
// lie far below 0, wide rows have one value far above the rest, and masked rows start with -inf.
void expose_the_shift(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  if (!is_float(x.dtype()) || x.size() == 0) return;
  if (fill == Fill::negative) refill(x, -200, -192, random);
  const Rows rows = rows_of(x.shape(), signature.params);
  for (int64_t row = 1; row < rows.count(); ++row) {
    if (row % 3 == 0) continue;
    const int64_t chosen = row % 3 == 1 ? rows.length - 1 : random.integer(0, rows.length - 1);
    if (fill == Fill::wide) x.set_real(rows.index(row, chosen), 512);
    if (fill != Fill::masked && fill != Fill::negative) continue;
    for (int64_t position = 0; position < rows.length; ++position) {
      const int64_t index = rows.index(row, position);
      if (fill == Fill::masked) {
        x.set_real(index, position < chosen ? -INFINITY : random.real(-1, 1));
      }
      if (fill == Fill::negative && row % 3 == 2) x.set_real(index, x.real(index) - 0x1p15);
    }
  }
}

// The fill `masked` is for the mask alone.
void expose_the_masked_shift(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  if (fill == Fill::masked) return refill(x, -1, 1, random);
  expose_the_shift(x, signature, fill, random);
}

void shape_softmax_mask(Tensor& mask, const Signature& signature, Fill fill, Random& random) {
  const int rank = signature.inputs[0].rank();
  Shape shape = mask.shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  const Rows rows = rows_of(shape, signature.params);
  const bool is_of_matrices = rank > 1 && signature.params.integer("axis") == rank - 1;
  const int64_t queries = is_of_matrices ? shape[rank - 2] : 1;
  shape_mask(mask, {.rows = rows, .queries = queries, .positions = {0, rows.length}}, fill, random);
}

Sums softmax_sums(const Signature& signature) {
  const Rows rows = rows_of(signature.inputs[0].shape, signature.params);
  const double beta = signature.params.real("beta");
  const double largest = float_format(signature.inputs[0].dtype).max / 4;
  const double absent = beta == 0 ? 0 : std::clamp(vanishing_logit / beta, -largest, largest);
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    // Above 0, so that a narrow domain still leaves the widest gap. Other betas would round it.
    const double present = beta == 1 ? std::clamp(2 * turn.size, 0.0, 32.0) : 0;
    fill_rows(inputs[0], rows, turn, absent, [&](int64_t, int64_t) { return present; });
    if (inputs.size() > 1) hide_nothing(inputs[1]);
  };
  return {.terms = rows.length,
          .rows = rows.count(),
          .roundings = softmax_roundings,
          .gain = 0,
          .fill = fill};
}

void resolve_softmax(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", real_dtypes);
  require_finite(signature.params, "beta");
  resolve_axis(signature);
  signature.outputs.push_back(fitted(x, x.shape));
}

Op softmax_op(const std::string& name, std::string summary, std::string bound, Reading reading,
              ContractWords words) {
  words.accumulator = true;
  return {.name = name,
          .summary = std::move(summary),
          .inputs = {{.name = "x", .adjust = expose_the_shift}},
          .params = {integer_param("axis", "-1", "the axis that sums to 1"),
                     real_param("beta", "1", "multiplies x")},
          .dtypes = float_dtypes + q8_dtypes,
          .example = name + " f32:7x33 axis=-1",
          .fills = {Fill::uniform, Fill::wide, Fill::negative, Fill::masked, Fill::special,
                    Fill::trend, Fill::outliers, Fill::dominant, Fill::sparse},
          .resolve = resolve_softmax,
          .oracle = [reading](const Call& call) { return softmax(call, reading); },
          .cost = cost_per_input(5),
          .family = "softmax",
          .bound = std::move(bound),
          .benchmarks = {name + " {dtype}:256x1000"},
          .block_oracle = [reading](const Call& call) { return softmax_blocks(call, reading); },
          .draw = draw_softmax,
          .contract_words = std::move(words),
          .sums = softmax_sums};
}

Op masked_softmax_op() {
  Op op = softmax_op(
      "masked_softmax",
      "The softmax of beta * x + mask. The mask broadcasts to x, and is a float, or a bool that is "
      "true where an element is seen.",
      "That of softmax, over the elements that are seen. A mask's value m adds 6u·|m| and the "
      "rounding of its sum with beta·x. A row that is all hidden gives 0, and NaN is accepted too. "
      "A hidden NaN or +inf may or may not reach its row.",
      &Distribution::probability,
      {.functions = {Function::exp, Function::divide},
       .rounding_points = {RoundingPoint::exponentials, RoundingPoint::scores}});
  op.inputs = {{.name = "x", .adjust = expose_the_masked_shift},
               {.name = "mask", .adjust = shape_softmax_mask}};
  op.dtypes = float_dtypes;
  op.example = "masked_softmax f32:2x7x33 f32:7x33 axis=-1";
  op.resolve = [](Signature& signature) {
    require_dtype(signature.inputs[0], "x", float_dtypes);
    require_mask(signature.inputs[1], signature.inputs[0].shape);
    resolve_softmax(signature);
  };
  op.oracle = masked_softmax;
  op.block_oracle = [](const Call& call) {
    return in_whole_rows(rows_of(call.inputs[0].shape(), call.params),
                         [=] { return masked_softmax(call); });
  };
  op.cost = cost_per_input(6);
  op.benchmarks = {"masked_softmax {dtype}:8x128x256 {dtype}:128x256 beta=0.125"};
  op.draw = draw_masked_softmax;
  return op;
}

}  // namespace

void add_softmax_ops(Catalogue& catalogue) {
  catalogue.add(
      softmax_op("softmax", "exp(beta * x), divided by its sum along an axis.",
                 "With z = beta·x and m the row's maximum, each exponential is within u·(2|z| + "
                 "2|m| + 4|z − m| + 6), relatively, since beta may come before or after the shift. "
                 "The terms 2|z| and 2|m| are left out where that product is exact, as at beta 1. "
                 "Their sum is within (K + 7R + 6)·u more, where an online sum is rescaled R "
                 "times: at each new maximum, from either end, and log2(K + 1) times as lanes "
                 "merge. Flushing adds "
                 "4·FLT_MIN. An unshifted form overflows under the fill wide. A row of nothing but "
                 "−inf gives NaN. Beside +inf, both NaN and the limit, 0, are accepted.",
                 &Distribution::probability,
                 {.functions = {Function::exp, Function::divide},
                  .rounding_points = {RoundingPoint::exponentials}}));
  catalogue.add(softmax_op(
      "log_softmax", "The logarithm of softmax, without its underflow.",
      "The relative errors of softmax as absolute ones, and 9u·log(sum) for the logarithm. The log "
      "of a softmax that underflowed is a fault, and so is x − (m + log(sum)), which loses the "
      "logarithm beside a large m. A row of nothing but −inf gives NaN.",
      &Distribution::log_probability, {.functions = {Function::exp, Function::log}}));
  catalogue.add(masked_softmax_op());
}

}  // namespace assay
