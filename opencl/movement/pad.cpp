#include <bit>
#include <cmath>

#include "opencl/kernels.h"
#include "opencl/movement/words.h"

namespace assay::opencl {
namespace {

enum Mode : int32_t { constant, reflect, edge, wrap };

struct PaddedAxis {
  Divisor size;
  int64_t before;
  int64_t kept;
  int64_t stride;

  bool is_padded() const { return size.value != kept; }
};

// The constant, as the kernel takes it.
uint64_t constant_bits(const Tensor& y, double value) {
  if (y.quantized()) {
    const int bits = 8 * bytes_of(y);
    const bool is_signed = !has_dtype(y, plugin::dtypes(ASSAY_QASYMM8, ASSAY_QASYMM16));
    const double lowest = is_signed ? -(1 << (bits - 1)) : 0;
    value = std::clamp(std::nearbyint(value / y.scale()) + y.zero_point(), lowest,
                       lowest + (1 << bits) - 1);
  }
  const uint64_t bits = has_dtype(y, float_dtypes)
                            ? std::bit_cast<uint32_t>(static_cast<float>(value))
                            : static_cast<uint64_t>(static_cast<int64_t>(value));
  return y.dtype() == ASSAY_S64 ? bits : (bits << 32 | (bits & UINT32_MAX));
}

Run prepare_pad(const Call& call) {
  require_unchanged_format(call);
  const Tensor x = call.input(0);
  const std::string_view word = call.word("mode");
  const Mode mode = word == "constant"  ? constant
                    : word == "reflect" ? reflect
                    : word == "edge"    ? edge
                                        : wrap;
  const int64_t words = words_per_element(x);

  // Innermost first. Whole unpadded rows join the axis outside them, unless it mirrors or holds.
  std::vector<PaddedAxis> axes = {{Divisor(words), 0, words, 1}};
  int64_t origin = 0;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    const int64_t before = call.integers("before")[axis];
    const int64_t cropped = std::max<int64_t>(-before, 0);
    const int64_t kept = x.dim(axis) - cropped + std::min<int64_t>(call.integers("after")[axis], 0);
    const PaddedAxis outer{Divisor(call.output().dim(axis)), before + cropped, kept,
                           x.stride(axis) * words};
    origin += cropped * outer.stride;
    PaddedAxis& inner = axes.back();
    const int64_t length = inner.kept;
    if (!inner.is_padded() && outer.stride == length * inner.stride &&
        (mode == constant || mode == wrap || length == 1 || !outer.is_padded())) {
      inner = {Divisor(outer.size.value * length), outer.before * length, kept * length,
               inner.stride};
    } else {
      axes.push_back(outer);
    }
  }
  const PaddedAxis row = axes.front();
  axes.erase(axes.begin());

  const Split split = split_for_words(call);
  const int64_t rows = call.output().size() * words / row.size.value;
  return [=, walk = Walk::over_rows(call, split, rows, row.size.value),
          kernel = movement_kernel(call, split, "pad"), outer_axes = Buffer(call, axes),
          rank = static_cast<int32_t>(axes.size()),
          value = constant_bits(call.output(), call.real("value"))](const Call& call) {
    walk(kernel, call, call.input(0), call.output(), outer_axes, rank, row, origin, mode,
         format_of(call.output()), value);
  };
}

}  // namespace

void add_pad(plugin::Plugin& plugin) {
  add_kernel(plugin, "pad", "vectors", core_dtypes, 0, prepare_pad);
}

}  // namespace assay::opencl
