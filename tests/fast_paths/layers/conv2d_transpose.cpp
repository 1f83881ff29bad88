#include <algorithm>
#include <utility>

#include "tests/fast_paths/layers/convolution.h"
#include "tests/fast_paths/layers/pair.h"

namespace score::layers {
namespace {

// A 2x2 window with stride 2 writes each output once, starting from the bias.
void disjoint_tiles(const Call& call, bool faulty) {
  Convolution layer(call);
  const Window& window = layer.window;
  if (!window.is_square(2, 2) || window.is_padded()) return layer.run_transposed();
  // The slip: what output_pad adds is under no tile, so it gets no bias.
  const int64_t height = faulty ? 2 * window.rows.places : window.rows.side;
  const int64_t width = faulty ? 2 * window.columns.places : window.columns.side;
  for (int64_t image = 0; image < window.images; ++image) {
    for (int64_t y = 0; y < height; ++y) {
      for (int64_t x = 0; x < width; ++x) {
        std::ranges::copy(layer.bias, &layer.sums[window.pixel(image, y, x) * layer.filters]);
      }
    }
  }
  std::ranges::fill(layer.bias, 0);
  layer.run_transposed();
}

// Calls `visit(tap, place)` for each tap that reaches an output position. They are a stride apart.
template <typename Visit>
void for_each_phase_tap(const Slide& slide, int64_t position, bool faulty, Visit visit) {
  // The slip: the padding shifts the phase the wrong way, which is the same under a stride of 2.
  const int64_t shift = faulty ? slide.stride - slide.before % slide.stride : slide.before;
  const int64_t last = std::min(slide.taps - 1, position + slide.before);
  for (int64_t tap = (position + shift) % slide.stride; tap <= last; tap += slide.stride) {
    const int64_t place = (position + slide.before - tap) / slide.stride;
    if (place < slide.places) visit(tap, place);
  }
}

// A strided window splits into a small convolution for each phase of the output.
void phases(const Call& call, bool faulty) {
  Convolution layer(call);
  const Window& window = layer.window;
  const Slide& rows = window.rows;
  const Slide& columns = window.columns;
  const auto splits = [](const Slide& slide) {
    return slide.stride > 1 && slide.taps >= slide.stride && slide.dilation == 1;
  };
  if (!splits(rows) || !splits(columns) || layer.depth == 0) return layer.run_transposed();
  for (int64_t image = 0; image < window.images; ++image) {
    for (int64_t y = 0; y < rows.side; ++y) {
      for_each_phase_tap(rows, y, faulty, [&](int64_t tap_y, int64_t row) {
        const int64_t row_start = (image * rows.places + row) * columns.places;
        for (int64_t x = 0; x < columns.side; ++x) {
          for_each_phase_tap(columns, x, faulty, [&](int64_t tap_x, int64_t column) {
            layer.add_tap(layer.input(row_start + column), tap_y * columns.taps + tap_x,
                          window.pixel(image, y, x));
          });
        }
      });
    }
  }
  layer.finish();
}

// With stride 1 it is a forward convolution, with the taps reversed and the padding complemented.
void flipped_forward(const Call& call, bool faulty) {
  Convolution layer(call);
  Window& window = layer.window;
  const bool is_strided = window.rows.stride > 1 || window.columns.stride > 1;
  if (is_strided || layer.groups != 1) return layer.run_transposed();
  for (Slide* slide : {&window.rows, &window.columns}) {
    // The slip: the window's reach leaves out the dilation.
    const int64_t reach = (slide->taps - 1) * (faulty ? 1 : slide->dilation);
    slide->before = reach - slide->before;
    std::swap(slide->side, slide->places);
  }
  const int64_t last_tap = window.taps() - 1;
  layer.for_each_tap([&](int64_t place, int64_t tap, int64_t pixel) {
    layer.add_tap(layer.input(pixel), last_tap - tap, place);
  });
  layer.finish();
}

}  // namespace

void add_conv2d_transpose(Kernels& kernels) {
  const std::string op = "conv2d_transpose";
  add_pair(kernels, {"output_pad_lacks_bias", op, ASSAY_F32, disjoint_tiles});
  add_pair(kernels, {"phase_shifts_wrong_way", op, ASSAY_F32, phases});
  add_pair(kernels, {"flipped_padding_ignores_dilation", op, ASSAY_F16, flipped_forward});
}

}  // namespace score::layers
