#include <assay/draw.h>
#include <assay/rounding.h>
#include <assay/schema.h>

#include <algorithm>
#include <cfloat>

#include "framework/support/parts.h"
#include "framework/tensor/stretch.h"
#include "reference/families.h"
#include "reference/operands.h"
#include "reference/quantized/span_quantizer.h"

namespace assay {
namespace {

using State = SpanQuantizer::State;

enum Result : uint8_t { codes, scales, zero_points };

void resolve(Signature& signature) {
  const TensorType& x = signature.inputs[0];
  require_dtype(x, "x", float_dtypes);
  require_range(signature.params, "span", 0, int64_t{1} << 40);
  Shape spans;
  if (const int64_t span = signature.params.integer("span"); span > 0) {
    require_min_rank(x, "x", 1);
    spans = x.shape;
    spans.back() = parts_of(spans.back(), span);
  }
  const DType dtype = signature.params.flag("symmetric") ? DType::s8 : DType::u8;
  signature.outputs = {{dtype, x.shape}, {DType::f32, spans}, {dtype, spans}};
}

Bounded one_of(Choice choice) {
  if (choice.low == choice.high) return exactly(static_cast<int64_t>(choice.low));
  return either({choice.low}, {choice.high});
}

class DynamicQuantize {
 public:
  explicit DynamicQuantize(const Call& call)
      : call_(call),
        x_(call.inputs[0]),
        rule_{.has_zero_point = !call.params.flag("symmetric")},
        span_(call.params.integer("span")),
        row_(span_ == 0 ? x_.size() : x_.shape().back()) {
    if (span_ == 0) span_ = std::max<int64_t>(row_, 1);
  }

  Bounded operator()(size_t output, int64_t index) {
    const int64_t number = output == codes ? index / row_ * spans() + index % row_ / span_ : index;
    const SpanQuantizer& quantizer = quantizer_of(number);
    if (quantizer.state() == State::zeros)
      return output == scales ? Bounded{0, FLT_MAX} : exactly(0);
    if (quantizer.state() != State::usual) return {.ignored = true};
    if (output == zero_points) return one_of(quantizer.zero_point());
    if (output == scales) {
      const double scale = quantizer.scale().low;
      return {scale, SpanQuantizer::scale_roundings * f32_unit * scale};
    }
    const Choice steps = quantizer.steps(x_.real(index));
    if (!rule_.has_zero_point) return one_of(steps);
    const Choice zero = zero_point_taken(quantizer, number);
    return one_of({std::clamp(steps.low + zero.low, 0.0, 255.0),
                   std::clamp(steps.high + zero.high, 0.0, 255.0)});
  }

 private:
  int64_t spans() const { return std::max<int64_t>(parts_of(row_, span_), 1); }

  const SpanQuantizer& quantizer_of(int64_t number) {
    if (kept_ && number == kept_number_) return *kept_;
    const int64_t first = number % spans() * span_;
    std::vector<double> values(std::min(span_, row_ - first));
    read_reals(x_, number / spans() * row_ + first, values);
    kept_number_ = number;
    return kept_.emplace(values, rule_);
  }

  // Near a tie either zero point is right, but the codes must go with the kernel's own.
  Choice zero_point_taken(const SpanQuantizer& quantizer, int64_t number) const {
    const Choice allowed = quantizer.zero_point();
    if (call_.actual.empty()) return allowed;
    const double taken = call_.actual[zero_points].stored(number);
    return allowed.low <= taken && taken <= allowed.high ? Choice{taken, taken} : allowed;
  }

  Call call_;
  const Tensor& x_;
  ActivationRule rule_;
  int64_t span_;
  int64_t row_;
  std::optional<SpanQuantizer> kept_;
  int64_t kept_number_ = 0;
};

// One special value leaves its whole span unchecked.
void thin_x(Tensor& x, const Signature& signature, Fill fill, Random& random) {
  const int64_t span = signature.params.integer("span");
  thin_specials(x, fill, static_cast<double>(span > 0 ? span : x.size()), random);
}

void draw_dynamic_quantize(Draw& draw) {
  const Shape x = draw.shape(/*least_rank=*/1);
  draw.outline.inputs = {x};
  constexpr int64_t whole_row = -1;
  const int64_t span = draw.one_of("span", {0, 0, whole_row, whole_row, 32, 32, 256, 16, 128, 7});
  draw.set("span", {span == whole_row ? x.back() : span});
}

}  // namespace

void add_dynamic_quantize_op(Catalogue& catalogue) {
  catalogue.add({
      .name = "dynamic_quantize",
      .summary = "Quantizes each span of x by a scale of its own: to u8 in 255 steps from "
                 "min(0, min x) to max(0, max x), with a zero point, or to s8 by max|x| / 127. A "
                 "span of zeros has codes and a zero point of 0, and any finite scale.",
      .inputs = {{.name = "x", .adjust = thin_x}},
      .params = {integer_param("span", "0",
                               "the elements along the last axis that share a scale; 0 for the "
                               "whole tensor"),
                 flag_param("symmetric", false, "s8 codes, whose zero point is 0")},
      .outputs = {{"y"}, {"scales"}, {"zero_points"}},
      .example = "dynamic_quantize f32:3x70 span=32",
      .fills = {Fill::uniform, Fill::wide, Fill::positive, Fill::negative, Fill::halves, Fill::tiny,
                Fill::trend, Fill::outliers, Fill::dominant, Fill::sparse},
      .resolve = resolve,
      .oracle = [](const Call& call) { return DynamicQuantize(call); },
      .cost = cost_per_input(4),
      .follows_decisions = true,
      .family = "quantized_products",
      .bound = "A scale is within 12u. A code or a zero point is exact, unless its quotient is "
               "within 18u of a tie, where either is right. A span with a NaN or an infinity, or "
               "whose scale is below 2·FLT_MIN, is not compared.",
      .benchmarks = {"dynamic_quantize {dtype}:512x1024 span=32 symmetric=true"},
      .draw = draw_dynamic_quantize,
  });
}

}  // namespace assay
