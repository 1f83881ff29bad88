#include "datasets/fills.h"

#include <algorithm>
#include <cmath>

#include "datasets/patterns.h"
#include "datasets/patterns/specials.h"
#include "framework/case/case_line.h"
#include "framework/case/values_in_file.h"
#include "framework/support/text.h"

namespace assay {
namespace {

Fill fill_of(const Case& test_case) { return test_case.fill.value_or(test_case.op->fills.front()); }

// The last that a parameter `axis` or `axes` names, if the input has it.
std::optional<int> named_axis(const Params& params, const TensorType& input) {
  for (const ParamValue& param : params.values) {
    if ((param.name != "axis" && param.name != "axes") || param.integers.empty()) continue;
    const int64_t axis = param.integers.back();
    if (0 <= axis && axis < input.rank()) return static_cast<int>(axis);
  }
  return std::nullopt;
}

Tensor make_input(const Case& test_case, size_t index, uint64_t seed, int draw) {
  const Signature& signature = test_case.signature;
  const Input& schema = input_schema(*test_case.op, index);
  const Fill fill = fill_of(test_case);
  const std::vector<float>& scales = signature.outputs[0].quantization.scales;
  const bool has_stated_scale = test_case.op->outputs[0].stated && !scales.empty();
  const PatternContext context{.input = index,
                               .draw = schema.constant ? 0 : draw,
                               .constant = schema.constant,
                               .step = has_stated_scale ? scales.front() : 1,
                               .axis = named_axis(signature.params, signature.inputs[index])};
  Tensor tensor(signature.inputs[index]);
  const std::string identity = fmt::format("{} {} {} {} {}", test_case.op->name, index,
                                           type_text(tensor.type()), name_of(fill), context.draw);
  Random random(stable_hash(identity, seed));
  fill_tensor(tensor, fill, context, random);
  if (schema.adjust) schema.adjust(tensor, signature, fill, random);
  if (fill == Fill::special) vary_nans(tensor, random);
  return tensor;
}

std::vector<Tensor> draw_inputs(const Case& test_case, uint64_t seed, int draw) {
  std::vector<Tensor> inputs;
  for (size_t i = 0; i < test_case.values.size(); ++i) {
    const Values& given = test_case.values[i];
    inputs.push_back(is_given(given) ? read_given(given, test_case.signature.inputs[i])
                                     : make_input(test_case, i, seed, draw));
  }
  if (fill_of(test_case) == Fill::special) quiet_dropped_nans(test_case, inputs);
  return inputs;
}

// Whether the size of the values depends much on the seed.
bool has_variants(Fill fill) {
  return fill == Fill::trend || fill == Fill::outliers || fill == Fill::dominant ||
         fill == Fill::sparse;
}

// Those far above the median size would leave the rest in a few steps. They saturate instead.
void drop_outlying(std::vector<double>& values) {
  std::vector<double> sizes;
  for (const double value : values) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return;
  std::ranges::sort(sizes);
  const double limit = 16 * sizes[sizes.size() / 2];
  std::erase_if(values, [&](double value) { return std::abs(value) > limit; });
}

// Finite values of an output, spread over it, and over several seeds if it is small.
std::vector<double> sample_output(const Case& test_case, size_t output) {
  constexpr int64_t most_from_one_seed = 128;
  constexpr size_t enough = 24;
  const Signature& signature = test_case.signature;
  const int64_t size = signature.outputs[output].size();
  if (size == 0) return {};
  const int64_t count = std::min(size, most_from_one_seed);
  const bool worth_redrawing = needs_fill(test_case) && tensor_bytes(signature) < 1e5;
  const uint64_t seeds = worth_redrawing ? 8 : 1;
  const uint64_t fewest_seeds = has_variants(fill_of(test_case)) ? 3 : 1;
  std::vector<double> values;
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    if (seed >= fewest_seeds && values.size() >= enough) break;
    const std::vector<Tensor> inputs = draw_inputs(test_case, seed, /*draw=*/0);
    const Call call{inputs, signature.params, signature.outputs};
    const Oracle oracle = test_case.op->oracle(call);
    Random random(seed);
    for (int64_t i = 0; i < count; ++i) {
      const int64_t first = i * size / count;
      const int64_t last = (i + 1) * size / count - 1;
      const Bounded element = oracle(output, random.integer(first, last));
      if (!element.ignored && std::isfinite(element.value)) values.push_back(element.value);
    }
  }
  if (fill_of(test_case) == Fill::outliers) drop_outlying(values);
  return values;
}

// Covers 0 and all but the rarest values, which would otherwise leave the rest in one step.
Quantization fit(std::vector<double> values, DType dtype) {
  std::ranges::sort(values);
  const size_t outliers = values.size() / 50;
  const double low = values.empty() ? 0 : std::min(0.0, values[outliers]);
  const double high = values.empty() ? 0 : std::max(0.0, values[values.size() - 1 - outliers]);
  const auto min = static_cast<double>(integer_range(dtype).min);
  const auto max = static_cast<double>(integer_range(dtype).max);
  const bool symmetric = info_of(dtype).symmetric;
  const double width = symmetric ? 2 * std::max(high, -low) : high - low;
  const double reach = high > low ? width : 1;

  constexpr double headroom = 1.25;
  const double exact_scale = std::clamp(headroom * reach / (max - min), 1e-20, 1e20);
  // Two digits keep the case line short.
  const double scale = parse_real(fmt::format("{:.2g}", exact_scale));
  const double zero_point = symmetric ? 0 : std::rint((min + max - (low + high) / scale) / 2);
  return {.scales = {static_cast<float>(scale)},
          .zero_points = {static_cast<int32_t>(std::clamp(zero_point, min, max))}};
}

// That of the first filled input that is no condition.
DType data_dtype(const Case& test_case) {
  for (size_t i = 0; i < test_case.values.size(); ++i) {
    const DType dtype = test_case.signature.inputs[i].dtype;
    if (!is_given(test_case.values[i]) && dtype != DType::boolean) return dtype;
  }
  return DType::boolean;
}

}  // namespace

std::vector<Fill> suitable_fills(const Case& test_case) {
  const DType dtype = data_dtype(test_case);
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
