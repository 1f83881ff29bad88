// pad and concat.
#include "tests/fast_paths/mobile/pair.h"
#include "tests/fast_paths/mobile/values.h"

namespace score::mobile {
namespace {

constexpr int64_t no_source = -1;

int64_t modulo(int64_t value, int64_t period) { return (value % period + period) % period; }

int64_t repeated(std::string_view mode, int64_t position, int64_t length) {
  if (mode == "edge" || length == 1) return std::clamp<int64_t>(position, 0, length - 1);
  if (mode == "wrap") return modulo(position, length);
  const int64_t period = 2 * (length - 1);
  return std::min(modulo(position, period), modulo(-position, period));
}

// For each output position on an axis, its offset in x, or no_source for the constant.
Sizes source_offsets(const Call& call, int axis) {
  const Tensor x = call.input(0);
  const std::string_view mode = call.word("mode");
  const int64_t before = call.integers("before")[axis];
  const int64_t cropped = std::max<int64_t>(-before, 0);
  const int64_t kept = x.dim(axis) - cropped + std::min<int64_t>(call.integers("after")[axis], 0);
  const int64_t stride = x.size(axis + 1, x.rank());
  Sizes offsets(call.output().dim(axis), no_source);
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    int64_t position = i - std::max<int64_t>(before, 0);
    if (position < 0 || position >= kept) {
      if (mode == "constant") continue;
      position = repeated(mode, position, kept);
    }
    offsets[i] = (cropped + position) * stride;
  }
  return offsets;
}

// Writes the block that the remaining axes span, and gives its end.
float* pad_axes(std::span<const Sizes> axes, const float* x, int64_t start, float value, float* y) {
  for (const int64_t offset : axes.front()) {
    const int64_t source = start == no_source || offset == no_source ? no_source : start + offset;
    if (axes.size() > 1) {
      y = pad_axes(axes.subspan(1), x, source, value, y);
    } else {
      *y++ = source == no_source ? value : x[source];
    }
  }
  return y;
}

Run general_pad(const Call& prepared) {
  std::vector<Sizes> axes;
  for (int axis = 0; axis < prepared.output().rank(); ++axis) {
    axes.push_back(source_offsets(prepared, axis));
  }
  if (axes.empty()) axes.push_back({0});
  return [axes, value = static_cast<float>(prepared.real("value"))](const Call& call) {
    pad_axes(axes, call.input(0).data<float>(), 0, value, call.output().data<float>());
  };
}

bool adds_a_border(const Call& call) {
  if (call.input(0).rank() != 4 || call.input(0).size() == 0) return false;
  const auto is_spatial = [](std::span<const int64_t> amounts) {
    return amounts[0] == 0 && amounts[1] >= 0 && amounts[2] >= 0 && amounts[3] == 0;
  };
  return is_spatial(call.integers("before")) && is_spatial(call.integers("after"));
}

// A constant border around images. One fill covers a row's right margin and the next row's left.
Run image_border(const Call& prepared, bool faulty) {
  if (prepared.word("mode") != "constant" || !adds_a_border(prepared)) return general_pad(prepared);
  return [faulty](const Call& call) {
    const Tensor in = call.input(0);
    const auto value = static_cast<float>(call.real("value"));
    const int64_t row_size = in.size(2, 4);
    const int64_t pitch = call.output().size(2, 4);
    const int64_t left = call.integers("before")[2] * in.dim(3);
    const int64_t right = call.integers("after")[2] * in.dim(3);
    const int64_t head = call.integers("before")[1] * pitch + left;
    const int64_t foot = call.integers("after")[1] * pitch + right;
    // Slip: takes the margins as equal, so part of a wider right one is never written.
    const int64_t gap = faulty ? 2 * left : left + right;
    const float* x = in.data<float>();
    float* y = call.output().data<float>();
    for (int64_t image = 0; image < in.dim(0); ++image) {
      y = std::fill_n(y, head, value);
      for (int64_t row = 0; row < in.dim(1); ++row, x += row_size) {
        if (row > 0) {
          std::fill_n(y, gap, value);
          y += left + right;
        }
        y = std::copy_n(x, row_size, y);
      }
      y = std::fill_n(y, foot, value);
    }
  };
}

// Long runs of an input that needs no requantization are copied.
Run concat_by_copy(const Call&, bool faulty) {
  return [faulty](const Call& call) {
    const Tensor result = call.output();
    const auto axis = static_cast<int>(call.integer("axis"));
    const int64_t outer = result.size(0, axis);
    const int64_t pitch = result.size(axis, result.rank());
    const Output y(result);
    int64_t start = 0;
    for (int input = 0; input < call.input_count(); ++input) {
      const Tensor in = call.input(input);
      const int64_t run = in.size(axis, in.rank());
      const double scale = in.scale();
      const int32_t zero_point = in.zero_point();
      // Slip: compares the scales, and not the zero points.
      const bool matches = faulty ? in.scale() == result.scale() : same_quantization(in, result);
      for (int64_t row = 0; row < outer; ++row) {
        const uint8_t* x = in.data<uint8_t>() + row * run;
        const int64_t first = row * pitch + start;
        if (matches && run >= 16) {
          std::copy_n(x, run, result.data<uint8_t>() + first);
        } else {
          for (int64_t i = 0; i < run; ++i) y.set(first + i, scale * (x[i] - zero_point));
        }
      }
      start += run;
    }
  };
}

}  // namespace

void add_movement_pairs(Kernels& kernels) {
  add_pair(kernels, {"merged_margins_assume_symmetry", "pad", ASSAY_F32, image_border});
  add_pair(kernels, {"copy_ignores_zero_point", "concat", ASSAY_QASYMM8, concat_by_copy});
}

}  // namespace score::mobile
