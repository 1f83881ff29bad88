#include "datasets/onnx/work.h"

#include <algorithm>

namespace assay::onnx {
namespace {

// These do about one operation for each element that they read or write.
constexpr std::string_view light_ops =
    "Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh BatchNormalization Bernoulli "
    "BitCast BitShift BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Cast CastLike Ceil Celu "
    "CenterCropPad Clip Col2Im Compress Concat ConstantOfShape Cos Cosh CumProd CumSum "
    "DepthToSpace DequantizeLinear Div Dropout DynamicQuantizeLinear Elu Equal Erf Exp Expand "
    "EyeLike Floor Gather GatherElements GatherND Gelu GlobalAveragePool GlobalLpPool "
    "GlobalMaxPool Greater GreaterOrEqual GridSample GroupNormalization HardSigmoid HardSwish "
    "Hardmax InstanceNormalization IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log "
    "LogSoftmax LpNormalization Max MaxUnpool Mean MeanVarianceNormalization Min Mish Mod Mul "
    "Multinomial Neg NonZero Not OneHot Or PRelu Pad Pow QuantizeLinear RMSNormalization "
    "RandomNormal RandomNormalLike RandomUniform RandomUniformLike Range Reciprocal Relu Resize "
    "ReverseSequence RotaryEmbedding Round Scatter ScatterElements ScatterND Selu Shrink Sigmoid "
    "Sign Sin Sinh Slice Softmax Softplus Softsign SpaceToDepth Split Sqrt Sub Sum Swish Tan Tanh "
    "TensorScatter ThresholdedRelu Tile TopK Transpose Trilu Unique Upsample Where Xor";

double size_of(const Shape& shape) { return static_cast<double>(element_count(shape)); }

double length_of(const Step& step, size_t input, int axis) {
  const Shape& shape = step.shape(input);
  if (shape.empty()) decline("an input is a scalar");
  return static_cast<double>(axis < 0 ? shape.back() : shape.front());
}

// The elements under each index of the first axis.
double slice_size(const Step& step, size_t input) {
  return size_of(step.shape(input)) / std::max(length_of(step, input, 0), 1.0);
}

double elements_read(const Step& step) {
  double elements = 0;
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    if (step.has_input(index)) elements += size_of(step.shape(index));
  }
  return elements;
}

// The terms of all the sums of products, where `results` is the size of the first output.
std::optional<double> product_terms(Step& step, double results) {
  const std::string& op = step.node.op;
  if (is_one_of(op, {"MatMul", "MatMulInteger", "QLinearMatMul", "MatMulNBits", "MatMulBnb4",
                     "DynamicQuantizeMatMul", "MatMulIntegerToFloat"})) {
    return results * length_of(step, 0, -1);
  }
  if (is_one_of(op, {"Gemm", "FusedGemm", "QGemm"})) {
    return results * length_of(step, 0, step.integer("transA", 0) != 0 ? 0 : -1);
  }
  if (is_one_of(op, {"Conv", "ConvInteger", "FusedConv", "DeformConv"})) {
    return results * slice_size(step, 1);
  }
  if (op == "QLinearConv") return results * slice_size(step, 3);
  if (op == "ConvTranspose") return size_of(step.shape(0)) * slice_size(step, 1);
  const auto rows = [&] { return size_of(step.shape(0)) / std::max(length_of(step, 0, -1), 1.0); };
  if (is_one_of(op, {"LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"})) {
    return rows() * (size_of(step.shape(1)) + size_of(step.shape(2)));
  }
  if (op == "QMoE") {
    const double bytes =
        slice_size(step, 2) + slice_size(step, 5) + (step.has_input(8) ? slice_size(step, 8) : 0);
    const auto bits = std::max<int64_t>(step.integer("expert_weight_bits", 4), 1);
    return rows() * static_cast<double>(step.integer("k", 1)) * bytes * 8 /
           static_cast<double>(bits);
  }
  // As a plain product, which is more than an FFT needs.
  if (op == "STFT") {
    return results * (step.has_input(2) ? size_of(step.shape(2)) : step.input_scalar(3));
  }
  return std::nullopt;
}

std::optional<double> work_by_rule(Step& step, const std::vector<Value>& outputs) {
  const std::string& op = step.node.op;
  if (outputs.empty() || !outputs[0].shape) return std::nullopt;
  const double results = size_of(*outputs[0].shape);
  if (!is_one_of(step.node.domain, {"", "com.microsoft"})) return std::nullopt;
  if (const std::optional<double> terms = product_terms(step, results)) return 2 * *terms;
  if (is_one_of(op, {"MaxPool", "AveragePool", "LpPool"})) {
    double taps = 1;
    for (const int64_t length : step.integers("kernel_shape")) taps *= static_cast<double>(length);
    return results * std::max(taps, 1.0);
  }
  // Each kept box may be compared with every other.
  if (op == "NonMaxSuppression") return std::max(results, 1.0) * size_of(step.shape(0));
  const bool is_light =
      op.starts_with("Reduce") || std::ranges::count(split(light_ops, ' '), op) > 0;
  if (is_light) return std::max(results, elements_read(step));
  return std::nullopt;
}

}  // namespace

std::optional<double> unmapped_work(Step step, const std::vector<Value>& outputs) {
  try {
    const std::optional<double> work = work_by_rule(step, outputs);
    if (work && *work < 0) return std::nullopt;  // of a malformed node
    return work;
  } catch (const NotMappable&) {
    return std::nullopt;
  }
}

}  // namespace assay::onnx
