#include "neon/window/depthwise_plan.h"

#include <cstring>

namespace assay::neon {
namespace {

class TilePlanner {
 public:
  TilePlanner(const DepthwiseLoops& loops, const WindowAxis& columns, int64_t input_bytes,
              int64_t output_bytes)
      : loops_(loops), columns_(columns), input_bytes_(input_bytes), output_bytes_(output_bytes) {
    for (const DepthwiseLoops::Window& window : loops.sharing) {
      const bool has_even_columns = columns.dilation == 1 || columns.stride == 1;
      if (window.width == columns.taps && window.stride == columns.stride && has_even_columns) {
        sharing_ = &window;
        // Pixels a dilation apart share their inputs as neighbours do without one.
        spacing_ = columns.dilation;
      }
    }
  }

  std::vector<PlannedTile> plan() {
    for (int64_t phase = 0; phase < std::min(spacing_, columns_.output); ++phase) {
      for (int64_t first = phase; first < columns_.output;) first += spacing_ * add_largest(first);
    }
    return std::move(tiles_);
  }

 private:
  // Returns its pixels. The general loop takes any single one.
  int64_t add_largest(int64_t first) {
    for (size_t size = 0;; ++size) {
      const int64_t pixels = depthwise_tile_pixels[size];
      const int64_t last = first + (pixels - 1) * spacing_;
      const DepthwiseLoops::Window& best = sharing_ != nullptr ? *sharing_ : loops_.general;
      if (last >= columns_.output || best.loops[size] == nullptr) continue;
      // Two equal tiles of the next size are better than this one and a remainder in pieces.
      const int64_t left = divide_up(columns_.output - first, spacing_);
      if (left > pixels && pixels > 1 && left == 2 * depthwise_tile_pixels[size + 1]) continue;
      if (add_sharing(first, size) || add_general(first, last, size)) return pixels;
    }
  }

  bool add_sharing(int64_t first, size_t size) {
    if (sharing_ == nullptr) return false;
    const int64_t count = (depthwise_tile_pixels[size] - 1) * columns_.stride + columns_.taps;
    const Interval inside =
        steps_inside(columns_.position(first, 0), columns_.dilation, count, columns_.input);
    if (std::max(inside.begin, count - inside.end) > columns_.taps / 2) return false;
    add(*sharing_, size, first, inside.begin, count - inside.end);
    return true;
  }

  bool add_general(int64_t first, int64_t last, size_t size) {
    const Interval inside = columns_.taps_inside(first), at_last = columns_.taps_inside(last);
    if (inside.begin != at_last.begin || inside.end != at_last.end) return false;
    add(loops_.general, size, first, inside.begin, columns_.taps - inside.end);
    return true;
  }

  void add(const DepthwiseLoops::Window& window, size_t size, int64_t first, int64_t before,
           int64_t after) {
    const DepthwiseTile tile{.input = columns_.position(first, 0) * input_bytes_,
                             .input_step = spacing_ * columns_.stride * input_bytes_,
                             .output = first * output_bytes_,
                             .output_step = spacing_ * output_bytes_,
                             .before = before,
                             .after = after};
    if (!tiles_.empty() && tiles_.back().loop == window.loops[size]) {
      DepthwiseTile& previous = tiles_.back().tile;
      const int64_t done = previous.repeats * depthwise_tile_pixels[size];
      const bool follows = previous.output + done * tile.output_step == tile.output;
      if (follows && previous.before == before && previous.after == after) {
        ++previous.repeats;
        return;
      }
    }
    tiles_.push_back({window.loops[size], tile});
  }

  const DepthwiseLoops& loops_;
  const WindowAxis& columns_;
  int64_t input_bytes_, output_bytes_;
  const DepthwiseLoops::Window* sharing_ = nullptr;
  int64_t spacing_ = 1;  // of a tile's pixels
  std::vector<PlannedTile> tiles_;
};

// One channel's taps, and its bias less what the input's zero point adds to the sum.
void pack_channel(const DepthwiseLoops& loops, const Layer& layer, const Filter& filter,
                  int64_t channel, std::byte* bias, std::byte* taps) {
  const int64_t bytes = layer.weights.to_bytes();
  uint32_t excess = 0;  // it may wrap, as long as the result fits
  for (int64_t row = 0; row < filter.height; ++row) {
    const Target band{taps + row / loops.band_rows * filter.width * loops.tap_bytes,
                      loops.tap_bytes};
    const Target to = band.at(0, row % loops.band_rows * bytes);
    layer.weights_of(channel)({filter.at(channel, row, 0), filter.tap_stride}, to, filter.width, 1);
    for (int64_t tap = 0; loops.multiplies_padding() && tap < filter.width; ++tap) {
      excess += static_cast<int8_t>(*to.at(tap).data) * layer.input.converted_zero();
    }
  }
  std::memcpy(bias, layer.bias_from(channel), sum_bytes(layer.operand));
  if (excess != 0) *reinterpret_cast<uint32_t*>(bias) -= excess;
}

}  // namespace

std::vector<PlannedTile> plan_tiles(const DepthwiseLoops& loops, const WindowAxis& columns,
                                    int64_t input_bytes, int64_t output_bytes) {
  return TilePlanner(loops, columns, input_bytes, output_bytes).plan();
}

DepthwiseWeights::DepthwiseWeights(const DepthwiseLoops& loops, const Layer& layer,
                                   const Filter& filter, int64_t channels)
    : header_bytes((is_quantized(layer.operand) ? 2 : 1) * depthwise_sum_bytes),
      band_bytes(filter.width * loops.tap_bytes),
      group_bytes(header_bytes + divide_up(filter.height, loops.band_rows) * band_bytes),
      groups(1, divide_up(channels, loops.group_size()) * group_bytes) {
  const int64_t size = loops.group_size();
  std::byte* group = groups[0];
  for (int64_t next = 0; next < channels; next += size, group += group_bytes) {
    const int64_t first = std::max<int64_t>(0, std::min(next, channels - size));
    for (int64_t lane = 0; lane < std::min(size, channels); ++lane) {
      pack_channel(loops, layer, filter, first + lane, group + lane * sum_bytes(layer.operand),
                   group + header_bytes + lane * loops.tap_bytes / size);
    }
    if (!layer.multipliers.empty()) {
      std::memcpy(group + depthwise_sum_bytes, &layer.multipliers[first], depthwise_sum_bytes);
    } else if (!layer.scales.empty()) {
      std::memcpy(group + depthwise_sum_bytes, &layer.scales[first], depthwise_sum_bytes);
    }
  }
}

}  // namespace assay::neon
