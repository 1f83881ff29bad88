#include "datasets/patterns/independent.h"

#include <cmath>
#include <cstring>

#include "datasets/patterns/drawing.h"

namespace assay {
namespace {

// Half are near 1, where functions bend, and half anywhere from the subnormals to the top.
double swept(const FloatFormat& format, Random& random) {
  const int lowest = std::ilogb(format.min_normal) - format.precision + 1;
  const int64_t exponent =
      random.one_in(2) ? random.integer(-8, 7) : random.integer(lowest, std::ilogb(format.max));
  const double magnitude = std::ldexp(random.real(1, 2), static_cast<int>(exponent));
  return sign(random) * std::min(magnitude, format.max);
}

double extreme(const FloatFormat& format, Random& random) {
  const double magnitude =
      one_of(std::array{format.max, format.max, format.max / 2, std::sqrt(format.max), 1.0, 0.0,
                        format.min_normal, format.min_normal / 4},
             random);
  return sign(random) * magnitude;
}

struct RealRange {
  double low;
  double high;
};

// Values close together and far from 0. A coarse format cannot tell apart those near 1000, so its
// own lie just below where it starts to skip whole numbers.
RealRange offset_range(const FloatFormat& format) {
  constexpr RealRange usual{.low = 998, .high = 1002};
  const double last_whole = 1 / format.unit;
  if (last_whole > usual.high) return usual;
  const double mean = last_whole * 15 / 16;
  const double spread = std::max(1.0, last_whole / 64);
  return {.low = mean - spread, .high = mean + spread};
}

// Small magnitudes, which are still normal.
RealRange tiny_range(const FloatFormat& format) {
  const double low = std::max(0x1p-13, format.min_normal);
  return {.low = low, .high = 8 * low};
}

}  // namespace

void fill_floats(Tensor& tensor, Fill fill, const PatternContext& context, Random& source) {
  const FloatFormat format = float_format(tensor.dtype());
  const int64_t longest = longest_axis(tensor);
  const auto each = [&](std::optional<int> draws, auto value) {
    draw_each(tensor.size(), draws, source, [&](int64_t i, Random& random) {
      tensor.set_stored(i, static_cast<double>(value(random)));
    });
  };
  switch (fill) {
    case Fill::exact:
      return each(1, [&](Random& random) { return random.integer(-3, 3); });
    case Fill::positive:
      return each(1, [&](Random& random) { return random.real(0.25, 1); });
    case Fill::negative:
      return each(1, [&](Random& random) { return -random.real(0.25, 1); });
    case Fill::near_one: {
      const double spread = std::min(0.125, 2 / std::sqrt(static_cast<double>(longest)));
      return each(1, [&](Random& random) { return 1 + random.real(-spread, spread); });
    }
    case Fill::signs:
      return each(1, [&](Random& random) { return sign(random); });
    case Fill::wide:
      return each(1, [&](Random& random) { return random.real(-128, 128); });
    case Fill::sweep:
      return each(4, [&](Random& random) { return swept(format, random); });
    case Fill::extremes:
      return each(2, [&](Random& random) { return extreme(format, random); });
    case Fill::maximum:
      return each(0, [&](Random&) { return format.max; });
    case Fill::ties:
      return each(varying, [&](Random& random) {
        return 0.5 * static_cast<double>(tied_rank(context, longest, random));
      });
    case Fill::halves:
      return each(2, [&](Random& random) {
        const int64_t reach = random.one_in(2) ? 12 : 520;
        return context.step * static_cast<double>(random.integer(-reach, reach)) / 2;
      });
    case Fill::offset: {
      const RealRange range = offset_range(format);
      return each(1, [&](Random& random) { return random.real(range.low, range.high); });
    }
    case Fill::tiny: {
      const RealRange range = tiny_range(format);
      return each(2, [&](Random& random) {
        const int direction = sign(random);
        return direction * random.real(range.low, range.high);
      });
    }
    default:
      return each(1, [&](Random& random) { return random.real(-1, 1); });
  }
}

void fill_integers(Tensor& tensor, Fill fill, const PatternContext& context, Random& random) {
  const int64_t low = integer_range(tensor.dtype()).min;
  const int64_t high = integer_range(tensor.dtype()).max;
  const int64_t longest = longest_axis(tensor);
  const TensorType& type = tensor.type();
  // Draws a value relative to the stored 0.
  const auto each = [&](auto offset) {
    for (int64_t i = 0; i < tensor.size(); ++i) {
      tensor.set_integer(i, std::clamp<int64_t>(type.zero_point_at(i) + offset(i), low, high));
    }
  };
  const auto each_stored = [&](auto value) {
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, value());
  };
  const auto steps_to_one = [&](int64_t i) { return std::min(1 / type.scale_at(i), 0x1p20); };
  const auto reach = [&](int64_t room) { return std::clamp<int64_t>(room, 1, 1 << 16); };
  switch (fill) {
    case Fill::exact:
      return each([&](int64_t) { return random.integer(-3, 3); });
    case Fill::positive:
      return each(
          [&](int64_t i) { return random.integer(1, reach(high - type.zero_point_at(i))); });
    case Fill::negative:
      return each([&](int64_t i) {
        return -random.integer(1, reach(type.zero_point_at(i) - std::max(low, -high)));
      });
    case Fill::near_one:
      // Dithered, so that the mean is 1 even where 1 lies between two steps.
      return each([&](int64_t i) {
        const double jitter = random.one_in(1 + longest / 16) ? sign(random) : 0;
        return static_cast<int64_t>(steps_to_one(i) + jitter + random.real(0, 1));
      });
    case Fill::signs:
      return each(
          [&](int64_t i) { return sign(random) * std::max(1L, std::lrint(steps_to_one(i))); });
    case Fill::wide:
      return each([&](int64_t) { return random.integer(-128, 127); });
    case Fill::sweep:
      return each([&](int64_t) {
        const int64_t top = high >> random.integer(0, std::ilogb(static_cast<double>(high)) - 1);
        return random.integer(low < 0 ? -top : 0, top);
      });
    case Fill::extremes:
      return each_stored([&] {
        const int64_t minus_one = low < 0 ? -1 : high / 2;
        return one_of(
            std::array<int64_t, 9>{low, low, low + 1, high, high, high - 1, minus_one, 0, 1},
            random);
      });
    case Fill::maximum:
      return each_stored([&] { return high; });
    case Fill::ties:
      return each([&](int64_t) { return 7 * tied_rank(context, longest, random); });
    default:
      return each_stored([&] { return random.integer(low, high); });
  }
}

// Two 8-bit inputs of 65,536 elements meet in every pair. Another draw moves each value by half
// the tensor, so that the values of the tail are also seen in the body.
void fill_every_value(Tensor& tensor, const PatternContext& context) {
  const bool holds_every_pair = element_size(tensor.dtype()) == 1 && tensor.size() >= 1 << 16;
  const bool second_of_pair = context.input == 1 && holds_every_pair;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t position = (i + context.draw * (tensor.size() / 2 + 1)) % tensor.size();
    tensor.set_integer(i, second_of_pair ? position >> 8 : position);
  }
}

// Random bytes are an integer's whole range, and the quickest way to fill gigabytes.
void fill_random_bytes(Tensor& tensor, Random& source) {
  const std::span<std::byte> bytes = tensor.bytes();
  const int64_t words = std::ssize(bytes) / 8;
  draw_each(words, 1, source, [&](int64_t word, Random& random) {
    const uint64_t bits = random.bits();
    std::memcpy(&bytes[8 * word], &bits, sizeof bits);
  });
  const std::span<std::byte> rest = bytes.subspan(8 * words);
  if (rest.empty()) return;
  const uint64_t bits = source.bits();
  std::memcpy(rest.data(), &bits, rest.size());
}

}  // namespace assay
