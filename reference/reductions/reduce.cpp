#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "reference/families.h"
#include "reference/reductions/slices.h"
#include "reference/sums.h"

namespace assay {
namespace {

// The elements of x that make one output element.
struct Slice {
  const Tensor& x;
  const TensorType& y;
  const Arithmetic& arithmetic;
  const View& view;
  int64_t first;
  int64_t size;

  int64_t index(int64_t position) const { return first + view(position); }
  double real(int64_t position) const { return x.real(index(position)); }
  int64_t integer(int64_t position) const { return x.integer(index(position)); }
  bool wraps() const { return is_integer(x.dtype()) && is_integer(y.dtype); }
};

// Σ x^power, for a power of 1 or 2.
Bounded sum_of_powers(const Slice& slice, int power, const Arithmetic& arithmetic) {
  // A scale that is a power of two rounds nothing, so such a sum is as exact as one of integers.
  const double scale = slice.x.type().scale_at(0);
  const bool exact_terms = is_power_of_two(scale);
  const double step = exact_terms ? scale : 1;
  Arithmetic of_terms = arithmetic;
  of_terms.exact_sums = arithmetic.exact_sums && exact_terms;
  Sum sum(of_terms);
  for (int64_t position = 0; position < slice.size; ++position) {
    const double term = slice.real(position) / step;
    sum.add(power == 1 ? term : term * term);
  }
  Bounded result = sum.result();
  if (!exact_terms) result.bound += power * f32_unit * sum.magnitude();  // dequantizing
  return scaled(result, std::pow(step, power));
}

Bounded sum(const Slice& slice) {
  if (!slice.wraps()) return sum_of_powers(slice, 1, slice.arithmetic);
  uint64_t total = 0;
  for (int64_t position = 0; position < slice.size; ++position) total += slice.integer(position);
  return exactly(wrap_to(slice.y.dtype, total));
}

Bounded sum_square(const Slice& slice) {
  if (!slice.wraps()) return sum_of_powers(slice, 2, slice.arithmetic);
  uint64_t total = 0;
  for (int64_t position = 0; position < slice.size; ++position) {
    const uint64_t term = slice.integer(position);
    total += term * term;
  }
  return exactly(wrap_to(slice.y.dtype, total));
}

Bounded mean(const Slice& slice) {
  if (slice.size == 0) return {is_float(slice.y.dtype) ? std::nan("") : 0};
  if (slice.wraps()) {
    __int128 total = 0;
    for (int64_t position = 0; position < slice.size; ++position) total += slice.integer(position);
    return exactly(wrap_to(slice.y.dtype, static_cast<uint64_t>(total / slice.size)));
  }
  // A kernel may divide the terms instead of the sum: they are then no integers, and each may
  // become subnormal.
  const auto count = static_cast<double>(slice.size);
  const bool exact = is_quantized(slice.x.dtype()) || is_power_of_two(count);
  Arithmetic arithmetic = slice.arithmetic;
  arithmetic.exact_sums = arithmetic.exact_sums && exact;
  const Bounded total = sum_of_powers(slice, 1, arithmetic);
  Bounded result =
      scaled(with_error(total, rounding_error(RoundingPoint::sum, total, arithmetic)), 1 / count);
  const double quotient_error = divide_error + excess_error(Function::divide, arithmetic);
  const double division = rounded(result.value, quotient_error, arithmetic).bound;
  result.bound += division + count * float_format(DType::f32).min_normal;
  // An approximate reciprocal errs alike for all elements, which must not count as a bias.
  const double weight = arithmetic.shortcuts.approximates(Function::divide) ? 2 : 1;
  if (result.rms > 0) result.rms += weight * division;
  return result;
}

// A product whose exponent cannot overflow.
class Product {
 public:
  void multiply(double factor) {
    int shift = 0;
    fraction_ = std::frexp(fraction_ * factor, &shift);
    if (std::isfinite(fraction_)) exponent_ += shift;
  }
  double value() const {
    return std::ldexp(fraction_, static_cast<int>(std::clamp<int64_t>(exponent_, -1000, 1000)));
  }

 private:
  double fraction_ = 1;
  int64_t exponent_ = 0;
};

// In any order, each factor costs one rounding unless it is a power of two. The largest partial
// product is that of the factors above 1, and the smallest that of those below.
Bounded real_product(const Slice& slice) {
  Product product;
  double largest = 1;
  double smallest = 1;
  double roundings = 0;
  for (int64_t position = 0; position < slice.size; ++position) {
    const double factor = slice.real(position);
    product.multiply(factor);
    if (factor == 0 || !std::isfinite(factor)) continue;
    (std::abs(factor) > 1 ? largest : smallest) *= std::abs(factor);
    if (!is_power_of_two(std::abs(factor))) roundings += is_quantized(slice.x.dtype()) ? 2 : 1;
  }
  const FloatFormat& format = slice.arithmetic.format;
  const double growth = std::pow(1 + format.unit, roundings);
  const bool may_vanish = smallest < format.min_normal * growth;
  Bounded result{product.value()};
  result.may_overflow = largest * growth > format.max;
  if (std::isfinite(result.value)) {
    result.bound = std::abs(result.value) * (may_vanish ? growth : growth - 1);
  } else if (may_vanish) {
    result.may_overflow = true;  // infinity times a partial product that became 0
  }
  return result;
}

Bounded product(const Slice& slice) {
  if (!slice.wraps()) return real_product(slice);
  uint64_t total = 1;
  for (int64_t position = 0; position < slice.size; ++position) total *= slice.integer(position);
  return exactly(wrap_to(slice.y.dtype, total));
}

Bounded extreme(const Slice& slice, Extreme wanted) {
  if (slice.size == 0) {
    const double infinity = std::numeric_limits<double>::infinity();
    if (is_float(slice.y.dtype)) return {wanted == Extreme::least ? infinity : -infinity};
    const IntegerRange range = integer_range(slice.y.dtype);
    return exactly(wanted == Extreme::least ? range.max : range.min);
  }
  int64_t best = slice.index(0);
  for (int64_t position = 1; position < slice.size; ++position) {
    const int64_t index = slice.index(position);
    if (beats(wanted, slice.x, index, best)) best = index;
  }
  return copy_of(slice.x, best, slice.y);
}

// A long product of integers wraps to 0 unless nearly all of them are odd.
void make_factors_odd(Tensor& x, Fill fill) {
  if (!is_integer(x.dtype()) || fill == Fill::exact) return;
  for (int64_t index = 0; index < x.size(); ++index) x.set_integer(index, x.integer(index) | 1);
}

Shape resolve_reduced_shape(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  Params& params = signature.params;
  std::vector<bool> reduced(x.rank(), params.integers("axes").empty());
  for (const int64_t axis : params.integers("axes")) reduced[normalize_axis(axis, x.rank())] = true;
  std::vector<int64_t> axes;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis]) axes.push_back(axis);
    if (!reduced[axis] || params.flag("keep_dims")) {
      shape.push_back(reduced[axis] ? 1 : x.shape[axis]);
    }
  }
  params.set_integers("axes", axes);
  return shape;
}

Oracle reduction_oracle(Bounded (*element)(const Slice&), const Call& call) {
  return [element, call, slices = Slices(call.inputs[0].shape(), call.params.integers("axes"))](
             size_t, int64_t index) {
    return element({call.inputs[0], call.outputs[0], call.arithmetic, slices.offset,
                    slices.first(index), slices.length});
  };
}

enum class Summed : uint8_t { nothing, values, squares, shares };

Sums sums_of(Summed summed, const Signature& signature) {
  const Slices slices(signature.inputs[0].shape, signature.params.integers("axes"));
  const auto fill = [=](std::span<Tensor> inputs, const Turn& turn) {
    // Its square is the turn's size or twice that, as other terms are.
    const double root = std::ldexp(1, (std::ilogb(turn.size) + 1) / 2);
    fill_with(inputs[0], 0);
    for (int64_t row = 0; row < slices.count; ++row) {
      const int64_t first = slices.first(row);
      for (int64_t position = 0; position < slices.length; ++position) {
        const double term = turn.term(row, position);
        if (term == 0) continue;
        const double value = summed == Summed::squares ? std::copysign(root, term) : term;
        inputs[0].set_real(first + slices.offset(position), value);
      }
    }
  };
  Sums sums{.terms = slices.length, .rows = slices.count, .fill = fill};
  if (summed == Summed::shares) {
    sums.roundings = divide_error + multiply_error;
    sums.gain = 1 / static_cast<double>(slices.length);
  }
  return sums;
}

struct Reduction {
  std::string name;
  std::string summary;
  std::string bound;
  Bounded (*element)(const Slice&);
  // The default fills and hints suit a sum.
  std::vector<Fill> fills = {Fill::uniform,  Fill::exact,    Fill::positive, Fill::wide,
                             Fill::extremes, Fill::maximum,  Fill::special,  Fill::trend,
                             Fill::outliers, Fill::dominant, Fill::sparse};
  CaseHints hints = {.long_row_fill = Fill::exact, .identity_fill = Fill::positive};
  // Set if the result is one of the elements, and so keeps their quantization.
  std::optional<Extreme> selects = {};
  double flops_per_element = 1;
  ContractWords contract_words = {};
  Summed summed = Summed::nothing;
};

Op reduction_op(const Reduction& reduction) {
  const auto plant = [selects = reduction.selects, multiplies = reduction.element == product](
                         Tensor& x, const Signature& signature, Fill fill, Random& random) {
    if (multiplies) make_factors_odd(x, fill);
    const Slices slices(x.shape(), signature.params.integers("axes"));
    if (selects) {
      plant_extreme(*selects, x, slices, fill, random);
    } else {
      plant_special(x, slices, fill, random);
    }
  };
  Op op{
      .name = reduction.name,
      .summary = reduction.summary,
      .inputs = {{.name = "x", .adjust = plant}},
      .params = {list_param("axes", "", "the axes to reduce; all if empty"),
                 flag_param("keep_dims", true, "whether reduced axes stay, with length 1")},
      .dtypes = float_dtypes + q8_dtypes + DTypeSet{DType::s32},
      .example = reduction.name + " f32:7x33 axes=1",
      .fills = reduction.fills,
      .resolve =
          [selects = reduction.selects](Signature& signature) {
            const TensorType& x = signature.inputs[0];
            if (!selects) require_dtype(x, "x", number_dtypes);
            const Shape shape = resolve_reduced_shape(signature);
            signature.outputs = {selects ? inherited(x, shape) : fitted(x, shape)};
          },
      .oracle = [element = reduction.element](
                    const Call& call) { return reduction_oracle(element, call); },
      .cost = cost_per_input(reduction.flops_per_element),
      .family = "reduction",
      .bound = reduction.bound,
      .hints = reduction.hints,
      .contract_words = reduction.contract_words,
  };
  if (reduction.summed != Summed::nothing) op.sums = std::bind_front(sums_of, reduction.summed);
  return op;
}

}  // namespace

void add_reduce_ops(Catalogue& catalogue) {
  using enum Fill;
  const std::string sum_bound =
      "K·u·Σ|terms|, for any order. Exact on small integers, and on quantized values whose scale "
      "is a power of two; another scale adds a rounding for each factor of a term.";
  const std::vector extreme_fills{uniform, positive, negative, sweep,    extremes, special,
                                  masked,  trend,    outliers, dominant, sparse};
  const ContractWords sum_words{.rounding_points = {RoundingPoint::partials}, .accumulator = true};
  const std::string extreme_bound = "Exact, since it only compares.";
  catalogue.add(reduction_op({
      .name = "reduce_sum",
      .summary = "The sum over the axes. Integers wrap.",
      .bound = sum_bound,
      .element = sum,
      .contract_words = sum_words,
      .summed = Summed::values,
  }));
  catalogue.add(reduction_op({
      .name = "reduce_sum_square",
      .summary = "The sum of squares over the axes. Integers wrap.",
      .bound = sum_bound,
      .element = sum_square,
      .flops_per_element = 2,
      .contract_words = sum_words,
      .summed = Summed::squares,
  }));
  catalogue.add(reduction_op({
      .name = "reduce_mean",
      .summary = "The mean over the axes. Integers are summed exactly, then truncated.",
      .bound = "The bound of reduce_sum over K, and 6u·|y| for the division. A kernel may scale "
               "each term, so a sum of floats is exact only if K is a power of two.",
      .element = mean,
      .contract_words = {.functions = {Function::divide},
                         .rounding_points = {RoundingPoint::sum, RoundingPoint::partials},
                         .accumulator = true},
      .summed = Summed::shares,
  }));
  catalogue.add(reduction_op({
      .name = "reduce_prod",
      .summary = "The product of the real values over the axes. Integers wrap.",
      .bound = "((1 + u)^K − 1)·|y|, where K counts the factors that are no power of two, twice if "
               "they are quantized. If some order overflows or underflows, its result is accepted.",
      .element = product,
      // A long uniform product is just 0, but a short one tests what values near 1 cannot.
      .fills = {near_one, signs, uniform, exact, special},
      .hints = {.long_row_fill = signs},
      .contract_words = {.accumulator = true},
  }));
  catalogue.add(reduction_op({
      .name = "reduce_min",
      .summary = "The least element over the axes, or NaN if there is one.",
      .bound = extreme_bound,
      .element = [](const Slice& slice) { return extreme(slice, Extreme::least); },
      .fills = extreme_fills,
      .hints = {.identity_fill = positive},
      .selects = Extreme::least,
  }));
  catalogue.add(reduction_op({
      .name = "reduce_max",
      .summary = "The greatest element over the axes, or NaN if there is one.",
      .bound = extreme_bound,
      .element = [](const Slice& slice) { return extreme(slice, Extreme::greatest); },
      .fills = extreme_fills,
      .hints = {.identity_fill = negative},
      .selects = Extreme::greatest,
  }));
}

}  // namespace assay
