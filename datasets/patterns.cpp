#include "datasets/patterns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <optional>

#include "framework/support/parallel.h"

// Only exactly rounded operations are used, so that the values are the same on every platform.
namespace assay {
namespace {

template <typename Number, size_t size>
Number one_of(const std::array<Number, size>& numbers, Random& random) {
  return numbers[random.integer(0, size - 1)];
}

int sign(Random& random) { return random.one_in(2) ? -1 : 1; }

int64_t longest_axis(const Tensor& tensor) {
  return tensor.shape().empty() ? 1 : std::ranges::max(tensor.shape());
}

int64_t row_length(const Tensor& tensor) {
  return tensor.shape().empty() ? 1 : tensor.shape().back();
}

// One of five ranks. An odd draw makes the extremes rare, so that they tie far apart.
int64_t tied_rank(const PatternContext& context, int64_t longest, Random& random) {
  if (context.draw % 2 == 0 || random.one_in(1 + longest / 6)) return random.integer(-2, 2);
  return random.integer(-1, 1);
}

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

constexpr std::optional<int> varying = std::nullopt;

// Calls `set(index, random)` for each index under `count`. Where each call is known to make so many
// draws, threads share the work, and the values are those that one thread would draw.
template <typename Set>
void draw_each(int64_t count, std::optional<int> draws, Random& random, const Set& set) {
  static constexpr int64_t part = 1 << 20;
  if (!draws || count <= part) {
    for (int64_t i = 0; i < count; ++i) set(i, random);
    return;
  }
  parallel_for((count + part - 1) / part, most_threads(), [&](int64_t number, size_t) {
    const int64_t first = number * part;
    const int64_t end = std::min(count, first + part);
    Random own = random;
    own.skip(first * *draws);
    for (int64_t i = first; i < end; ++i) set(i, own);
  });
  random.skip(count * *draws);
}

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

double special(Random& random) {
  return one_of(std::array<double, 4>{NAN, NAN, HUGE_VAL, -HUGE_VAL}, random);
}

// One special alone in its row shows a lane that drops it. Many show how they combine.
void add_specials(Tensor& tensor, const PatternContext& context, Random& random) {
  const int64_t length = row_length(tensor);
  for (int64_t start = 0; start < tensor.size(); start += length) {
    if (context.draw % 2 == 1) {
      for (int64_t i = start; i < start + length; ++i) {
        if (random.one_in(8)) tensor.set_stored(i, sign(random) * 0.0);
        if (random.one_in(5)) tensor.set_stored(i, special(random));
      }
    } else if (length == tensor.size() || random.one_in(2)) {
      const int64_t column = random.one_in(4) ? length - 1 : random.integer(0, length - 1);
      tensor.set_stored(start + column, special(random));
    }
  }
}

// Each row keeps a finite value.
void add_masks(Tensor& tensor, Random& random) {
  const int64_t length = row_length(tensor);
  for (int64_t start = 0; start < tensor.size(); start += length) {
    const int64_t run = random.integer(length / 2, length - 1);
    const int64_t first = start + (random.one_in(3) ? length - run : 0);
    for (int64_t i = first; i < first + run; ++i) tensor.set_stored(i, -HUGE_VAL);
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

}  // namespace

bool suits(Fill fill, DType dtype) {
  const DTypeInfo& info = info_of(dtype);
  if (info.kind == DTypeKind::boolean) return fill == Fill::uniform;
  switch (fill) {
    case Fill::every_value:
      return info.block_elements == 1 && info.block_bytes <= 2;
    case Fill::special:
    case Fill::masked:
    case Fill::halves:
    case Fill::offset:
    case Fill::tiny:
      return is_float(dtype);
    case Fill::wide:
    case Fill::sweep:
      return !is_quantized(dtype);
    case Fill::near_one:
      return !is_integer(dtype);
    default:
      return true;
  }
}

void fill_tensor(Tensor& tensor, Fill fill, const PatternContext& context, Random& random) {
  if (!suits(fill, tensor.dtype())) fill = Fill::uniform;
  if (fill == Fill::every_value) return fill_every_value(tensor, context);
  switch (info_of(tensor.dtype()).kind) {
    case DTypeKind::floating:
    case DTypeKind::storage_float:
      fill_floats(tensor, fill, context, random);
      if (fill == Fill::special && !context.constant) add_specials(tensor, context, random);
      if (fill == Fill::masked && !context.constant) add_masks(tensor, random);
      return;
    case DTypeKind::integer:
    case DTypeKind::quantized:
      if (fill == Fill::uniform) return fill_random_bytes(tensor, random);
      return fill_integers(tensor, fill, context, random);
    case DTypeKind::boolean:
      return fill_integers(tensor, fill, context, random);
  }
}

}  // namespace assay
