// Quantized weights in panels, at about their stored size. codes.h has the layout.
#pragma once

#include "neon/lowbit/levels.h"
#include "neon/lowbit/weight_source.h"

namespace assay::neon {

// Panels count on through the matrices, each of which starts a new one.
inline int64_t panels_in_matrix(const WeightShape& shape) {
  return divide_up(shape.columns, panel_columns);
}

inline int64_t bricks_in(const Steps& steps) { return 2 * steps.count * steps.depth / brick_depth; }

class PackedWeights {
 public:
  PackedWeights(const WeightShape& shape, const WeightSource& source, int threads);

  Packing packing() const { return packing_; }
  const int8_t* table() const { return table_; }
  int64_t step_depth() const { return step_depth_; }
  // Those that cover `count` of the depth from `first`, which is a multiple of the super block.
  Steps steps(int64_t first, int64_t count) const {
    return {first / step_depth_, divide_up(count, step_depth_), step_depth_};
  }
  int64_t group_steps() const { return group_steps_; }
  // The groups that those steps lie in, as steps of their own.
  Steps groups_of(const Steps& steps) const {
    const int64_t first = steps.first / group_steps_;
    return {first, divide_up(steps.first + steps.count, group_steps_) - first,
            group_steps_ * step_depth_};
  }

  // Each panel's follow those of the one before, so several panels' whole depth is one run.
  const std::byte* codes(int64_t panel, const Steps& steps) const {
    return codes_[0] + panel * panel_bytes_ + code_bytes(steps.first * steps.depth);
  }
  // The same bricks with a level in each byte: in `buffer`, or without `unpack` the codes
  // themselves.
  const std::byte* levels(Panels panels, const Steps& steps, Unpack unpack,
                          std::byte* buffer) const {
    if (unpack == nullptr) return codes(panels.first, steps);
    unpack(codes(panels.first, steps), panels.count * bricks_in(steps), table_, buffer);
    return buffer;
  }

  const FactorTable& scales() const { return scales_; }
  const std::optional<FactorTable>& zero_points() const { return zero_points_; }
  const std::optional<FactorTable>& offsets() const { return offsets_; }
  size_t bytes() const;

 private:
  int64_t code_bytes(int64_t depth) const { return depth * panel_columns / 8 * code_bits_; }
  void pack_panel(const WeightShape& shape, const WeightSource& source, int64_t panel);

  Packing packing_;
  int code_bits_;
  int8_t table_[16] = {};
  int64_t step_depth_;
  int64_t group_steps_;
  int64_t panel_bytes_;
  Buffer codes_;
  FactorTable scales_;
  std::optional<FactorTable> zero_points_;
  std::optional<FactorTable> offsets_;
};

}  // namespace assay::neon
