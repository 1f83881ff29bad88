// pad.
#include <algorithm>
#include <string_view>
#include <vector>

#include "tests/fast_paths/tensors/loops.h"
#include "tests/fast_paths/tensors/pair.h"

namespace score::tensors {
namespace {

constexpr int64_t no_source = -1;

// For each output position on an axis, the position in x that it copies.
std::vector<int64_t> sources_on(const Call& call, int axis) {
  const std::string_view mode = call.word("mode");
  const bool constant = mode == "constant";
  const bool wraps = mode == "wrap";
  const int64_t before = call.integers("before")[axis];
  const int64_t cropped = std::max<int64_t>(-before, 0);
  const int64_t kept =
      call.input(0).dim(axis) - cropped + std::min<int64_t>(call.integers("after")[axis], 0);
  const bool repeats_edge = mode == "edge" || kept == 1;
  const int64_t period = wraps ? kept : 2 * (kept - 1);
  std::vector<int64_t> sources(call.output().dim(axis), no_source);
  for (int64_t i = 0; i < std::ssize(sources); ++i) {
    const int64_t position = i - std::max<int64_t>(before, 0);
    const bool inside = position >= 0 && position < kept;
    if (constant && !inside) continue;
    if (inside || repeats_edge) {
      sources[i] = cropped + std::clamp<int64_t>(position, 0, kept - 1);
    } else {
      const int64_t phase = (position % period + period) % period;
      sources[i] = cropped + (wraps ? phase : std::min(phase, period - phase));
    }
  }
  return sources;
}

class Padding {
 public:
  explicit Padding(const Call& call)
      : rank_(call.output().rank()), value_(static_cast<float>(call.real("value"))) {
    for (int axis = 0; axis < rank_; ++axis) {
      sources_[axis] = sources_on(call, axis);
      x_strides_[axis] = call.input(0).size(axis + 1, rank_);
      y_strides_[axis] = call.output().size(axis + 1, rank_);
    }
  }

  // Pads the axes from `axis` up to `end`, and leaves the rest to inner(x, y).
  template <typename Inner>
  void run(int axis, int end, const float* x, float* y, Inner inner) const {
    if (axis == end) return inner(x, y);
    for (const int64_t source : sources_[axis]) {
      if (source == no_source) {
        std::fill_n(y, y_strides_[axis], value_);
      } else if (axis + 1 == end) {
        inner(x + source * x_strides_[axis], y);
      } else {
        run(axis + 1, end, x + source * x_strides_[axis], y, inner);
      }
      y += y_strides_[axis];
    }
  }

 private:
  int rank_;
  float value_;
  std::array<std::vector<int64_t>, most_axes> sources_;
  Strides x_strides_ = {};
  Strides y_strides_ = {};
};

void pad(const Call& call) {
  Padding(call).run(0, call.output().rank(), call.input(0).data<float>(),
                    call.output().data<float>(), [](const float* x, float* y) { *y = *x; });
}

void pad_image_border(const Call& call, bool faulty) {
  const Tensor input = call.input(0);
  const auto before = call.integers("before");
  const auto after = call.integers("after");
  const bool is_border = input.rank() == 4 && input.size() > 0 && call.word("mode") == "constant" &&
                         before[0] == 0 && after[0] == 0 && before[3] == 0 && after[3] == 0 &&
                         std::min({before[1], after[1], before[2], after[2]}) >= 0;
  if (!is_border) return pad(call);
  const auto value = static_cast<float>(call.real("value"));
  const int64_t height = input.dim(1);
  const int64_t length = input.size(2, 4);
  const int64_t padded_length = call.output().size(2, 4);
  const int64_t left = before[2] * input.dim(3);
  const int64_t right = after[2] * input.dim(3);
  // Slip: the gap between rows, a right and a left border in one fill, is always zeroed.
  const float gap_value = faulty ? 0 : value;
  const float* x = input.data<float>();
  float* y = call.output().data<float>();
  for (int64_t image = 0; image < input.dim(0); ++image) {
    y = std::fill_n(y, before[1] * padded_length + left, value);
    for (int64_t row = 0; row < height; ++row, x += length) {
      if (row > 0) y = std::fill_n(y, right + left, gap_value);
      y = std::copy_n(x, length, y);
    }
    y = std::fill_n(y, right + after[1] * padded_length, value);
  }
}

void pad_reflecting_once(const Call& call, bool faulty) {
  const int last = call.output().rank() - 1;
  if (last < 0 || call.word("mode") != "reflect") return pad(call);
  const int64_t length = call.input(0).dim(last);
  const int64_t before = call.integers("before")[last];
  const int64_t after = call.integers("after")[last];
  // Slip: the limit is that of a mirror that repeats the edge, which reaches one element further.
  const int64_t reach = faulty ? length : length - 1;
  if (length < 4 || std::min(before, after) < 0 || std::max(before, after) > reach)
    return pad(call);
  Padding(call).run(0, last, call.input(0).data<float>(), call.output().data<float>(),
                    [=](const float* x, float* y) {
                      for (int64_t i = 0; i < before; ++i) y[i] = x[before - i];
                      y = std::copy_n(x, length, y + before);
                      for (int64_t i = 0; i < after; ++i) y[i] = x[length - 2 - i];
                    });
}

}  // namespace

void add_padding(Kernels& kernels) {
  add_pair(kernels, {"row_gap_zeroed", "pad", f32}, all_of_dtype<ASSAY_F32>, pad_image_border);
  add_pair(kernels, {"reflection_of_whole_row", "pad", f32}, all_of_dtype<ASSAY_F32>,
           pad_reflecting_once);
}

}  // namespace score::tensors
