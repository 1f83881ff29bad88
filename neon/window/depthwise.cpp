// Convolutions in which each output channel reads one input channel.
#include "neon/families.h"
#include "neon/gemm/vectors.h"
#include "neon/window/convolution.h"
#include "neon/window/depthwise_plan.h"

namespace assay::neon {
namespace {

// The inner loops read the input where it is, if they can. Otherwise each thread stages the lines
// under the window: converted, at least a group wide, and with each channel repeated for its
// outputs.
class Depthwise {
 public:
  Depthwise(const Call& call, Layer layer, const Filter& filter, const DepthwiseLoops& loops)
      : loops_(&loops),
        layer_(std::move(layer)),
        rows_(window_axis(call, 0, filter.height)),
        columns_(window_axis(call, 1, filter.width)),
        input_channels_(call.input(0).dim(3)),
        channels_(call.output().dim(3)),
        lanes_(std::max(channels_, loops.group_size())),
        stages_(!layer_.input.is_copy() || lanes_ != input_channels_),
        writes_output_(layer_.result.is_copy() && lanes_ == channels_),
        pixel_bytes_(round_up(lanes_ * layer_.input.to_bytes(), stages_ ? 16 : 1)),
        result_bytes_(lanes_ * result_bytes(layer_.operand)),
        tiles_(plan_tiles(loops, columns_, pixel_bytes_, result_bytes_)),
        weights_(loops, layer_, filter, channels_),
        inputs_(call.threads(), round_up(rows_.taps, loops.band_rows) * sizeof(std::byte*)) {
    if (stages_) lines_ = Buffer(call.threads() * rows_.taps, columns_.input * pixel_bytes_);
    if (channels_ != input_channels_ || !writes_output_) {
      spare_ = Buffer(call.threads(), std::max(columns_.output, columns_.input) * pixel_bytes_);
    }
    if (loops.multiplies_padding()) {
      padding_ = Buffer(1, columns_.input * pixel_bytes_);
      layer_.input.pad({padding_[0]}, 1, columns_.input * pixel_bytes_);
    }
    if (channels_ != input_channels_) plan_repeats();
    call.report_workspace(lines_.bytes() + spare_.bytes() + padding_.bytes() +
                          weights_.groups.bytes());
  }

  void operator()(const Call& call) {
    const int64_t work = columns_.output * channels_ * rows_.taps * columns_.taps;
    parallel_for(
        call.threads(), call.output().dim(0) * rows_.output, grain_for(work / 4),
        [&](int64_t begin, int64_t end, int thread) { run_lines(call, {begin, end}, thread); });
  }

 private:
  // A vector of output channels is a table look-up in the vector at its first input channel.
  void plan_repeats() {
    const int64_t multiplier = channels_ / input_channels_;
    const int64_t bytes = layer_.input.to_bytes();
    for (int64_t byte = 0; byte < pixel_bytes_; ++byte) {
      const int64_t first = byte / 16 * (16 / bytes) / multiplier;
      if (byte % 16 == 0) repeats_.push_back({first * bytes, {}});
      repeats_.back().indices[byte % 16] =
          static_cast<uint8_t>((byte / bytes / multiplier - first) * bytes + byte % bytes);
    }
  }

  void stage_line(const std::byte* input, std::byte* line, int thread) {
    const Source from{input, input_channels_ * layer_.input.from_bytes()};
    Target to{line, pixel_bytes_};
    if (repeats_.empty()) return layer_.input(from, to, columns_.input, input_channels_);
    const Target converted{spare_[thread], input_channels_ * layer_.input.to_bytes()};
    layer_.input(from, converted, columns_.input, input_channels_);
    for (const Repeat repeat : repeats_) {
      const uint8x16_t indices = vld1q_u8(repeat.indices);
      for (int64_t x = 0; x < columns_.input; ++x) {
        store_vector(
            to.at(x).data,
            vqtbl1q_u8(load_vector<uint8x16_t>(converted.at(x, repeat.first_byte).data), indices));
      }
      to.data += 16;
    }
  }

  // The operands of one row of an image. `staged` says which row each of the thread's lines holds.
  const std::byte* input_line(Source x, int64_t image, int64_t row, std::vector<int64_t>& staged,
                              int thread) {
    if (row < 0 || row >= rows_.input) return padding_[0];
    const int64_t wanted = image * rows_.input + row;
    if (!stages_) return x.at(wanted).data;
    const int64_t slot = row / rows_.dilation % rows_.taps;
    std::byte* kept = lines_[thread * rows_.taps + slot];
    if (std::exchange(staged[slot], wanted) != wanted) stage_line(x.at(wanted).data, kept, thread);
    return kept;
  }

  void run_lines(const Call& call, Interval lines, int thread) {
    const Source x{call.input(0).data<const std::byte>(),
                   columns_.input * input_channels_ * layer_.input.from_bytes()};
    const Target y{call.output().data<std::byte>(), channels_ * layer_.result.to_bytes()};
    auto* const inputs = reinterpret_cast<const std::byte**>(inputs_[thread]);
    std::vector<int64_t> staged(stages_ ? rows_.taps : 0, -1);

    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t image = line / rows_.output, place = line % rows_.output;
      const Interval taps =
          loops_->multiplies_padding() ? Interval{0, rows_.taps} : rows_.taps_inside(place);
      for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
        inputs[tap - taps.begin] = input_line(x, image, rows_.position(place, tap), staged, thread);
      }
      // The rows that complete the last band meet weights of 0.
      for (int64_t row = taps.size(); row % loops_->band_rows != 0; ++row) inputs[row] = inputs[0];

      const Target output = y.at(line * columns_.output);
      if (writes_output_) {
        run_line(inputs, taps, output.data);
      } else {
        run_line(inputs, taps, spare_[thread]);
        layer_.result({spare_[thread], result_bytes_}, output, columns_.output, channels_);
      }
    }
  }

  void run_line(const std::byte* const* inputs, Interval taps, std::byte* output) const {
    const int64_t group_size = loops_->group_size();
    DepthwiseLine line{.inputs = inputs,
                       .bands = divide_up(taps.size(), loops_->band_rows),
                       .width = columns_.taps,
                       .tap_step = columns_.dilation * pixel_bytes_,
                       .input_offset = 0,
                       .output = output,
                       .groups = lanes_ / group_size,
                       .weights = weights_.groups[0],
                       .group_bytes = weights_.group_bytes,
                       .first_tap = weights_.header_bytes + taps.begin * weights_.band_bytes,
                       .finish = &layer_.finish,
                       .has_multipliers = !layer_.multipliers.empty(),
                       .padding = static_cast<int8_t>(layer_.input.converted_zero())};
    for (const auto& [loop, tile] : tiles_) loop(line, tile);
    if (lanes_ % group_size == 0) return;
    const int64_t last_group = lanes_ - group_size;
    line.input_offset = last_group * layer_.input.to_bytes();
    line.output += last_group * result_bytes(layer_.operand);
    line.weights += std::exchange(line.groups, 1) * line.group_bytes;
    for (const auto& [loop, tile] : tiles_) loop(line, tile);
  }

  struct Repeat {
    int64_t first_byte;
    uint8_t indices[16];
  };

  const DepthwiseLoops* loops_;
  Layer layer_;
  WindowAxis rows_, columns_;
  int64_t input_channels_, channels_;
  int64_t lanes_;  // the channels that the loops compute
  bool stages_, writes_output_;
  int64_t pixel_bytes_, result_bytes_;  // of a pixel, as the loops read and write it
  std::vector<PlannedTile> tiles_;
  DepthwiseWeights weights_;
  std::vector<Repeat> repeats_;
  Buffer inputs_, lines_, spare_, padding_;
};

Run prepare_depthwise(const Call& call, const Microkernel& microkernel,
                      const DepthwiseLoops& loops) {
  const Filter filter(call);
  require(call.op() == "depthwise_conv2d" || (filter.group_inputs == 1 && filter.groups > 1),
          "takes only groups of one input channel");
  Layer layer(call, microkernel.operand, filter.depth());
  if (call.output().size() == 0) return do_nothing;
  require(layer.converted_zeros.empty(),
          "the weights' zero points must be the middle of their range");
  if (layer.may_overflow || layer.gives_unquantized) return prepare_convolution(call, microkernel);
  return Depthwise(call, std::move(layer), filter, loops);
}

const DepthwiseLoops* loops_for(const Microkernel* microkernel) {
  if (microkernel == &microkernel_f32) return &depthwise_f32;
  if (microkernel == &microkernel_fp16) return &depthwise_fp16;
  if (microkernel == &microkernel_q8) return &depthwise_q8;
  if (microkernel == &microkernel_dotprod) return &depthwise_dotprod;
  return nullptr;
}

}  // namespace

void add_depthwise_kernels(Plugin& plugin) {
  for (const Variant& variant : product_variants()) {
    const DepthwiseLoops* loops = loops_for(variant.microkernel);
    if (loops == nullptr) continue;
    const Prepare prepare = [=](const Call& call) {
      return prepare_depthwise(call, *variant.microkernel, *loops);
    };
    add_kernel(plugin, variant.describe("depthwise_conv2d", "depthwise_conv2d"), prepare);
    add_kernel(plugin, variant.describe("conv2d_depthwise", "conv2d"), prepare);
  }
}

}  // namespace assay::neon
