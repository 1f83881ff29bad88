// Convolutions in which each output channel reads one input channel.
#include <cstring>

#include "neon/families.h"
#include "neon/gemm/layer.h"
#include "neon/gemm/vectors.h"
#include "neon/window/convolution.h"
#include "neon/window/depthwise_line.h"
#include "neon/window/filter.h"
#include "neon/window/window.h"

namespace assay::neon {
namespace {

// Each thread keeps the input lines under the window converted, padded, and with each channel
// repeated for its outputs. The inner loops then meet no edge, dtype or multiplier.
class Depthwise {
 public:
  Depthwise(const Call& call, Layer layer, const Filter& filter, const DepthwiseLoops& loops)
      : layer_(std::move(layer)),
        rows_(window_axis(call, 0, filter.height)),
        columns_(window_axis(call, 1, filter.width)),
        input_channels_(call.input(0).dim(3)),
        channels_(call.output().dim(3)),
        group_size_(16 / operand_bytes(layer_.operand)),
        groups_(divide_up(channels_, group_size_)),
        loop_(loops.general) {
    if (filter.height == 3 && filter.width == 3 && columns_.dilation == 1 && columns_.stride <= 2) {
      loop_ = loops.three_by_three[columns_.stride - 1];
    }
    const int64_t padded =
        columns_.position(columns_.output - 1, columns_.taps - 1) + columns_.pad + 1;
    used_columns_ = std::clamp<int64_t>(padded - columns_.pad, 0, columns_.input);
    // After the threads' lines comes one that stays zero.
    lines_ = Buffer(call.threads() * rows_.taps + 1, padded * pixel_bytes());
    spare_ = Buffer(call.threads(), std::max(columns_.output, used_columns_) * pixel_bytes());
    pack_weights(filter);
    if (channels_ != input_channels_) plan_repeats();
    call.report_workspace(lines_.bytes() + spare_.bytes() + weights_.bytes());
  }

  void operator()(const Call& call) {
    const int64_t work = columns_.output * channels_ * rows_.taps * columns_.taps;
    parallel_for(
        call.threads(), call.output().dim(0) * rows_.output, grain_for(work / 4),
        [&](int64_t begin, int64_t end, int thread) { run_lines(call, {begin, end}, thread); });
  }

 private:
  int64_t pixel_bytes() const { return 16 * groups_; }

  void pack_weights(const Filter& filter) {
    const int64_t bias_bytes = group_size_ * sum_bytes(layer_.operand);
    const int64_t scale_bytes = is_quantized(layer_.operand) ? group_size_ * sizeof(float) : 0;
    const int64_t tap_bytes = 16 * filter.depth();
    const int64_t group_bytes = bias_bytes + tap_bytes + scale_bytes;
    weights_ = Buffer(1, groups_ * group_bytes);
    for (int64_t channel = 0; channel < channels_; ++channel) {
      std::byte* group = weights_[0] + channel / group_size_ * group_bytes;
      const int64_t lane = channel % group_size_;
      layer_.weights_of(channel)({filter.at(channel, 0, 0), filter.tap_stride},
                                 {group + bias_bytes + lane * layer_.weights.to_bytes(), 16},
                                 filter.depth(), 1);
      if (lane != 0) continue;
      std::memcpy(group, layer_.bias_from(channel), bias_bytes);
      if (scale_bytes == 0) continue;
      std::memcpy(group + bias_bytes + tap_bytes, &layer_.scales[channel], scale_bytes);
    }
  }

  // A group of output channels is a table look-up in the vector at its first input channel.
  void plan_repeats() {
    const int64_t multiplier = channels_ / input_channels_;
    const int64_t bytes = layer_.input.to_bytes();
    for (int64_t byte = 0; byte < pixel_bytes(); ++byte) {
      const int64_t first = byte / 16 * group_size_ / multiplier;
      if (byte % 16 == 0) repeats_.push_back({first * bytes, {}});
      repeats_.back().indices[byte % 16] =
          static_cast<uint8_t>((byte / bytes / multiplier - first) * bytes + byte % bytes);
    }
  }

  void stage_line(const std::byte* input, std::byte* line, std::byte* spare) const {
    if (used_columns_ == 0) return;
    const Source from{input, input_channels_ * layer_.input.from_bytes()};
    const Target to = Target{line, pixel_bytes()}.at(columns_.pad);
    if (repeats_.empty()) return layer_.input(from, to, used_columns_, input_channels_);
    const Target converted{spare, input_channels_ * layer_.input.to_bytes()};
    layer_.input(from, converted, used_columns_, input_channels_);
    Target target = to;
    for (const Repeat repeat : repeats_) {
      const uint8x16_t indices = vld1q_u8(repeat.indices);
      for (int64_t x = 0; x < used_columns_; ++x) {
        store_vector(
            target.at(x).data,
            vqtbl1q_u8(load_vector<uint8x16_t>(converted.at(x, repeat.first_byte).data), indices));
      }
      target.data += 16;
    }
  }

  void run_lines(const Call& call, Interval lines, int thread) {
    const Source x{call.input(0).data<const std::byte>(),
                   columns_.input * input_channels_ * layer_.input.from_bytes()};
    const Target y{call.output().data<std::byte>(), channels_ * layer_.result.to_bytes()};
    const bool direct = layer_.result.is_copy() && channels_ % group_size_ == 0;
    const Target results{spare_[thread], groups_ * group_size_ * result_bytes(layer_.operand)};
    std::vector<const std::byte*> inputs(rows_.taps);
    std::vector<int64_t> staged(rows_.taps, -1);

    for (int64_t line = lines.begin; line < lines.end; ++line) {
      for (int64_t tap = 0; tap < rows_.taps; ++tap) {
        const int64_t row = rows_.position(line % rows_.output, tap);
        if (row < 0 || row >= rows_.input) {
          inputs[tap] = lines_[call.threads() * rows_.taps];
          continue;
        }
        const int64_t slot = row / rows_.dilation % rows_.taps;
        const int64_t wanted = line / rows_.output * rows_.input + row;
        std::byte* kept = lines_[thread * rows_.taps + slot];
        if (std::exchange(staged[slot], wanted) != wanted) {
          stage_line(x.at(wanted).data, kept, spare_[thread]);
        }
        inputs[tap] = kept;
      }
      const Target output = y.at(line * columns_.output);
      loop_({.inputs = inputs.data(),
             .pixel_bytes = pixel_bytes(),
             .height = rows_.taps,
             .width = columns_.taps,
             .stride = columns_.stride,
             .dilation = columns_.dilation,
             .weights = weights_[0],
             .groups = groups_,
             .pixels = columns_.output,
             .output = direct ? output : results,
             .finish = layer_.finish});
      if (!direct) layer_.result(results, output, columns_.output, channels_);
    }
  }

  struct Repeat {
    int64_t first_byte;
    uint8_t indices[16];
  };

  Layer layer_;
  WindowAxis rows_, columns_;
  int64_t input_channels_, channels_, group_size_, groups_;
  int64_t used_columns_;  // of the input
  DepthwiseLoops::Loop loop_;
  std::vector<Repeat> repeats_;
  Buffer weights_, lines_, spare_;
};

// Whether padded lines would be mostly padding, as under a very wide dilation.
bool is_sparse(const WindowAxis& axis) {
  const int64_t padded = axis.position(axis.output - 1, axis.taps - 1) + axis.pad;
  return padded > 4 * (axis.input + axis.output + axis.taps) + 64;
}

Run prepare_depthwise(const Call& call, const Microkernel& microkernel,
                      const DepthwiseLoops& loops) {
  const Filter filter(call);
  require(call.op() == "depthwise_conv2d" || (filter.group_inputs == 1 && filter.groups > 1),
          "takes only groups of one input channel");
  Layer layer(call, microkernel.operand, filter.depth());
  if (call.output().size() == 0) return do_nothing;
  if (layer.may_overflow || layer.gives_unquantized ||
      is_sparse(window_axis(call, 1, filter.width))) {
    return prepare_convolution(call, microkernel);
  }
  return Depthwise(call, std::move(layer), filter, loops);
}

const DepthwiseLoops* loops_for(Operand operand) {
  if (operand == Operand::f32) return &depthwise_f32;
  if (operand == Operand::f16) return &depthwise_fp16;
  return operand == Operand::s16 ? &depthwise_q8 : nullptr;
}

}  // namespace

void add_depthwise_kernels(Plugin& plugin) {
  for (const Variant& variant : product_variants()) {
    const DepthwiseLoops* loops = loops_for(variant.microkernel->operand);
    if (loops == nullptr) continue;
    const Prepare prepare = [=](const Call& call) {
      return prepare_depthwise(call, *variant.microkernel, *loops);
    };
    add_kernel(plugin, variant.describe("depthwise_conv2d", "depthwise_conv2d"), prepare);
    add_kernel(plugin, variant.describe("conv2d_depthwise", "conv2d"), prepare);
  }
}

}  // namespace assay::neon
