#include "tests/fast_paths/mobile/values.h"

#include <array>

namespace score::mobile {
namespace {

template <typename Stored>
Floats centred(const Tensor& tensor) {
  Floats steps(tensor.size());
  if (steps.empty()) return steps;
  const Stored* stored = tensor.data<Stored>();
  int64_t channels = 1;
  int64_t run = std::ssize(steps);
  if (tensor.per_channel()) {
    channels = tensor.raw().scale_count;
    run = tensor.size(tensor.raw().scale_axis + 1, tensor.rank());
  }
  for (int64_t first = 0; first < std::ssize(steps); first += run) {
    const int32_t zero_point = tensor.zero_point(first / run % channels);
    for (int64_t i = first; i < first + run; ++i) {
      steps[i] = static_cast<float>(stored[i] - zero_point);
    }
  }
  return steps;
}

}  // namespace

Floats steps_of(const Tensor& tensor) {
  if (!tensor.quantized()) return load(tensor);
  return tensor.dtype() == ASSAY_QASYMM8 ? centred<uint8_t>(tensor) : centred<int8_t>(tensor);
}

Doubles reals_of(const Tensor& tensor) {
  const Floats steps = steps_of(tensor);
  const double scale = tensor.scale();
  Doubles reals(steps.size());
  for (size_t i = 0; i < steps.size(); ++i) reals[i] = scale * steps[i];
  return reals;
}

void require_8_bits(const Tensor& tensor) {
  require(assay::plugin::element_bytes(tensor.dtype()) == 1, "an operand is wider than 8 bits");
}

bool same_quantization(const Tensor& a, const Tensor& b) {
  return a.scale() == b.scale() && a.zero_point() == b.zero_point();
}

double dot(const float* a, const float* b, int64_t count) {
  std::array<double, 4> lanes{};
  int64_t k = 0;
  for (; k + 4 <= count; k += 4) {
    for (int lane = 0; lane < 4; ++lane) lanes[lane] += double{a[k + lane]} * b[k + lane];
  }
  double sum = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
  for (; k < count; ++k) sum += double{a[k]} * b[k];
  return sum;
}

}  // namespace score::mobile
