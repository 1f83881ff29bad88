#include "validation/vacuity.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>

#include "framework/op/block.h"
#include "framework/support/parallel.h"

namespace assay {
namespace {

// Outputs that a kernel can write without reading its inputs.
enum Constant : uint8_t { zero_bytes, real_zeros, ones, constant_count };

double stored_value(Constant constant, DType dtype, double zero_point) {
  switch (constant) {
    case real_zeros:
      return zero_point;
    case ones: {
      const bool at_top =
          !is_float(dtype) && zero_point == static_cast<double>(integer_range(dtype).max);
      return at_top ? zero_point - 1 : zero_point + 1;
    }
    default:
      return 0;
  }
}

// `element`, with the constant in place of its value.
OutputElement replaced(OutputElement element, Constant constant, DType dtype) {
  element.stored = stored_value(constant, dtype, element.zero_point);
  element.integer = is_float(dtype) ? 0 : static_cast<int64_t>(element.stored);
  return element;
}

// Whether a kernel without any error but the output's rounding, or a flush, gives this.
bool is_true_value(const Bounded& expected, const OutputElement& element, DType dtype,
                   const Tolerance& tolerance) {
  // Requantization makes anything of a NaN.
  if (!is_float(dtype) && std::isnan(expected.value) && tolerance.requantizes) return false;
  const ElementRule exact(dtype, {.requantizes = false});
  return exact.error_ratio({.value = expected.value, .stored = expected.stored}, element) <= 1;
}

// What the elements seen so far say of each constant. Threads only ever set the flags.
struct Trial {
  std::array<std::atomic<bool>, constant_count> rejected = {};
  std::array<std::atomic<bool>, constant_count> untrue = {};
  std::atomic<bool> compared_any = false;

  bool is_over() const { return rejected[zero_bytes] && rejected[real_zeros]; }

  void add(const Block& block, const Tensor& actual, const Tolerance& tolerance) {
    const DType dtype = actual.dtype();
    const ElementRule rule(dtype, tolerance);
    for (int64_t i = 0; i < std::ssize(block.elements) && !is_over(); ++i) {
      const Bounded& expected = block.elements[i];
      if (expected.ignored) continue;
      if (!compared_any) compared_any = true;
      const OutputElement got = element_at(actual, flat_index(block, i));
      for (const Constant constant : {zero_bytes, real_zeros, ones}) {
        if (rejected[constant]) continue;
        const OutputElement element = replaced(got, constant, dtype);
        if (rule.error_ratio(expected, element) > 1) {
          rejected[constant] = true;
        } else if (!untrue[constant] && !is_true_value(expected, element, dtype, tolerance)) {
          untrue[constant] = true;
        }
      }
    }
  }
};

std::vector<Tensor> outputs_of(Constant constant, std::span<const TensorType> types) {
  std::vector<Tensor> outputs;
  for (const TensorType& type : types) {
    Tensor& output = outputs.emplace_back(type);
    for (int64_t i = 0; i < output.size(); ++i) {
      output.set_stored(i, stored_value(constant, type.dtype, type.zero_point_at(i)));
    }
  }
  return outputs;
}

}  // namespace

bool is_vacuous(const Comparison& comparison, std::span<const Tensor> actual) {
  // Nearly always the first few elements reject every constant, and no further block is computed.
  Trial trial;
  Answers::Reader answers(comparison.answers);
  const auto try_block = [&](int64_t number, size_t thread) {
    if (trial.is_over()) return;
    const Block& block = answers.block(number, thread);
    trial.add(block, actual[block.output], comparison.tolerance);
  };
  parallel_for(comparison.answers.block_count(), comparison.answers.threads(), try_block);
  if (trial.is_over()) return false;
  if (!trial.compared_any) return comparison.answers.block_count() > 0;

  // Errors that are each within their bound may still be rejected together.
  const auto passes_untruly = [&](Constant constant) {
    if (trial.rejected[constant] || !trial.untrue[constant]) return false;
    if (!comparison.tolerance.statistical) return true;
    const std::vector<Tensor> useless =
        outputs_of(constant, comparison.test_case.signature.outputs);
    return compare(comparison, useless).status == Status::pass;
  };
  const bool answer_is_zero = !trial.rejected[real_zeros] && !trial.untrue[real_zeros];
  return std::ranges::any_of(std::array{zero_bytes, real_zeros}, passes_untruly) ||
         (answer_is_zero && passes_untruly(ones));
}

}  // namespace assay
