#include <algorithm>
#include <utility>

#include "neon/gemm/microkernel.h"
#include "neon/lowbit/int8_rows.h"
#include "neon/lowbit/method.h"

namespace assay::neon {
namespace {

// As levels, this much of a panel takes 16 KiB.
constexpr int64_t stretch_depth = 1024;
constexpr int64_t most_factors = stretch_depth / brick_depth * panel_columns;

class Int8Method final : public Method {
 public:
  Int8Method(PackedWeights weights, int64_t depth, int64_t rows, const DotLoops& loops)
      : weights_(std::move(weights)),
        depth_(depth),
        rows_(rows, depth, weights_.step_depth()),
        row_loop_(loops.row_loop(weights_.packing(), weights_.step_depth())),
        arrange_(loops.arrange) {
    if (loops.tile_loop != nullptr) tile_loop_ = loops.tile_loop(weights_.step_depth());
  }

  void stage(const RowBlock& block, int64_t index, const Encoding& from,
             const std::byte* row) override {
    if (index >= tiled_rows(block)) return rows_.set({block.first + index, 1}, 0, from, row);
    const int64_t in_tile = index % rows_in_tile;
    rows_.set({block.first + index - in_tile, rows_in_tile}, in_tile, from, row);
  }

  void accumulate(const RowBlock& block, int64_t panel, float* sums) const override {
    alignas(64) float scales[most_factors], zero_points[most_factors];
    for (int64_t first = 0; first < depth_; first += stretch_depth) {
      const Steps steps = weights_.steps(first, std::min(stretch_depth, depth_ - first));
      WeightStretch stretch{.codes = weights_.codes(panel, steps),
                            .table = weights_.table(),
                            .scales = scales,
                            .zero_points = nullptr,
                            .steps = steps.count};
      weights_.scales().expand(panel, steps, scales);
      if (weights_.zero_points()) {
        weights_.zero_points()->expand(panel, steps, zero_points);
        stretch.zero_points = zero_points;
      }
      if (tiled_rows(block) != 0) multiply_tiles(block, panel, steps, stretch, sums);
      for (int64_t row = tiled_rows(block); row < block.count; ++row) {
        row_loop_(stretch, rows_.from_step({block.first + row, 1}, steps.first),
                  sums + row * panel_columns);
      }
      if (weights_.offsets()) add_offsets(block, panel, steps, sums);
    }
  }

  size_t bytes() const override { return weights_.bytes() + rows_.bytes(); }

 private:
  // The other rows go one by one.
  int64_t tiled_rows(const RowBlock& block) const {
    return tile_loop_ == nullptr ? 0 : block.count & -rows_in_tile;
  }

  void multiply_tiles(const RowBlock& block, int64_t panel, const Steps& steps,
                      WeightStretch stretch, float* sums) const {
    alignas(64) std::byte levels[stretch_depth * panel_columns];
    stretch.codes = weights_.levels(panel, steps, levels);
    if (arrange_ != nullptr) {
      arrange_(stretch.codes, bricks_in(steps), levels);
      stretch.codes = levels;
    }
    for (int64_t row = 0, end = tiled_rows(block); row < end; row += rows_in_tile) {
      tile_loop_(stretch, rows_.from_step({block.first + row, rows_in_tile}, steps.first),
                 sums + row * panel_columns);
    }
  }

  // That is a float product of its own, with a term for each step.
  void add_offsets(const RowBlock& block, int64_t panel, const Steps& steps, float* sums) const {
    alignas(64) float offsets[most_factors];
    weights_.offsets()->expand(panel, steps, offsets);
    const Target totals{reinterpret_cast<std::byte*>(sums), panel_sum_bytes};
    microkernel_f32.multiply({.a = rows_.totals(block.first, steps.first),
                              .rows = block.count,
                              .b = reinterpret_cast<const std::byte*>(offsets),
                              .lanes = steps.count,
                              .initial = totals,
                              .output = totals});
  }

  PackedWeights weights_;
  int64_t depth_;
  Int8Rows rows_;
  DotLoop row_loop_;
  DotLoop tile_loop_ = nullptr;
  decltype(DotLoops::arrange) arrange_;
};

}  // namespace

std::unique_ptr<Method> int8_method(PackedWeights weights, int64_t depth, int64_t rows,
                                    const DotLoops& loops) {
  return std::make_unique<Int8Method>(std::move(weights), depth, rows, loops);
}

}  // namespace assay::neon
