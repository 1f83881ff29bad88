// add, hard_swish and quantize.
#include <array>
#include <optional>

#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/values.h"

namespace score::mobile {
namespace {

void require_one_dtype(const Call& call) {
  require(call.input(0).dtype() == call.input(1).dtype(), "mixed operands");
}

void general_add(const Call& call) {
  const Tensor result = call.output();
  const Doubles a = reals_of(call.input(0));
  const Doubles b = reals_of(call.input(1));
  Walk in_a(result.shape(), broadcast_strides(call.input(0).shape(), result.rank()));
  Walk in_b(result.shape(), broadcast_strides(call.input(1).shape(), result.rank()));
  const Output y(result);
  const int64_t size = result.size();
  for (int64_t i = 0; i < size; ++i) y.set(i, a[in_a.next()] + b[in_b.next()]);
}

// Under one scale, bytes are added without multipliers.
Run add_in_one_scale(const Call& prepared, bool faulty) {
  require_one_dtype(prepared);
  const Tensor left = prepared.input(0);
  const Tensor right = prepared.input(1);
  const Tensor result = prepared.output();
  const int64_t size = result.size();
  const bool has_one_scale = left.scale() == result.scale() && right.scale() == result.scale();
  if (!has_one_scale || left.size() != size || right.size() != size) return general_add;
  // Slip: takes equal scales to mean equal zero points.
  const int32_t offset =
      faulty ? -left.zero_point() : result.zero_point() - left.zero_point() - right.zero_point();
  return [size, offset](const Call& call) {
    const uint8_t* a = call.input(0).data<uint8_t>();
    const uint8_t* b = call.input(1).data<uint8_t>();
    uint8_t* y = call.output().data<uint8_t>();
    for (int64_t i = 0; i < size; ++i) {
      y[i] = static_cast<uint8_t>(std::clamp(a[i] + b[i] + offset, 0, 255));
    }
  };
}

// The kernel for a scalar takes it second, so one that comes first changes places.
Run add_scalar(const Call& prepared, bool faulty) {
  require_one_dtype(prepared);
  const bool swaps = prepared.input(0).size() == 1;
  const int64_t size = prepared.output().size();
  if (size < 16 || (!swaps && prepared.input(1).size() != 1)) return general_add;
  return [faulty, swaps, size](const Call& call) {
    const Tensor vector = call.input(swaps ? 1 : 0);
    const Tensor scalar = call.input(swaps ? 0 : 1);
    // Slip: the data and the scales change places, but the zero points do not.
    const int32_t vector_zero = (faulty ? call.input(0) : vector).zero_point();
    const int32_t scalar_zero = (faulty ? call.input(1) : scalar).zero_point();
    const double addend = double{scalar.scale()} * (*scalar.data<int8_t>() - scalar_zero);
    const double scale = vector.scale();
    const int8_t* x = vector.data<int8_t>();
    const Output y(call.output());
    for (int64_t i = 0; i < size; ++i) y.set(i, scale * (x[i] - vector_zero) + addend);
  };
}

// Adds a vector of channels to each row. A row ends with a whole vector that overlaps the one
// before.
Run add_channels(const Call& prepared, bool faulty) {
  constexpr int64_t lanes = 16;
  require_one_dtype(prepared);
  const Tensor addend = prepared.input(1);
  const int64_t channels = addend.size();
  const int64_t size = prepared.output().size();
  const bool is_per_channel = channels > lanes && channels < size && addend.dim(-1) == channels;
  if (!is_per_channel || prepared.input(0).size() != size) return general_add;
  return [faulty, channels, size](const Call& call) {
    const float* b = call.input(1).data<float>();
    const int64_t tail = channels - lanes;
    const int64_t whole = (channels - 1) / lanes * lanes;
    for (int64_t first = 0; first < size; first += channels) {
      const float* a = call.input(0).data<float>() + first;
      float* y = call.output().data<float>() + first;
      std::array<float, lanes> saved{};
      std::copy_n(a + tail, lanes, saved.begin());
      for (int64_t i = 0; i < whole; ++i) y[i] = a[i] + b[i];
      // Slip: loads the last vector after the others were stored, so in place it adds twice.
      const float* last = faulty ? a + tail : saved.data();
      for (int64_t i = 0; i < lanes; ++i) y[tail + i] = last[i] + b[tail + i];
    }
  };
}

double hard_swish(double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); }

void general_hard_swish(const Call& call) {
  const Doubles x = reals_of(call.input(0));
  const Output y(call.output());
  for (int64_t i = 0; i < std::ssize(x); ++i) y.set(i, hard_swish(x[i]));
}

struct Table {
  Table(const Tensor& x, const Tensor& y)
      : scales{x.scale(), y.scale()}, zero_points{x.zero_point(), y.zero_point()} {
    const Output rounding(y);
    for (int stored = INT8_MIN; stored <= INT8_MAX; ++stored) {
      const double real = hard_swish(double{x.scale()} * (stored - x.zero_point()));
      results[static_cast<uint8_t>(stored)] = rounding.byte(real / y.scale(), y.zero_point());
    }
  }

  std::array<float, 2> scales;
  std::array<int32_t, 2> zero_points;
  std::array<uint8_t, 256> results{};
};

// A tensor that is longer than the table is looked up. Successive layers share the last table.
Run cached_table(const Call& prepared, bool faulty) {
  const Tensor in = prepared.input(0);
  const Tensor out = prepared.output();
  if (out.size() < 256) return general_hard_swish;
  thread_local std::array<std::optional<Table>, 2> tables;  // the twin's, and the faulty kernel's
  std::optional<Table>& table = tables[faulty ? 1 : 0];
  bool is_current = table && table->scales == std::array{in.scale(), out.scale()};
  // Slip: the cache's key has the scales, and not the zero points.
  if (is_current && !faulty) {
    is_current = table->zero_points == std::array{in.zero_point(), out.zero_point()};
  }
  if (!is_current) table.emplace(in, out);
  return [results = table->results, size = out.size()](const Call& call) {
    const uint8_t* x = call.input(0).data<uint8_t>();
    uint8_t* y = call.output().data<uint8_t>();
    for (int64_t i = 0; i < size; ++i) y[i] = results[x[i]];
  };
}

void general_quantize(const Call& call) {
  const Tensor result = call.output();
  const Floats x = load(call.input(0));
  const Output rounding(result);
  uint8_t* y = result.data<uint8_t>();
  const int64_t channels = result.raw().scale_count;
  int64_t run = std::ssize(x);
  if (result.per_channel()) run = result.size(result.raw().scale_axis + 1, result.rank());
  for (int64_t first = 0; first < std::ssize(x); first += run) {
    const double scale = result.scale(first / run % channels);
    const int32_t zero_point = result.zero_point(first / run % channels);
    for (int64_t i = first; i < first + run; ++i) y[i] = rounding.byte(x[i] / scale, zero_point);
  }
}

// Vectors of 32 floats, then a scalar loop.
Run quantize_vectors(const Call& prepared, bool faulty) {
  constexpr int64_t lanes = 32;
  const int64_t size = prepared.output().size();
  if (prepared.input(0).dtype() != ASSAY_F32 || prepared.output().per_channel() || size < lanes) {
    return general_quantize;
  }
  return [faulty, size](const Call& call) {
    const float* x = call.input(0).data<float>();
    const double scale = call.output().scale();
    const Output y(call.output());
    const int64_t whole = size / lanes * lanes;
    for (int64_t i = 0; i < whole; ++i) y.set_steps(i, x[i] / scale);
    for (int64_t i = whole; i < size; ++i) {
      // Slip: the scalar loop rounds ties away from zero.
      y.set_steps(i, faulty ? std::round(x[i] / scale) : x[i] / scale);
    }
  };
}

// Scales along the innermost axis are loaded as vectors.
Run quantize_channels(const Call& prepared, bool faulty) {
  const Tensor out = prepared.output();
  const bool is_innermost = out.per_channel() && out.raw().scale_axis == out.rank() - 1;
  if (!is_innermost || out.dim(-1) < 8) return general_quantize;
  return [faulty, channels = out.dim(-1)](const Call& call) {
    const Floats x = load(call.input(0));
    const Output rounding(call.output());
    const float* scales = call.output().raw().scales;
    const int32_t* zero_points = call.output().raw().zero_points;
    uint8_t* y = call.output().data<uint8_t>();
    for (int64_t first = 0; first < std::ssize(x); first += channels) {
      for (int64_t i = 0; i < channels; ++i) {
        // Slip: broadcasts the first zero point, as would suit symmetric weights.
        y[first + i] = rounding.byte(double{x[first + i]} / scales[i], zero_points[faulty ? 0 : i]);
      }
    }
  };
}

}  // namespace

void add_elementwise_pairs(Kernels& kernels) {
  add_pair(kernels, {"one_scale_assumes_one_zero_point", "add", ASSAY_QASYMM8, add_in_one_scale});
  add_pair(kernels, {"swap_leaves_zero_points", "add", ASSAY_QASYMM8_SIGNED, add_scalar});
  add_pair(kernels, {"overlapped_tail_adds_twice", "add", ASSAY_F32, add_channels, ASSAY_IN_PLACE});
  add_pair(kernels,
           {"table_key_lacks_zero_points", "hard_swish", ASSAY_QASYMM8_SIGNED, cached_table});
  add_pair(kernels, {"scalar_tail_rounds_ties_away", "quantize", ASSAY_QASYMM8, quantize_vectors});
  add_pair(kernels,
           {"channels_share_zero_point", "quantize", ASSAY_QASYMM8_SIGNED, quantize_channels});
}

}  // namespace score::mobile
