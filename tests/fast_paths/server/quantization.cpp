// quantize.
#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

// Quantizes a range of elements with one channel's scale and zero point.
void quantize_range(const Call& call, Range range, int64_t channel) {
  const float* x = call.input(0).data<float>();
  const Tensor output = call.output();
  uint8_t* y = output.data<uint8_t>();
  const double scale = output.scale(channel);
  const double zero_point = output.zero_point(channel);
  const double lowest = output.dtype() == ASSAY_QASYMM8 ? 0 : -128;
  for (int64_t i = range.begin; i < range.end; ++i) {
    const double steps = std::isnan(x[i]) ? 0 : std::rint(x[i] / scale);
    const double stored = std::clamp(steps + zero_point, lowest, lowest + 255);
    y[i] = static_cast<uint8_t>(static_cast<int>(stored));
  }
}

// How many elements in a row have the same scale.
int64_t channel_run(const Tensor& y) {
  return y.per_channel() ? y.size(y.raw().scale_axis + 1, y.rank()) : y.size();
}

// The first `first_run` elements of the range share a channel.
void quantize_channels(const Call& call, Range range, int64_t first_run) {
  const int64_t run = channel_run(call.output());
  const int64_t channels = call.output().raw().scale_count;
  int64_t channel = range.begin / run % channels;
  int64_t count = first_run;
  for (int64_t first = range.begin; first < range.end;) {
    quantize_range(call, {first, std::min(first + count, range.end)}, channel);
    first += count;
    count = run;
    if (++channel == channels) channel = 0;
  }
}

// A large tensor is shared among threads by elements, whatever its channels.
void threaded_channels(const Call& call, bool faulty) {
  const int64_t count = call.output().size();
  const int64_t run = channel_run(call.output());
  const int64_t threads = count >= 32768 ? call.threads() : 1;
  for (int64_t thread = 0; thread < threads; ++thread) {
    const Range range = part_of(count, threads, thread);
    // The slip: a thread that starts inside a channel takes a whole run of it.
    quantize_channels(call, range, faulty ? run : run - range.begin % run);
  }
}

// As cvtps2dq, which gives the lowest integer for whatever does not fit.
int64_t convert_to_s32(float value) {
  return std::abs(value) < 0x1p31F ? std::lrint(value) : INT32_MIN;
}

// Whole blocks under one scale are converted to s32, and saturate as they are narrowed.
void packed_blocks(const Call& call, bool faulty) {
  const Tensor output = call.output();
  const int64_t count = output.size();
  if (output.per_channel()) return quantize_channels(call, {0, count}, channel_run(output));
  constexpr int64_t block = 64;
  const int64_t in_blocks = count / block * block;
  const float* x = call.input(0).data<float>();
  uint8_t* y = output.data<uint8_t>();
  const float scale = output.scale();
  const int32_t zero_point = output.zero_point();
  for (int64_t i = 0; i < in_blocks; ++i) {
    float steps = std::isnan(x[i]) ? 0 : x[i] / scale;
    // The slip: with no upper limit before the conversion, huge values come out lowest.
    if (!faulty) steps = std::min(steps, 255.0F);
    y[i] = static_cast<uint8_t>(std::clamp<int64_t>(convert_to_s32(steps) + zero_point, 0, 255));
  }
  quantize_range(call, {in_blocks, count}, 0);
}

void from_f32(const Call& call) { require(call.input(0).dtype() == ASSAY_F32, "x is not f32"); }

}  // namespace

void add_quantization_pairs(Kernels& kernels) {
  add_pair(kernels, {"thread_starts_inside_channel", "quantize", qasymm8_signed, threaded_channels,
                     from_f32});
  add_pair(kernels,
           {"conversion_overflows_before_packing", "quantize", qasymm8, packed_blocks, from_f32});
}

}  // namespace score::server
