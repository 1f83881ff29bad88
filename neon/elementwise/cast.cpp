// cast, quantize and dequantize.
#include <algorithm>

#include "neon/families.h"
#include "neon/operands.h"
#include "neon/vector/convert.h"
#include "neon/vector/float8.h"
#include "neon/vector/loops.h"

namespace assay::neon {
namespace {

Run prepare_cast(const Call& call, uint32_t sources, uint32_t targets) {
  const Encoding from = encoding_of(call.input(0), sources),
                 to = encoding_of(call.output(), targets);
  return [=, walk = broadcast_walk(call)](const Call& each) {
    const std::byte* x = source_of(each);
    std::byte* y = target_of(each);
    walk.for_each_run(each.threads(), [&](const Offsets& at, int64_t count) {
      convert(from, x + at[1], to, y + at[0], count);
    });
  };
}

// The trip through integers rounds to even and makes 0 of a NaN.
constexpr auto to_steps = [](float32x4_t x, float32x4_t scale, float32x4_t zero_point) {
  return vcvtq_f32_s32(vcvtnq_s32_f32(x / scale)) + zero_point;
};
constexpr auto from_steps = [](float32x4_t x, float32x4_t scale, float32x4_t zero_point) {
  return (x - zero_point) * scale;
};

// Quantizes or dequantizes with a scale and a zero point for each index of an axis. These are a
// third operand of the walk, counted in channels.
class PerChannel {
 public:
  PerChannel(const Call& call, bool quantizes)
      : quantizes_(quantizes), from_(call.input(0).dtype()), to_(call.output().dtype()) {
    const Tensor x = call.input(0), quantized = quantizes ? call.output() : x;
    encoding_of(quantizes ? x : call.output(), float_dtypes);
    for (int channel = 0; channel < quantized.raw().scale_count; ++channel) {
      scales_.push_back(quantized.scale(channel));
      zero_points_.push_back(static_cast<float>(quantized.zero_point(channel)));
    }
    const auto source = byte_strides(x), target = byte_strides(call.output());
    Axes axes;
    for (int axis = 0; axis < x.rank(); ++axis) {
      axes.push_back({x.dim(axis), {target[axis], source[axis], axis == call.integer("axis")}});
    }
    walk_ = contiguous_walk(axes, {to_.bytes, from_.bytes, 1});
  }

  void run(const Call& call) const {
    walk_.for_each_run(call.threads(), [&](const Offsets& at, int64_t count) {
      const std::byte* x = source_of(call) + at[1];
      std::byte* y = target_of(call) + at[0];
      if (walk_.columns().strides[2] == 0) return within_channel(x, y, count, at[2]);
      for (int64_t done = 0; done < count; done += block_size) {
        across_channels(from_.at(x, done), to_.at(y, done), std::min(block_size, count - done),
                        at[2] + done);
      }
    });
  }

 private:
  void within_channel(const std::byte* x, std::byte* y, int64_t count, int64_t channel) const {
    Encoding from = from_, to = to_;
    Encoding& quantized = quantizes_ ? to : from;
    quantized.scale = scales_[channel];
    quantized.zero_point = static_cast<int32_t>(zero_points_[channel]);
    convert(from, x, to, y, count);
  }

  // from_ and to_ have no scales, so here they read and write stored values.
  void across_channels(const std::byte* x, std::byte* y, int64_t count, int64_t channel) const {
    float buffer[block_size];
    const float* values = from_.read(x, buffer, count);
    float* results = to_.staging(y, buffer);
    if (quantizes_) {
      transform(results, count, to_steps, values, &scales_[channel], &zero_points_[channel]);
    } else {
      transform(results, count, from_steps, values, &scales_[channel], &zero_points_[channel]);
    }
    to_.write(results, y, count);
  }

  bool quantizes_;
  Encoding from_;
  Encoding to_;
  std::vector<float> scales_;
  std::vector<float> zero_points_;
  Walk walk_;
};

Run prepare_quantize(const Call& call) {
  if (call.output().per_channel()) return prepare_class<PerChannel>(true)(call);
  return prepare_cast(call, float_dtypes, quantized_dtypes);
}

Run prepare_dequantize(const Call& call) {
  if (call.input(0).per_channel()) return prepare_class<PerChannel>(false)(call);
  return prepare_cast(call, quantized_dtypes, float_dtypes);
}

}  // namespace

void add_cast_kernels(Plugin& plugin) {
  constexpr uint64_t whole_bytes = core_dtypes | float8_dtypes;
  add_variant(plugin, "cast", "convert", whole_bytes, ASSAY_STRIDED | ASSAY_IN_PLACE,
              [](const Call& call) { return prepare_cast(call, whole_bytes, whole_bytes); });
  add_variant(plugin, "quantize", "convert", quantized_dtypes, ASSAY_STRIDED, prepare_quantize);
  add_variant(plugin, "dequantize", "convert", quantized_dtypes, ASSAY_STRIDED, prepare_dequantize);
}

}  // namespace assay::neon
