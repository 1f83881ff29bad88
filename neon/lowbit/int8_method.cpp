#include <algorithm>
#include <array>
#include <utility>

#include "neon/gemm/microkernel.h"
#include "neon/lowbit/int8_rows.h"
#include "neon/lowbit/method.h"

namespace assay::neon {
namespace {

// As levels, this much of a panel takes 16 KiB.
constexpr int64_t tile_stretch = 1024;
// As floats, the scales of this much take up to 16 KiB. Either may be of several short panels.
constexpr int64_t row_stretch = 4096;

// Room for the scales, zero points or offsets of so much depth.
template <int64_t Depth>
struct alignas(64) FactorRows {
  float values[Depth / brick_depth * panel_columns];
};

WeightForm form_of(const PackedWeights& weights) {
  return {.packing = weights.packing(),
          .step_depth = weights.step_depth(),
          .has_zero_points = weights.zero_points().has_value(),
          .has_long_groups = weights.group_steps() > 1};
}

int64_t panels_in(int64_t stretch, int64_t depth) {
  return stretch / std::clamp(round_up(depth, activation_span), activation_span, stretch);
}

class Int8Method final : public Method {
 public:
  Int8Method(PackedWeights weights, int64_t depth, int64_t rows, const DotLoops& loops)
      : weights_(std::move(weights)),
        depth_(depth),
        rows_(rows, depth, weights_.step_depth(), weights_.zero_points() || weights_.offsets()),
        row_loop_(loops.row_loop(form_of(weights_))) {
    for (int count = 0; count <= rows_in_tile && loops.few_rows_loop != nullptr; ++count) {
      few_rows_loops_[count] = loops.few_rows_loop(form_of(weights_), count);
    }
    if (loops.tile_loops == nullptr) return;
    tiles_ = loops.tile_loops(form_of(weights_));
    unpack_ = unpacker_for(weights_.packing(), tiles_->levels);
  }

  void stage(const RowBlock& block, int64_t index, const Encoding& from,
             const std::byte* row) override {
    const RowBundle bundle = bundle_of(block, index);
    rows_.set(bundle, block.first + index - bundle.first, from, row);
  }

  // The panels of a batch stay in a cache from one of these steps to the next.
  void accumulate(const RowBlock& block, Panels panels, Target sums) const override {
    if (depth_ == 0) return;
    const bool has_tiles = tiled_rows(block) != 0;
    const int64_t most_panels = panels_in(has_tiles ? tile_stretch : row_stretch, depth_);
    for (int64_t done = 0; done < panels.count; done += most_panels) {
      const Panels batch{panels.first + done, std::min(most_panels, panels.count - done)};
      const Target of_batch = sums.at(0, done * panel_sum_bytes);
      if (has_tiles) add_tiles(block, batch, of_batch);
      if (tiled_rows(block) != block.count) add_packed(block, batch, of_batch);
      if (weights_.offsets()) add_offsets(block, batch, of_batch);
    }
  }

  size_t bytes() const override { return weights_.bytes() + rows_.bytes(); }

 private:
  FewRowsLoop few_rows_loop(const RowBlock& block) const {
    return block.count <= rows_in_tile ? few_rows_loops_[block.count] : nullptr;
  }
  // Whole tiles come first, and then perhaps a pair. The other rows go one by one.
  int64_t tiled_rows(const RowBlock& block) const {
    if (!tiles_ || few_rows_loop(block) != nullptr) return 0;
    return block.count & -2;
  }
  RowBundle bundle_of(const RowBlock& block, int64_t index) const {
    if (few_rows_loop(block) != nullptr) return {block.first, block.count};
    if (index >= tiled_rows(block)) return {block.first + index, 1};
    const int64_t first = index & -rows_in_tile;
    return {block.first + first, std::min<int64_t>(rows_in_tile, tiled_rows(block) - first)};
  }

  void add_tiles(const RowBlock& block, Panels panels, Target sums) const {
    alignas(64) std::byte levels[tile_stretch * panel_columns];
    FactorRows<tile_stretch> scales, zero_points;
    const int64_t rows = tiled_rows(block);
    for (int64_t first = 0; first < depth_; first += tile_stretch) {
      const Steps steps = weights_.steps(first, std::min(tile_stretch, depth_ - first));
      weights_.scales().expand(panels, steps, scales.values);
      if (weights_.zero_points()) weights_.zero_points()->expand(panels, steps, zero_points.values);
      const WeightStretch stretch{.codes = weights_.levels(panels, steps, unpack_, levels),
                                  .scales = scales.values,
                                  .zero_points = zero_points.values,
                                  .steps = steps.count,
                                  .panels = panels.count,
                                  .gain_bits = gain_bits_of(weights_.packing())};
      int64_t row = 0;
      for (; row + rows_in_tile <= rows; row += rows_in_tile) {
        tiles_->whole(stretch, rows_.from_step({block.first + row, rows_in_tile}, steps.first),
                      sums.at(row));
      }
      if (row == rows) continue;
      tiles_->pair(stretch, rows_.from_step({block.first + row, 2}, steps.first), sums.at(row));
    }
  }

  // The rows that are in no tile, on codes as they are packed.
  void add_packed(const RowBlock& block, Panels panels, Target sums) const {
    FactorRows<row_stretch> scales, zero_points;
    const int64_t group_steps = weights_.group_steps();
    for (int64_t first = 0; first < depth_; first += row_stretch) {
      const Steps steps = weights_.steps(first, std::min(row_stretch, depth_ - first));
      const Steps groups = weights_.groups_of(steps);
      weights_.scales().expand(panels, groups, scales.values);
      if (weights_.zero_points()) {
        weights_.zero_points()->expand(panels, groups, zero_points.values);
      }
      const PackedStretch run{
          .weights = {.codes = weights_.codes(panels.first, steps),
                      .scales = scales.values,
                      .zero_points = zero_points.values,
                      .steps = steps.count,
                      .panels = panels.count,
                      .gain_bits = gain_bits_of(weights_.packing())},
          .table = weights_.table(),
          .group_steps = group_steps,
          .first_group_steps = std::min(group_steps - steps.first % group_steps, steps.count)};
      if (const FewRowsLoop loop = few_rows_loop(block)) {
        loop(run, rows_.from_step({block.first, block.count}, steps.first), sums);
        continue;
      }
      for (int64_t row = tiled_rows(block); row < block.count; ++row) {
        row_loop_(run, rows_.from_step({block.first + row, 1}, steps.first),
                  reinterpret_cast<float*>(sums.at(row).data));
      }
    }
  }

  // That is a float product of its own, with a term for each step.
  void add_offsets(const RowBlock& block, Panels panels, Target sums) const {
    FactorRows<row_stretch> offsets;
    for (int64_t first = 0; first < depth_; first += row_stretch) {
      const Steps steps = weights_.steps(first, std::min(row_stretch, depth_ - first));
      weights_.offsets()->expand(panels, steps, offsets.values);
      const Source factors{reinterpret_cast<const std::byte*>(offsets.values),
                           steps.count * panel_sum_bytes};
      for (int64_t panel = 0; panel < panels.count; ++panel) {
        const Target of_panel = sums.at(0, panel * panel_sum_bytes);
        microkernel_f32.multiply({.a = rows_.totals(block.first, steps.first),
                                  .rows = block.count,
                                  .b = factors.at(panel).data,
                                  .lanes = steps.count,
                                  .initial = of_panel,
                                  .output = of_panel});
      }
    }
  }

  PackedWeights weights_;
  int64_t depth_;
  Int8Rows rows_;
  RowLoop row_loop_;
  std::array<FewRowsLoop, rows_in_tile + 1> few_rows_loops_ = {};  // by their rows
  std::optional<TileLoops> tiles_;
  Unpack unpack_ = nullptr;
};

}  // namespace

std::unique_ptr<Method> int8_method(PackedWeights weights, int64_t depth, int64_t rows,
                                    const DotLoops& loops) {
  return std::make_unique<Int8Method>(std::move(weights), depth, rows, loops);
}

}  // namespace assay::neon
