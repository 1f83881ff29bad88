// Kernels that score the checker. Each family is one implementation with variants, so that a faulty
// kernel differs from a correct one by its fault alone.
#pragma once

#include <assay/plugin.hpp>
#include <cmath>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace score {

using assay::plugin::Call;
using assay::plugin::dtypes;
using assay::plugin::require;
using assay::plugin::Tensor;
using Floats = std::vector<float>;
using Sizes = std::vector<int64_t>;
using Run = std::function<void(const Call&)>;
// Gives the run step, which may keep state between runs.
using Prepare = std::function<Run(const Call&)>;

inline constexpr uint32_t f32 = dtypes(ASSAY_F32);
inline constexpr uint32_t f16 = dtypes(ASSAY_F16);
inline constexpr uint32_t bf16 = dtypes(ASSAY_BF16);
inline constexpr uint32_t floats = f32 | f16 | bf16;
inline constexpr uint32_t q8 = dtypes(ASSAY_QASYMM8, ASSAY_QASYMM8_SIGNED);

// A name is "correct.WHAT", or "FAULT_CLASS.WHAT". It is put between the prefix and the op.
class Kernels {
 public:
  explicit Kernels(assay::plugin::Plugin& plugin, std::string prefix = "")
      : plugin_(plugin), prefix_(std::move(prefix)) {}

  void add(assay::plugin::Description description, const Prepare& prepare);
  void add(assay::plugin::Description description, const Run& run);
  // For a kernel whose result may have another dtype than its first input.
  void add_mixed(assay::plugin::Description description, const Prepare& prepare);

 private:
  assay::plugin::Plugin& plugin_;
  std::string prefix_;
};

template <typename Variant>
Run variant(void (*kernel)(const Call&, Variant), Variant chosen) {
  return [=](const Call& call) { kernel(call, chosen); };
}

// Dense tensors of a float, quantized or s32 dtype, to and from real values.
Floats load(const Tensor& tensor);
void store(const Tensor& tensor, const Floats& values);
int32_t stored_at(const Tensor& tensor, int64_t index);
// Saturates.
void store_q8(const Tensor& tensor, int64_t index, double stored);

float round_to_f16(float value);
// Keeps the leading bits of the significand, rounding to nearest or toward zero.
float keep_bits(float value, int bits, bool nearest = true);
inline float max_with_nan(float a, float b) { return a > b || std::isnan(a) ? a : b; }

// A tensor seen as [outer, length, inner] around an axis.
struct Around {
  Around(const Tensor& tensor, int64_t axis);
  int64_t rows() const { return outer * inner; }
  int64_t at(int64_t row, int64_t i) const {
    return (row / inner * length + i) * inner + row % inner;
  }
  Floats row(const Floats& values, int64_t row) const;

  int64_t outer;
  int64_t length;
  int64_t inner;
};

// The element of `operand` that broadcasts to `index` of `result`, among their leading axes.
int64_t broadcast_index(const Tensor& operand, const Tensor& result, int64_t index,
                        int skipped_axes = 0);
// The strides of a dense `shape` under broadcasting to `rank` axes.
Sizes broadcast_strides(std::span<const int64_t> shape, int rank);

void add_convolutions(Kernels& kernels);
void add_elementwise(Kernels& kernels);
void add_memory(Kernels& kernels);
void add_movement(Kernels& kernels);
void add_normalization(Kernels& kernels);
void add_opencl(Kernels& kernels);
void add_products(Kernels& kernels);
void add_quantized(Kernels& kernels);
void add_reductions(Kernels& kernels);
void add_suppression(Kernels& kernels);
void add_windows(Kernels& kernels);

}  // namespace score
