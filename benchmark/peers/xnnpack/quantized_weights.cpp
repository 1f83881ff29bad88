// fully_connected and matmul_nbits with f32 activations and weights of 8 or 4 bits.
#include "operator.h"

namespace assay::peers::xnnpack {
namespace {

// The inputs of matmul_nbits.
constexpr int scales_input = 2;
constexpr int zero_points_input = 3;
constexpr int nbits_bias_input = 4;

int64_t rows_of(const Call& call) { return call.input(0).size(0, call.input(0).rank() - 1); }

// What the operators of both ops are created from.
struct Layer {
  explicit Layer(const Call& call)
      : depth(call.input(0).dim(-1)), columns(call.output().dim(-1)), weights(input_data(call, 1)) {
    require(call.input(0).dtype() == ASSAY_F32 && call.output().dtype() == ASSAY_F32, "not f32");
    require(depth > 0 && call.output().size() > 0, "an empty tensor");
    const bool is_nbits = call.op() == "matmul_nbits";
    require(!is_nbits || !has_input(call, zero_points_input), "zero points");
    const int bias_input = is_nbits ? nbits_bias_input : 2;
    if (has_input(call, bias_input)) {
      require(call.input(bias_input).dtype() == ASSAY_F32, "the bias's dtype");
      const float* given = call.input(bias_input).data<float>();
      bias.assign(given, given + columns);
    }
    if (!is_nbits) limits = clamp_of(call);
  }

  // `format` is the arguments that describe the weights.
  template <typename Create, typename... Format>
  Handle create_with(Create function, Format... format) const {
    return create(function, depth, columns, depth, columns, format..., weights,
                  bias.empty() ? nullptr : bias.data(), static_cast<float>(limits.low),
                  static_cast<float>(limits.high), /*flags=*/0,
                  /*code_cache=*/nullptr, /*weights_cache=*/nullptr);
  }

  // The operators on f32 activations add the bias before they apply a row's scale.
  void divide_bias_by(const std::vector<float>& scales) {
    std::transform(bias.begin(), bias.end(), scales.begin(), bias.begin(), std::divides());
  }

  int64_t depth;
  int64_t columns;
  Data weights;
  std::vector<float> bias;
  Limits limits;
};

// One for each row of the weights.
std::vector<float> row_scales(const Call& call) {
  const Tensor w = call.input(1);
  std::vector<float> scales(w.dim(0));
  if (call.op() == "matmul_nbits") {
    const Tensor given = call.input(scales_input);
    require(given.dtype() == ASSAY_F32 && given.dim(1) == 1, "it takes one f32 scale for a row");
    std::copy_n(given.data<float>(), scales.size(), scales.begin());
    return scales;
  }
  for (int64_t row = 0; row < w.dim(0); ++row) {
    require(w.zero_point(row) == 0, "signed weights must have zero point 0");
    scales[row] = w.scale(row);
  }
  return scales;
}

enum class Activations : uint8_t { real, quantized };

template <typename Create>
Handle by_8_bits(const Call& call, Create function, Activations activations) {
  const uint64_t signed_bytes = dtypes(ASSAY_QSYMM8, ASSAY_QASYMM8_SIGNED);
  require((dtypes(call.input(1).dtype()) & signed_bytes) != 0, "the weights' dtype");
  Layer layer(call);
  const std::vector<float> scales = row_scales(call);
  if (activations == Activations::real) layer.divide_bias_by(scales);
  return layer.create_with(function, scales.data());
}

template <typename Create>
Handle by_4_bits(const Call& call, Create function, Activations activations) {
  const AssayDType dtype = call.input(1).dtype();
  const bool may_be_signed = activations == Activations::quantized;
  require(dtype == ASSAY_U4 || (dtype == ASSAY_S4 && may_be_signed), "the weights' dtype");
  Layer layer(call);
  require(layer.depth % 2 == 0, "a row that starts inside a byte");
  const uint8_t zero_point = dtype == ASSAY_U4 ? 8 : 0;
  const std::vector<float> scales = row_scales(call);
  if (activations == Activations::real) layer.divide_bias_by(scales);
  return layer.create_with(function, zero_point, scales.data());
}

template <typename Create>
Handle by_4_bit_blocks(const Call& call, Create function) {
  require(call.input(1).dtype() == ASSAY_U4, "the weights' dtype");
  require(call.input(scales_input).dtype() == ASSAY_BF16, "its blocks' scales are bf16");
  constexpr uint8_t zero_point = 8;
  return Layer(call).create_with(function, call.integer("block"), zero_point,
                                 input_data(call, scales_input));
}

// Two operators, both timed: one quantizes each row of x, and the other multiplies those codes.
class QuantizingProduct {
 public:
  template <typename Steps>
  QuantizingProduct(const Call& call, Steps steps, Handle product)
      : codes_(call.input(0).size() + XNN_EXTRA_BYTES),
        quantizations_(rows_of(call) + XNN_EXTRA_QUANTIZATION_PARAMS),
        quantize_(quantizer(call)),
        multiply_(multiplier(call, steps, std::move(product))) {
    call.report_workspace(codes_.size() + std::span(quantizations_).size_bytes());
  }

  void run(const Call& call) {
    const Data codes{codes_.data()};
    const Data quantizations{quantizations_.data()};
    quantize_.run_on({.a = input_data(call, 0), .b = quantizations, .y = codes});
    multiply_.run_on({.a = codes, .b = quantizations, .y = {call.output().data<void>()}});
  }

 private:
  template <typename Steps>
  static Operator::Setup with_quantizations(Steps steps) {
    return [=](xnn_operator_t op, void* /*workspace*/, const Operands& at) {
      return steps.setup(op, at.a, at.y, at.b);
    };
  }

  static Operator quantizer(const Call& call) {
    const int64_t depth = call.input(0).dim(-1);
    const auto steps = STEPS_OF(convert_nc_f32_qd8);
    Handle op = create(steps.create, /*flags=*/0);
    check(steps.reshape(op.get(), rows_of(call), depth, depth, depth, thread_pool(call)));
    return {call, std::move(op), with_quantizations(steps)};
  }

  template <typename Steps>
  static Operator multiplier(const Call& call, Steps steps, Handle op) {
    check(steps.reshape(op.get(), rows_of(call), thread_pool(call)));
    return {call, std::move(op), with_quantizations(steps)};
  }

  std::vector<int8_t> codes_;
  std::vector<xnn_quantization_params> quantizations_;
  Operator quantize_;
  Operator multiply_;
};

QuantizingProduct qd8_qc8w(const Call& call) {
  const auto steps = STEPS_OF(fully_connected_nc_qd8_f32_qc8w);
  return {call, steps, by_8_bits(call, steps.create, Activations::quantized)};
}

QuantizingProduct qd8_qc4w(const Call& call) {
  const auto steps = STEPS_OF(fully_connected_nc_qd8_f32_qc4w);
  return {call, steps, by_4_bits(call, steps.create, Activations::quantized)};
}

QuantizingProduct qd8_qb4w(const Call& call) {
  const auto steps = STEPS_OF(fully_connected_nc_qd8_f32_qb4w);
  return {call, steps, by_4_bit_blocks(call, steps.create)};
}

Operator f32_qc8w(const Call& call) {
  const auto steps = STEPS_OF(fully_connected_nc_f32_qc8w);
  return reshaped(call, steps, by_8_bits(call, steps.create, Activations::real), rows_of(call));
}

Operator f32_qc4w(const Call& call) {
  const auto steps = STEPS_OF(fully_connected_nc_f32_qc4w);
  return reshaped(call, steps, by_4_bits(call, steps.create, Activations::real), rows_of(call));
}

}  // namespace

void add_quantized_weights(Plugin& plugin) {
  const auto add = [&](const std::string& op, const char* name, const std::string& contract,
                       auto prepare) {
    plugin::Description description = needs("fully_connected", f32);
    description.name = op + "_" + name;
    description.op = op;
    description.dtypes = f32;
    description.contract = contract;
    plugin.add(std::move(description), prepare);
  };
  const std::string by_rows = "activations=uint8/row";
  // It refuses to create these operators with any other scale.
  const std::string normal_scales = "domain.scales=1.2e-38,inf";
  add("fully_connected", "qd8_qc8w", by_rows, qd8_qc8w);
  add("fully_connected", "f32_qc8w", "", f32_qc8w);
  add("matmul_nbits", "qd8_qc4w", by_rows, qd8_qc4w);
  add("matmul_nbits", "qd8_qb4w", by_rows + " " + normal_scales, qd8_qb4w);
  add("matmul_nbits", "f32_qc4w", normal_scales, f32_qc4w);
}

}  // namespace assay::peers::xnnpack
