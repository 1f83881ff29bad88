// dynamic_quantize, and the ops that decode blocks.
#include <algorithm>

#include "tests/score/language/activations.h"
#include "tests/score/language/language.h"
#include "tests/score/language/weights.h"

namespace score::language {
namespace {

void dynamic_quantize(const Call& call, Quantizer rule) {
  const Floats x = load(call.input(0));
  rule.span = call.integer("span");
  rule.has_zero_point = !call.flag("symmetric");
  const int64_t length = rule.span == 0 ? std::ssize(x) : call.input(0).dim(-1);
  auto* codes = call.output(0).data<uint8_t>();
  auto* scales = call.output(1).data<float>();
  auto* zero_points = call.output(2).data<uint8_t>();
  for (int64_t first = 0; first < std::ssize(x); first += length) {
    const QuantizedRow row = quantize(std::span(x).subspan(first, length), rule);
    for (int64_t i = 0; i < length; ++i) {
      *codes++ = static_cast<int>(row.codes[i] + row.zero_points[i / row.span]);
    }
    scales = std::ranges::copy(row.scales, scales).out;
    for (const float zero_point : row.zero_points) *zero_points++ = static_cast<int>(zero_point);
  }
}

enum class Decoding : uint8_t { right, through_f16, flushes_scales, clamps_indices };

Floats decoded(const Tensor& blocks, Decoding decoding) {
  const bool flushes = decoding == Decoding::flushes_scales;
  Floats values =
      unpack(blocks, flushes ? Unpacking::flushes_subnormal_scales : Unpacking::right).values();
  if (decoding == Decoding::through_f16)
    std::ranges::transform(values, values.begin(), round_to_f16);
  return values;
}

void dequantize(const Call& call, Decoding decoding) {
  store(call.output(), decoded(call.input(0), decoding));
}

void gather(const Call& call, Decoding decoding) {
  const Floats table = decoded(call.input(0), decoding);
  const Around around(call.input(0), call.integer("axis"));
  const Tensor indices = call.input(1);
  Floats y(call.output().size());
  for (int64_t row = 0; row < around.outer * indices.size(); ++row) {
    int64_t index = indices.data<int32_t>()[row % indices.size()];
    if (index < 0) index = decoding == Decoding::clamps_indices ? 0 : index + around.length;
    if (index < 0 || index >= around.length) continue;
    const int64_t from = row / indices.size() * around.length + index;
    std::copy_n(table.begin() + from * around.inner, around.inner, y.begin() + row * around.inner);
  }
  store(call.output(), y);
}

}  // namespace

void add_conversions(Kernels& kernels) {
  const auto add_quantizer = [&](const char* name, const Quantizer& rule) {
    kernels.add_mixed(
        {.name = name, .op = "dynamic_quantize", .dtypes = f32, .traits = ASSAY_FINITE_ONLY},
        [=](const Call& call) {
          require(call.input(0).size() > 0, "an empty input");
          return variant(dynamic_quantize, rule);
        });
  };
  add_quantizer("correct.by_division", {});
  add_quantizer("activations.truncated", {.ties = Ties::truncated});
  add_quantizer("activations.range_without_zero", {.fault = QuantizerFault::range_without_zero});
  add_quantizer("activations.range_without_tail", {.fault = QuantizerFault::skips_tail_in_range});
  add_quantizer("activations.truncated_zero_point",
                {.fault = QuantizerFault::truncates_zero_point});

  const auto add_decoder = [&](const char* name, const char* op, const Run& run) {
    kernels.add_mixed({.name = name, .op = op, .dtypes = unpacked_blocks}, [=](const Call& call) {
      require(has_dtype(call.output(), floats), "the output's dtype");
      require(call.input_count() == 1 || call.input(1).dtype() == ASSAY_S32, "the indices' dtype");
      return run;
    });
  };
  add_decoder("correct.in_f32", "dequantize", variant(dequantize, Decoding::right));
  add_decoder("format.through_f16", "dequantize", variant(dequantize, Decoding::through_f16));
  add_decoder("format.flushed_scale", "dequantize", variant(dequantize, Decoding::flushes_scales));
  add_decoder("correct.in_f32", "gather", variant(gather, Decoding::right));
  add_decoder("index.clamped", "gather", variant(gather, Decoding::clamps_indices));
}

}  // namespace score::language
