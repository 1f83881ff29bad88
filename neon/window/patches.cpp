#include "neon/window/patches.h"

#include "neon/gemm/vectors.h"

namespace assay::neon {

Patches::Patches(const WindowAxis& rows, const WindowAxis& columns, int64_t channels,
                 int64_t pixel_channels, const Conversion& conversion)
    : rows_(rows),
      columns_(columns),
      channels_(channels),
      pixel_bytes_(pixel_channels * conversion.from_bytes()),
      tap_bytes_(channels * conversion.to_bytes()),
      taps_adjoin_(channels == pixel_channels && columns.dilation == 1),
      inner_{columns.places_inside(0).begin, columns.places_inside(columns.taps - 1).end},
      conversion_(conversion),
      zero_byte_(conversion.converted_zero()),
      flipped_bits_(conversion.is_copy() ? 0 : 0x80) {
  for (int64_t tap = 0; tap < columns.taps; ++tap)
    places_inside_.push_back(columns.places_inside(tap));
}

bool Patches::are_pixels() const {
  const auto is_identity = [](const WindowAxis& axis) {
    return axis.taps == 1 && axis.stride == 1 && axis.pad == 0 && axis.output == axis.input;
  };
  return is_identity(rows_) && is_identity(columns_);
}

[[gnu::flatten]] void Patches::gather(const std::byte* images, int64_t first, int64_t count,
                                      Target to) const {
  if (depth() == 0) return;
  const int64_t width = columns_.output;
  for (int64_t line = first / width; line * width < first + count; ++line) {
    const Interval pixels =
        Interval{first - line * width, first + count - line * width}.within({0, width});
    const int64_t image = line / rows_.output;
    for (int64_t tap = 0; tap < rows_.taps; ++tap) {
      const Target target =
          to.at(line * width + pixels.begin - first, tap * columns_.taps * tap_bytes_);
      const int64_t y = rows_.position(line % rows_.output, tap);
      if (y < 0 || y >= rows_.input) {
        conversion_.pad(target, pixels.size(), columns_.taps * channels_);
        continue;
      }
      const std::byte* input = images + (image * rows_.input + y) * columns_.input * pixel_bytes_;
      taps_adjoin_ ? gather_runs(input, pixels, target) : gather_taps(input, pixels, target);
    }
  }
}

void Patches::gather_runs(const std::byte* line, Interval pixels, Target to) const {
  const auto convert = [&](Interval some, Interval taps) {
    if (some.size() == 0 || taps.size() == 0) return;
    conversion_({line + columns_.position(some.begin, taps.begin) * pixel_bytes_,
                 columns_.stride * pixel_bytes_},
                to.at(some.begin - pixels.begin, taps.begin * tap_bytes_), some.size(),
                taps.size() * channels_);
  };
  const auto convert_edge = [&](int64_t pixel) {
    const int64_t left = columns_.position(pixel, 0);
    const Interval taps = Interval{-left, columns_.input - left}.within({0, columns_.taps});
    const Target row = to.at(pixel - pixels.begin);
    if (taps.begin != 0) conversion_.pad(row, 1, taps.begin * channels_);
    if (taps.end != columns_.taps) {
      conversion_.pad(row.at(0, taps.end * tap_bytes_), 1, (columns_.taps - taps.end) * channels_);
    }
    convert({pixel, pixel + 1}, taps);
  };
  const Interval inner = inner_.within(pixels);
  for (int64_t pixel = pixels.begin; pixel < inner.begin; ++pixel) convert_edge(pixel);
  convert(inner, {0, columns_.taps});
  for (int64_t pixel = inner.end; pixel < pixels.end; ++pixel) convert_edge(pixel);
}

// For taps that fill one register, beside which a call of the conversion would cost the most. One
// that keeps the size either copies or flips the sign of each byte.
template <typename Tap>
[[gnu::flatten]] void Patches::move_taps(const std::byte* line, Interval pixels, Target to) const {
  const auto repeated = [](int32_t byte) {
    const uint8x16_t bytes = vdupq_n_u8(static_cast<uint8_t>(byte));
    return load_vector<Tap>(&bytes);
  };
  const Tap zeros = repeated(zero_byte_), flips = repeated(flipped_bits_);
  const int64_t taps = columns_.taps, tap_step = columns_.dilation * pixel_bytes_;
  const auto move_edge = [&](int64_t pixel) {
    std::byte* target = take_row(to);
    for (int64_t tap = 0; tap < taps; ++tap, target += sizeof(Tap)) {
      const int64_t x = columns_.position(pixel, tap);
      Tap bytes = zeros;
      if (x >= 0 && x < columns_.input) bytes = load_vector<Tap>(line + x * pixel_bytes_) ^ flips;
      store_vector(target, bytes);
    }
  };
  const Interval inner = inner_.within(pixels);
  const auto move_inner = [&](auto for_each_tap) {
    Source windows{line + columns_.position(inner.begin, 0) * pixel_bytes_,
                   columns_.stride * pixel_bytes_};
    for (int64_t left = inner.size(); left != 0; --left) {
      const std::byte* window = take_row(windows);
      std::byte* target = take_row(to);
      for_each_tap([&](int64_t tap) {
        store_vector<Tap>(target + tap * sizeof(Tap),
                          load_vector<Tap>(window + tap * tap_step) ^ flips);
      });
    }
  };
  constexpr int usual_taps = 3;
  for (int64_t pixel = pixels.begin; pixel < inner.begin; ++pixel) move_edge(pixel);
  if (taps == usual_taps) {
    move_inner([](auto move) { unroll<usual_taps>(move); });
  } else {
    move_inner([taps](auto move) {
      for (int64_t tap = 0; tap < taps; ++tap) move(tap);
    });
  }
  for (int64_t pixel = inner.end; pixel < pixels.end; ++pixel) move_edge(pixel);
}

void Patches::gather_taps(const std::byte* line, Interval pixels, Target to) const {
  if (conversion_.from_bytes() == conversion_.to_bytes()) {
    if (tap_bytes_ == 4) return move_taps<uint32_t>(line, pixels, to);
    if (tap_bytes_ == 8) return move_taps<uint64_t>(line, pixels, to);
    if (tap_bytes_ == 16) return move_taps<uint8x16_t>(line, pixels, to);
  }
  for (int64_t tap = 0; tap < columns_.taps; ++tap) {
    const Interval inside = places_inside_[tap].within(pixels);
    const auto target = [&](int64_t pixel) {
      return to.at(pixel - pixels.begin, tap * tap_bytes_);
    };
    const int64_t before = inside.begin - pixels.begin, after = pixels.end - inside.end;
    if (before != 0) conversion_.pad(target(pixels.begin), before, channels_);
    if (after != 0) conversion_.pad(target(inside.end), after, channels_);
    if (inside.size() == 0) continue;
    conversion_({line + columns_.position(inside.begin, tap) * pixel_bytes_,
                 columns_.stride * pixel_bytes_},
                target(inside.begin), inside.size(), channels_);
  }
}

}  // namespace assay::neon
