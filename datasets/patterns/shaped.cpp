#include "datasets/patterns/shaped.h"

#include <cmath>
#include <vector>

#include "datasets/patterns/drawing.h"
#include "datasets/patterns/independent.h"
#include "datasets/patterns/regions.h"

namespace assay {
namespace {

// Only an op's first input gets the largest floats, so that most sums of products fit in f16.
bool is_first_input(const PatternContext& context) { return context.input == 0; }

// The stored values of a dtype that is no float.
struct StoredRange {
  explicit StoredRange(DType dtype)
      : low(static_cast<double>(integer_range(dtype).min)),
        high(static_cast<double>(integer_range(dtype).max)) {}

  double width() const { return high - low; }

  double low;
  double high;
};

// Sets a float, or an integer's distance from its zero point. That is taken on the other side if
// only there it has room.
void set_from_zero(Tensor& tensor, int64_t index, double distance) {
  if (is_float(tensor.dtype())) return tensor.set_stored(index, distance);
  const StoredRange range(tensor.dtype());
  const double zero = tensor.type().zero_point_at(index);
  const double room = distance < 0 ? zero - range.low : range.high - zero;
  const bool is_cramped = room < std::abs(distance) && room < range.width() / 4;
  tensor.set_stored(index, is_cramped ? zero - distance : zero + distance);
}

// Sets each element to `variant.at(position, random)`. Mostly each row has a variant of its own, so
// that one case meets many. Otherwise all share one, and so do the lanes of a vector across rows.
template <typename DrawVariant, typename Set>
void fill_rows(const Rows& rows, Random& random, const DrawVariant& draw_variant, const Set& set) {
  const bool rows_are_alike = random.one_in(4);
  auto variant = draw_variant();
  for (int64_t row = 0; row < rows.count(); ++row) {
    if (row > 0 && !rows_are_alike) variant = draw_variant();
    const int64_t first = rows.index(row, 0);
    for (int64_t position = 0; position < rows.length; ++position) {
      set(first + position * rows.inner, variant.at(position, random));
    }
  }
}

struct Ramp {
  double start;
  double step;
  double noise;  // in steps; up to 1, the row is sorted

  double at(int64_t position, Random& random) const {
    return start + step * (static_cast<double>(position) + noise * random.real(-0.5, 0.5));
  }
};

Ramp ramp_over(double low, double span, int64_t length, Random& random) {
  const auto steps = static_cast<double>(std::max<int64_t>(length - 1, 1));
  const double noise = one_of(std::array{0.25, 1.0, 4.0, 1 + steps / 16}, random);
  const bool falls = random.one_in(3);
  if (falls) return {.start = low + span, .step = -span / steps, .noise = noise};
  return {.start = low, .step = span / steps, .noise = noise};
}

// An exponential in f32 overflows past 89 and vanishes below -104, so a steep ramp spans more.
Ramp float_ramp(const PatternContext& context, int64_t length, Random& random) {
  constexpr std::array first_spans{0.25, 2.0, 12.0, 30.0, 130.0, 130.0, 200.0, 400.0};
  constexpr std::array later_spans{0.5, 1.0, 2.0, 4.0};
  const double size =
      is_first_input(context) ? one_of(first_spans, random) : one_of(later_spans, random);
  const double span = size * random.real(1, 1.25);
  // A ramp that is centred on 0 would sum to nearly nothing, and so would a faulty kernel's zeros.
  const double share_below_zero = one_of(std::array{0.0, 0.3, 0.7, 1.0}, random);
  return ramp_over(-share_below_zero * span, span, length, random);
}

Ramp integer_ramp(const StoredRange& range, int64_t length, Random& random) {
  const double span = range.width() * one_of(std::array{1.0, 1.0, 0.5, 0.125}, random);
  const double low = random.real(range.low, range.high - span);
  return ramp_over(low, span, length, random);
}

// A row of small values and one large one.
struct Peak {
  int64_t place;
  double large;
  double small_low;
  double small_high;

  double at(int64_t position, Random& random) const {
    return position == place ? large : random.real(small_low, small_high);
  }
};

Peak peak_of(double large, double small, int64_t length, Random& random) {
  const int64_t last = length - 1;
  const int64_t anywhere = random.integer(0, last);
  const int64_t place = one_of(std::array<int64_t, 5>{0, 0, last, anywhere, anywhere}, random);
  const int direction = random.one_in(4) ? -1 : 1;
  // What a sum loses of terms of one sign adds up.
  const double small_low = random.one_in(4) ? -small : small / 4;
  return {.place = place, .large = direction * large, .small_low = small_low, .small_high = small};
}

// Beside a value near 10, the exponentials of the others are small. Beside one past 110 they
// vanish, and its square still fits in f16.
Peak float_peak(const PatternContext& context, int64_t length, Random& random) {
  if (!is_first_input(context)) return peak_of(random.real(8, 16), 0.25, length, random);
  const double large = random.one_in(4) ? random.real(8, 12) : random.real(112, 176);
  const double small = one_of(std::array{1.0, 0x1p-5, 0x1p-5, 0x1p-9}, random);
  return peak_of(large, small, length, random);
}

Peak integer_peak(const StoredRange& range, int64_t length, Random& random) {
  constexpr double few_steps = 4;
  return peak_of(range.width() * random.real(0.25, 0.5), few_steps, length, random);
}

// In its region a uniform value u becomes scale * u + offset.
struct Outlier {
  Region region;
  double scale = 1;
  double offset = 0;
};

Region outlying_region(const Shape& shape, const PatternContext& context, Random& random) {
  switch (random.integer(0, 4)) {
    case 0:
    case 1:
      return draw_lines(shape, 1.0 / 32, random);
    case 2:
      return draw_tiles(shape, 1.0 / 8, random);
    default:
      return draw_stretch(shape, context, random);
  }
}

// How many times larger than the rest an outlying value is.
double outlying_size(DType dtype, const PatternContext& context, Random& random) {
  if (!is_float(dtype)) return 8;
  if (!is_first_input(context)) return 16;
  constexpr double past_f16 = 0x1p17;
  const bool has_room = float_format(dtype).max > 0x1p100;
  if (has_room && random.one_in(6)) return past_f16;
  return one_of(std::array{24.0, 128.0, 128.0}, random);
}

std::vector<Outlier> draw_outliers(const Tensor& tensor, const PatternContext& context,
                                   Random& random) {
  std::vector<Outlier> outliers(random.integer(1, 3));
  for (Outlier& outlier : outliers) {
    outlier.region = outlying_region(tensor.shape(), context, random);
    const double size = outlying_size(tensor.dtype(), context, random);
    // Small values alone would show little, so the first region has large ones.
    const bool is_smaller = &outlier != outliers.data() && random.one_in(2);
    if (is_smaller) {
      outlier.scale = 1 / size;
    } else if (random.one_in(2)) {
      outlier.scale = size;
    } else {
      outlier.offset = sign(random) * (size - 1);
    }
  }
  return outliers;
}

double share_of_scattered_zeros(const PatternContext& context, Random& random) {
  // Were both factors very sparse, a short sum would have no terms.
  if (!is_first_input(context)) return one_of(std::array{0.0, 0.25, 0.5}, random);
  return one_of(std::array{0.0, 0.5, 0.5, 0.875}, random);
}

}  // namespace

void fill_trend(Tensor& tensor, const PatternContext& context, Random& random) {
  const Rows rows = draw_rows(tensor.shape(), context, random);
  const auto draw_ramp = [&] {
    if (is_float(tensor.dtype())) return float_ramp(context, rows.length, random);
    return integer_ramp(StoredRange(tensor.dtype()), rows.length, random);
  };
  fill_rows(rows, random, draw_ramp,
            [&](int64_t index, double value) { tensor.set_stored(index, value); });
}

void fill_dominant(Tensor& tensor, const PatternContext& context, Random& random) {
  const Rows rows = draw_rows(tensor.shape(), context, random);
  const auto draw_peak = [&] {
    if (is_float(tensor.dtype())) return float_peak(context, rows.length, random);
    return integer_peak(StoredRange(tensor.dtype()), rows.length, random);
  };
  fill_rows(rows, random, draw_peak,
            [&](int64_t index, double value) { set_from_zero(tensor, index, value); });
}

void fill_outliers(Tensor& tensor, const PatternContext& context, Random& random) {
  const std::vector<Outlier> outliers = draw_outliers(tensor, context, random);
  const double usual = is_float(tensor.dtype()) ? 1 : StoredRange(tensor.dtype()).width() / 16;
  for (int64_t index = 0; index < tensor.size(); ++index) {
    double value = random.real(-1, 1);
    const auto holds_it = [&](const Outlier& outlier) { return outlier.region(index); };
    const auto outlier = std::ranges::find_if(outliers, holds_it);
    if (outlier != outliers.end()) value = outlier->scale * value + outlier->offset;
    set_from_zero(tensor, index, usual * value);
  }
}

void fill_sparse(Tensor& tensor, const PatternContext& context, Random& random) {
  const bool floats = is_float(tensor.dtype());
  if (floats) {
    fill_floats(tensor, Fill::uniform, context, random);
  } else {
    fill_random_bytes(tensor, random);
  }
  const Region lines = draw_lines(tensor.shape(), 0.25, random);
  const Region tiles = draw_tiles(tensor.shape(), 0.5, random);
  const Region scattered = draw_scattered(share_of_scattered_zeros(context, random), random);
  // A kernel that tests bits skips no block that holds a -0, so many tensors have none.
  const double negative_share = one_of(std::array{0.0, 0.0, 0.25, 1.0}, random);
  const Region negative = draw_scattered(negative_share, random);
  const int64_t spared = random.integer(0, tensor.size() - 1);
  for (int64_t index = 0; index < tensor.size(); ++index) {
    const bool is_zero = scattered(index) || tiles(index) || lines(index);
    if (!is_zero || index == spared) continue;
    set_from_zero(tensor, index, floats && negative(index) ? -0.0 : 0.0);
  }
}

}  // namespace assay
