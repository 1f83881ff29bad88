#include <assay/rounding.h>
#include <assay/schema.h>

#include "reference/draws/draws.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/sums.h"

namespace assay {
namespace {

constexpr DTypeSet cumsum_dtypes = float_dtypes + DTypeSet{DType::s32, DType::s64};

Rows rows_of(const Shape& shape, const Params& params) {
  return {shape, static_cast<int>(params.integer("axis"))};
}

void resolve_cumsum(Signature& signature) {
  require_dtype(signature.inputs[0], "x", cumsum_dtypes);
  resolve_axis(signature);
  signature.outputs = {signature.inputs[0]};
}

// Of floats or of integers.
struct RunningTotal {
  Sum reals;
  uint64_t integers = 0;
};

class Cumsum {
 public:
  explicit Cumsum(const Call& call)
      : x_(call.inputs[0]),
        rows_(rows_of(x_.shape(), call.params)),
        arithmetic_(call.arithmetic),
        exclusive_(call.params.flag("exclusive")),
        reverse_(call.params.flag("reverse")) {}

  Bounded operator()(size_t, int64_t index) {
    const int64_t row = rows_.row_of(index);
    const int64_t terms = in_scan_order(rows_.position_of(index)) + (exclusive_ ? 0 : 1);
    const auto& totals = kept_.at(rows_, index, [&](int64_t) { return spaced_totals(row); });
    RunningTotal total = totals[terms / spacing];
    for (int64_t term = terms - terms % spacing; term < terms; ++term) add(total, row, term);
    if (!is_float(x_.dtype())) return exactly(wrap_to(x_.dtype(), total.integers));
    // The sums of one row share their roundings, so they are no sample for the statistical tests.
    const Bounded sum = total.reals.result();
    return {.value = sum.value, .bound = sum.bound, .may_overflow = sum.may_overflow};
  }

 private:
  // A total is kept after so many terms, since one for each would outweigh the tensor by far.
  static constexpr int64_t spacing = 8;

  int64_t in_scan_order(int64_t position) const {
    return reverse_ ? rows_.length - 1 - position : position;
  }

  void add(RunningTotal& total, int64_t row, int64_t term) const {
    const int64_t index = rows_.index(row, in_scan_order(term));
    if (is_float(x_.dtype())) {
      total.reals.add(x_.real(index));
    } else {
      total.integers += static_cast<uint64_t>(x_.integer(index));
    }
  }

  std::vector<RunningTotal> spaced_totals(int64_t row) const {
    RunningTotal total{Sum(arithmetic_)};
    std::vector<RunningTotal> totals{total};
    for (int64_t term = 0; term < rows_.length; ++term) {
      add(total, row, term);
      if ((term + 1) % spacing == 0) totals.push_back(total);
    }
    return totals;
  }

  const Tensor& x_;
  Rows rows_;
  Arithmetic arithmetic_;
  bool exclusive_;
  bool reverse_;
  KeptRows<std::vector<RunningTotal>> kept_;
};

BlockOracle cumsum_in_blocks(const Call& call) {
  return in_whole_rows(rows_of(call.inputs[0].shape(), call.params),
                       [call] { return Cumsum(call); });
}

Sums cumsum_sums(const Signature& signature) {
  return dot_product_sums(rows_of(signature.inputs[0].shape, signature.params));
}

}  // namespace

void add_cumsum_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "cumsum",
      .summary = "The running sums along an axis. Integers wrap.",
      .inputs = {{"x"}},
      .params = {integer_param("axis", "-1", "the axis that is summed along"),
                 flag_param("exclusive", false, "a sum leaves its own element out"),
                 flag_param("reverse", false, "the sums start at the end")},
      .dtypes = cumsum_dtypes,
      .example = "cumsum f32:3x17",
      .fills = {Fill::uniform, Fill::exact, Fill::positive, Fill::special, Fill::outliers},
      .resolve = resolve_cumsum,
      .oracle = [](const Call& call) { return Cumsum(call); },
      .cost = cost_per_input(1),
      .family = "scan",
      .bound = "K·u·Σ|terms| for an element of K terms, in any order; exact on small integers. "
               "Only its own terms count, so taking one back out of a longer sum fails.",
      .benchmarks = {"cumsum {dtype}:512x1024", "cumsum {dtype}:512x1024 axis=0"},
      .block_oracle = cumsum_in_blocks,
      .draw = draw_cumsum,
      .contract_words = {.rounding_points = {RoundingPoint::partials}, .accumulator = true},
      .sums = cumsum_sums,
  });
}

}  // namespace assay
