#include "datasets/fills.h"

#include <algorithm>
#include <cmath>

#include "datasets/patterns.h"
#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

Tensor make_input(const Case& test_case, size_t index, uint64_t seed, int draw) {
  const Signature& signature = test_case.signature;
  const Input& schema = input_schema(*test_case.op, index);
  const Fill fill = test_case.fill.value_or(test_case.op->fills.front());
  const std::vector<float>& scales = signature.outputs[0].quantization.scales;
  const PatternContext context{
      .input = index,
      .draw = schema.constant ? 0 : draw,
      .constant = schema.constant,
      .step = test_case.op->outputs[0].stated && !scales.empty() ? scales.front() : 1};
  Tensor tensor(signature.inputs[index]);
  Random random(stable_hash(fmt::format("{} {} {} {} {}", test_case.op->name, index,
                                        type_text(tensor.type()), name_of(fill), context.draw),
                            seed));
  fill_tensor(tensor, fill, context, random);
  if (schema.adjust) schema.adjust(tensor, signature, fill, random);
  return tensor;
}

std::vector<Tensor> draw_inputs(const Case& test_case, uint64_t seed, int draw) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < test_case.values.size(); ++i) {
    const Values& given = test_case.values[i];
    inputs.push_back(given.tensor ? *given.tensor : make_input(test_case, i, seed, draw));
  }
  return inputs;
}

// Finite values of an output, spread over it, and over several seeds if it is small.
std::vector<double> sample_output(const Case& test_case, size_t output) {
  constexpr int64_t most_from_one_seed = 128;
  constexpr size_t enough = 24;
  const Signature& signature = test_case.signature;
  const int64_t size = signature.outputs[output].size();
  const int64_t count = std::min(size, most_from_one_seed);
  const uint64_t seeds = needs_fill(test_case) && tensor_bytes(signature) < 1e5 ? 8 : 1;
  std::vector<double> values;
  for (uint64_t seed = 0; seed < seeds && values.size() < enough && size > 0; ++seed) {
    const std::vector<Tensor> inputs = draw_inputs(test_case, seed, 0);
    const Call call{inputs, signature.params, signature.outputs};
    const Oracle oracle = test_case.op->oracle(call);
    Random random(seed);
    for (int64_t i = 0; i < count; ++i) {
      const Bounded element =
          oracle(output, random.integer(i * size / count, (i + 1) * size / count - 1));
      if (!element.ignored && std::isfinite(element.value)) values.push_back(element.value);
    }
  }
  return values;
}

// Covers 0 and all but the rarest values, which would otherwise leave the rest in one step.
Quantization fit(std::vector<double> values, DType dtype) {
  std::sort(values.begin(), values.end());
  const size_t outliers = values.size() / 50;
  const double low = values.empty() ? 0 : std::min(0.0, values[outliers]);
  const double high = values.empty() ? 0 : std::max(0.0, values[values.size() - 1 - outliers]);
  const auto min = static_cast<double>(integer_range(dtype).min);
  const auto max = static_cast<double>(integer_range(dtype).max);
  const bool symmetric = dtype == DType::qsymm8 || dtype == DType::qsymm16;
  const double reach = high > low ? (symmetric ? 2 * std::max(high, -low) : high - low) : 1;

  constexpr double headroom = 1.25;
  const double scale =
      parse_real(fmt::format("{:.2g}", std::clamp(headroom * reach / (max - min), 1e-20, 1e20)));
  const double zero_point = symmetric ? 0 : std::rint((min + max - (low + high) / scale) / 2);
  return {{static_cast<float>(scale)}, {static_cast<int32_t>(std::clamp(zero_point, min, max))}};
}

}  // namespace

std::vector<Fill> suitable_fills(const Case& test_case) {
  // The input that holds the data is the first filled one that is no condition or index.
  DType dtype = DType::boolean;
  for (size_t i = 0; i < test_case.values.size() && dtype == DType::boolean; ++i) {
    if (!test_case.values[i].tensor) dtype = test_case.signature.inputs[i].dtype;
  }
  std::vector<Fill> fills = test_case.op->fills;
  std::erase_if(fills, [&](Fill fill) { return !suits(fill, dtype); });
  if (fills.empty()) fills.push_back(Fill::uniform);
  return fills;
}

std::vector<Tensor> make_inputs(const Case& test_case, uint64_t seed, int draw) {
  return draw_inputs(test_case, test_case.seed.value_or(seed), draw);
}

void fit_outputs(Case& test_case) {
  std::vector<TensorType> outputs = test_case.signature.outputs;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!is_quantized(outputs[i].dtype) || !outputs[i].quantization.scales.empty()) continue;
    outputs[i].quantization = fit(sample_output(test_case, i), outputs[i].dtype);
    test_case.stated[i] = true;
  }
  test_case.signature.outputs = std::move(outputs);
}

}  // namespace assay
