// Dense 3x3 convolution in f32 as 36 small matrix products, one for each point of a transformed
// tile.
#include "neon/families.h"
#include "neon/gemm/panels.h"
#include "neon/gemm/stretches.h"
#include "neon/runtime/parallel.h"
#include "neon/window/filter.h"
#include "neon/window/window.h"
#include "neon/window/winograd_transforms.h"

namespace assay::neon {
namespace {

constexpr int64_t block_tiles = 20;
constexpr int64_t vector_floats = 4;
constexpr int64_t panel_columns = panel_sum_bytes / sizeof(float);

class Winograd {
 public:
  explicit Winograd(const Call& call)
      : rows_(window_axis(call, 0, 3)),
        columns_(window_axis(call, 1, 3)),
        inputs_(call.input(0).dim(3)),
        outputs_(call.output().dim(3)),
        tiles_down_(divide_up(rows_.output, winograd_outputs)),
        tiles_across_(divide_up(columns_.output, winograd_outputs)),
        tiles_(call.output().dim(0) * tiles_down_ * tiles_across_),
        panel_count_(divide_up(outputs_, panel_columns)),
        layer_(checked(call), Operand::f32, 9 * inputs_),
        panels_(panel_count_ * winograd_points, inputs_ * panel_sum_bytes),
        points_(call.threads(), winograd_points * point_stride(pixel_bytes())),
        products_(call.threads(), winograd_points * point_stride(panel_sum_bytes)),
        unused_(call.threads(), outputs_ * float_bytes),
        zeros_(1, std::max<int64_t>(pixel_bytes(), panel_sum_bytes)) {
    pack_weights(Filter(call));
    call.report_workspace(panels_.bytes() + points_.bytes() + products_.bytes());
  }

  void run(const Call& call) {
    const int64_t blocks = divide_up(tiles_, block_tiles);
    // Threads share a block, and each transform it, only if there are too few.
    const int64_t grain = blocks >= 2 * call.threads() ? panel_count_ : 1;
    parallel_for(
        call.threads(), blocks * panel_count_, grain, [&](int64_t begin, int64_t end, int thread) {
          for (int64_t task = begin; task < end;) {
            const int64_t block = task / panel_count_;
            const Interval panels =
                Interval{begin - block * panel_count_, end - block * panel_count_}.within(
                    {0, panel_count_});
            run_block(call,
                      Interval{block * block_tiles, (block + 1) * block_tiles}.within({0, tiles_}),
                      panels, thread);
            task += panels.size();
          }
        });
  }

 private:
  static constexpr int64_t float_bytes = sizeof(float);

  const Call& checked(const Call& call) const {
    const Filter filter(call);
    const auto is_dense = [](const WindowAxis& axis) {
      return axis.stride == 1 && axis.dilation == 1;
    };
    require(dtypes(call.input(0).dtype(), call.input(1).dtype(), call.output().dtype()) ==
                dtypes(ASSAY_F32),
            "takes only f32");
    require(filter.height == 3 && filter.width == 3 && filter.groups == 1 && is_dense(rows_) &&
                is_dense(columns_),
            "takes only 3x3 filters without stride, dilation or groups");
    require(inputs_ >= vector_floats && outputs_ >= vector_floats,
            "needs a whole vector of channels");
    require(call.input(0).size() != 0 && call.output().size() != 0, "takes no empty tensors");
    return call;
  }

  int64_t pixel_bytes() const { return inputs_ * float_bytes; }
  // The last panel borrows from the one before it, if it would have less than a vector.
  int64_t first_column(int64_t panel) const {
    if (panel == panel_count_) return outputs_;
    return std::min(panel * panel_columns, outputs_ - vector_floats);
  }
  // An odd number of cache lines spreads the points over the sets of the cache.
  int64_t point_stride(int64_t tile_bytes) const {
    return round_up(std::min(block_tiles, tiles_) * tile_bytes, 64) | 64;
  }

  void pack_weights(const Filter& filter) {
    Buffer transformed(1, winograd_points * panel_columns * pixel_bytes());
    const Target points{transformed[0], panel_columns * pixel_bytes()};
    for (int64_t index = 0; index < panel_count_; ++index) {
      const int64_t first = first_column(index);
      const int64_t columns = first_column(index + 1) - first;
      for (int64_t column = 0; column < columns; ++column) {
        transform_filter({filter.at(first + column, 0, 0), filter.tap_stride},
                         points.at(0, column * pixel_bytes()), pixel_bytes());
      }
      for (int point = 0; point < winograd_points; ++point) {
        pack_lanes(microkernel_f32, layer_.weights,
                   {{points.at(point).data, pixel_bytes()}, true, inputs_, columns},
                   panels_[index * winograd_points + point]);
      }
    }
  }

  // The addresses of a tile's Side x Side pixels, with `outside` for those beyond the image.
  template <int Side, typename Byte>
  void locate(const Tensor& images, int64_t tile, int64_t pad_top, int64_t pad_left, Byte* outside,
              Byte** pixels) const {
    const int64_t height = images.dim(1), width = images.dim(2);
    const int64_t line = tile / tiles_across_;
    const int64_t top = line % tiles_down_ * winograd_outputs - pad_top;
    const int64_t left = tile % tiles_across_ * winograd_outputs - pad_left;
    const Interval down = Interval{-top, height - top}.within({0, Side});
    const Interval across = Interval{-left, width - left}.within({0, Side});
    if (down.size() * across.size() != Side * Side) std::fill_n(pixels, Side * Side, outside);
    const RowView<Byte> all{images.data<Byte>(), images.dim(3) * float_bytes};
    for (int64_t y = down.begin; y < down.end; ++y) {
      const int64_t first = (line / tiles_down_ * height + top + y) * width + left;
      for (int64_t x = across.begin; x < across.end; ++x)
        pixels[y * Side + x] = all.at(first + x).data;
    }
  }

  void run_block(const Call& call, Interval tiles, Interval panels, int thread) {
    const Target points{points_[thread], point_stride(pixel_bytes())};
    const Target products{products_[thread], point_stride(panel_sum_bytes)};
    std::byte* targets[block_tiles][winograd_outputs * winograd_outputs];
    for (int64_t tile = 0; tile < tiles.size(); ++tile) {
      const std::byte* sources[winograd_points];
      locate<winograd_inputs, const std::byte>(call.input(0), tiles.begin + tile, rows_.pad,
                                               columns_.pad, zeros_[0], sources);
      transform_input(sources, points.at(0, tile * pixel_bytes()), pixel_bytes());
      locate<winograd_outputs>(call.output(), tiles.begin + tile, 0, 0, unused_[thread],
                               targets[tile]);
    }
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      const int64_t first = first_column(index);
      const int64_t columns = first_column(index + 1) - first;
      for (int point = 0; point < winograd_points; ++point) {
        const Target sums{products.at(point).data, panel_sum_bytes};
        multiply_in_stretches(microkernel_f32,
                              {.a = {points.at(point).data, pixel_bytes()},
                               .rows = tiles.size(),
                               .b = panels_[index * winograd_points + point],
                               .lanes = inputs_,
                               .initial = {zeros_[0]},
                               .output = sums,
                               .vectors = microkernel_f32.vectors_for(columns)},
                              sums);
      }
      for (int64_t tile = 0; tile < tiles.size(); ++tile) {
        transform_output(products.at(0, tile * panel_sum_bytes), layer_.bias_from(first),
                         layer_.finish, targets[tile], first * float_bytes, columns * float_bytes);
      }
    }
  }

  WindowAxis rows_, columns_;
  int64_t inputs_, outputs_;  // channels
  int64_t tiles_down_, tiles_across_, tiles_, panel_count_;
  Layer layer_;
  Buffer panels_, points_, products_;
  Buffer unused_;  // takes the pixels of a tile that overhang the output
  Buffer zeros_;   // a pixel of the padding, and the sums that a product starts from
};

}  // namespace

void add_winograd_kernels(Plugin& plugin) {
  add_kernel(plugin,
             {.name = "conv2d_winograd_f32",
              .op = "conv2d",
              .dtypes = dtypes(ASSAY_F32),
              .contract = "algorithm=winograd4"},
             prepare_class<Winograd>());
}

}  // namespace assay::neon
