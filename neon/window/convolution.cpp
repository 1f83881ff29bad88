#include "neon/window/convolution.h"

#include <numeric>

#include "neon/families.h"
#include "neon/gemm/small_product.h"
#include "neon/window/filter.h"
#include "neon/window/patches.h"

namespace assay::neon {
namespace {

// A plain convolution along one axis, that gives every `place_step`th output from some of the taps.
struct Phase {
  WindowAxis window;
  int64_t first_place = 0;
  int64_t place_step = 1;
  int64_t first_tap = 0;
  int64_t tap_step = 1;
};

// Output p of a transposed convolution takes tap k from input (p + pad - k * dilation) / stride,
// where that divides. Outputs a stride apart share their taps, so no inserted zero is multiplied.
std::vector<Phase> transposed_phases(const WindowAxis& axis) {
  const int64_t common = std::gcd(axis.stride, axis.dilation);
  const int64_t tap_step = axis.stride / common;
  std::vector<Phase> phases;
  for (int64_t place = 0; place < std::min(axis.stride, axis.output); ++place) {
    const auto offset = [&](int64_t tap) { return place + axis.pad - tap * axis.dilation; };
    int64_t last_tap = axis.taps - 1;
    while (last_tap >= 0 && offset(last_tap) % axis.stride != 0) --last_tap;
    phases.push_back({.window = {.input = axis.input,
                                 .output = divide_up(axis.output - place, axis.stride),
                                 .taps = divide_up(last_tap + 1, tap_step),
                                 .stride = 1,
                                 .dilation = axis.dilation / common,
                                 .pad = -offset(last_tap) / axis.stride},
                      .first_place = place,
                      .place_step = axis.stride,
                      .first_tap = last_tap,
                      .tap_step = -tap_step});
  }
  return phases;
}

std::vector<Phase> phases_of(const Call& call, int axis, int64_t taps) {
  const WindowAxis window = window_axis(call, axis, taps);
  if (call.op() == "conv2d_transpose") return transposed_phases(window);
  return {{window}};
}

// The product for one phase of the height and one of the width. Its batches are the groups.
class Part {
 public:
  Part(const Call& call, const Microkernel& microkernel, const Layer& layer, const Phase& rows,
       const Phase& columns)
      : rows_(rows),
        columns_(columns),
        filter_(call),
        patches_(rows.window, columns.window, filter_.group_inputs, call.input(0).dim(3),
                 layer.input),
        product_(microkernel,
                 {.batches = filter_.groups,
                  .rows = call.output().dim(0) * rows.window.output * columns.window.output,
                  .depth = patches_.depth(),
                  .columns = call.output().dim(3) / filter_.groups},
                 call.threads()),
        panels_(filter_.groups * product_.panel_count(),
                panel_bytes(microkernel, patches_.depth())),
        is_small_(patches_.are_pixels() && rows.place_step * columns.place_step == 1 &&
                  is_small_product(microkernel, layer, product_.shape())) {
    pack_weights(layer);
  }

  int64_t scratch_bytes() const { return product_.scratch_bytes(); }
  size_t panel_memory() const { return panels_.bytes(); }

  void run(const Call& call, const Layer& layer, Buffer& scratch) const {
    const Tensor x = call.input(0), y = call.output();
    if (is_small_) {
      return run_small_product(product_.microkernel(), layer, product_.shape(),
                               x.data<const std::byte>(), panels_, y.data<std::byte>());
    }
    const auto group_of_x = [&](int64_t group) {
      return x.data<const std::byte>() + group * filter_.group_inputs * layer.input.from_bytes();
    };
    ProductOperands operands{
        .panel = [&](int64_t group, int64_t index,
                     int) { return panels_[group * product_.panel_count() + index]; },
        .output = [&](int64_t group, int64_t row) { return output_at(y, layer, group, row); },
        .line_rows = rows_.place_step * columns_.place_step == 1 ? 0 : columns_.window.output,
        .channels_per_batch = product_.shape().columns,
        .panel_stride = panels_.stride()};
    if (patches_.are_pixels()) {
      operands.stored_rows = [&](int64_t group) {
        return Source{group_of_x(group), x.dim(3) * layer.input.from_bytes()};
      };
    } else {
      operands.gather_rows = [&](int64_t group, int64_t first, int64_t count, Target to) {
        patches_.gather(group_of_x(group), first, count, to);
      };
    }
    product_.run(layer, operands, scratch);
  }

 private:
  void pack_weights(const Layer& layer) {
    const ProductShape& shape = product_.shape();
    const int64_t tap_bytes = filter_.group_inputs * layer.weights.from_bytes();
    const int64_t row_bytes = shape.depth * layer.weights.from_bytes();
    std::vector<std::byte> chosen(shape.columns * row_bytes);
    for (int64_t group = 0; group < shape.batches; ++group) {
      std::byte* next = chosen.data();
      for (int64_t column = 0; column < shape.columns; ++column) {
        for (int64_t y = 0; y < rows_.window.taps; ++y) {
          for (int64_t x = 0; x < columns_.window.taps; ++x) {
            next = std::copy_n(
                filter_.at(group * shape.columns + column, rows_.first_tap + y * rows_.tap_step,
                           columns_.first_tap + x * columns_.tap_step),
                tap_bytes, next);
          }
        }
      }
      pack_panels(product_.microkernel(), layer,
                  {{chosen.data(), row_bytes}, true, shape.depth, shape.columns},
                  group * shape.columns, panels_, group * product_.panel_count());
    }
  }

  Target output_at(const Tensor& y, const Layer& layer, int64_t group, int64_t row) const {
    const int64_t line = row / columns_.window.output;
    const int64_t image = line / rows_.window.output;
    const int64_t down = rows_.first_place + line % rows_.window.output * rows_.place_step;
    const int64_t across =
        columns_.first_place + row % columns_.window.output * columns_.place_step;
    const int64_t pixel = (image * y.dim(1) + down) * y.dim(2) + across;
    const int64_t bytes = layer.result.to_bytes();
    return {y.data<std::byte>() + (pixel * y.dim(3) + group * product_.shape().columns) * bytes,
            columns_.place_step * y.dim(3) * bytes};
  }

  Phase rows_, columns_;
  Filter filter_;
  Patches patches_;
  Product product_;
  Buffer panels_;
  bool is_small_;
};

}  // namespace

Run prepare_convolution(const Call& call, const Microkernel& microkernel) {
  const Filter filter(call);
  Layer layer(call, microkernel.operand, filter.depth());
  if (call.output().size() == 0) return do_nothing;

  std::vector<Part> parts;
  int64_t scratch_bytes = 0;
  size_t panel_memory = 0;
  for (const Phase& rows : phases_of(call, 0, filter.height)) {
    for (const Phase& columns : phases_of(call, 1, filter.width)) {
      const Part& part = parts.emplace_back(call, microkernel, layer, rows, columns);
      scratch_bytes = std::max(scratch_bytes, part.scratch_bytes());
      panel_memory += part.panel_memory();
    }
  }
  Buffer scratch(call.threads(), scratch_bytes);
  call.report_workspace(panel_memory + scratch.bytes());
  return [layer = std::move(layer), parts = std::move(parts),
          scratch = std::move(scratch)](const Call& each) mutable {
    for (const Part& part : parts) part.run(each, layer, scratch);
  };
}

void add_convolution_kernels(Plugin& plugin) {
  for (const Variant& variant : product_variants()) {
    for (const char* op : {"conv2d", "conv2d_transpose"}) {
      add_kernel(plugin, variant.describe(op, op), [variant](const Call& call) {
        return prepare_convolution(call, *variant.microkernel);
      });
    }
  }
}

}  // namespace assay::neon
