#include <algorithm>
#include <utility>

#include "neon/gemm/microkernel.h"
#include "neon/gemm/rearrange.h"
#include "neon/lowbit/method.h"

namespace assay::neon {
namespace {

// As f32, this much of a panel takes 16 KiB.
constexpr int64_t stretch_depth = 256;
constexpr int64_t most_steps = stretch_depth / brick_depth;

// Rows of 16 floats for each step.
struct StepFactors {
  float scales[most_steps * panel_columns];
  float addends[most_steps * panel_columns];
};

enum class Addend : uint8_t { none, zero_point, offset };

// Writes a row of 16 weights for each depth.
template <Addend Kind>
[[gnu::flatten]] void scale_bricks(const std::byte* levels, const Steps& steps,
                                   const StepFactors& factors, float* rows) {
  // Moves one byte of each lane to its top, and clears the others.
  const uint32x4_t first_to_top = {0x00FFFFFF, 0x04FFFFFF, 0x08FFFFFF, 0x0CFFFFFF};
  for (int64_t step = 0; step < steps.count; ++step) {
    float32x4_t scales[4], addends[4];
    load_vectors(factors.scales + step * panel_columns, scales);
    if (Kind != Addend::none) load_vectors(factors.addends + step * panel_columns, addends);

    const auto weights_at = [&](int8x16_t four_deep, uint32_t depth, int columns) {
      const int8x16_t on_top = vqtbl1q_s8(four_deep, uint8x16_t(first_to_top + (depth << 24)));
      float32x4_t level = vcvtq_n_f32_s32(int32x4_t(on_top), 24);
      if (Kind == Addend::zero_point) level -= addends[columns];
      if (Kind == Addend::offset) return vfmaq_f32(addends[columns], level, scales[columns]);
      return level * scales[columns];
    };
    for (int64_t done = 0; done < steps.depth; done += brick_depth, levels += 256) {
      for (int lane = 0; lane < 4; ++lane, rows += 4 * panel_columns) {
        int8x16_t four_deep[4];
        unroll<4>(
            [&](int i) { four_deep[i] = load_vector<int8x16_t>(levels + 64 * i + 16 * lane); });
        unroll<16>(
            [&](int i) { store4(rows + 4 * i, weights_at(four_deep[i % 4], i / 4, i % 4)); });
      }
    }
  }
}

// Both kinds of panels give `count` rows of 16 weights, in `buffer` unless they hold them so.
class QuantizedPanels {
 public:
  explicit QuantizedPanels(PackedWeights weights)
      : weights_(std::move(weights)), unpack_(unpacker_for(weights_.packing(), LevelForm::plain)) {}

  const float* read(int64_t panel, int64_t first, int64_t count, float* buffer) const {
    const Steps steps = weights_.steps(first, count);
    const auto &zero_points = weights_.zero_points(), &offsets = weights_.offsets();
    StepFactors factors;
    weights_.scales().expand({panel, 1}, steps, factors.scales);
    if (zero_points) zero_points->expand({panel, 1}, steps, factors.addends);
    if (offsets) offsets->expand({panel, 1}, steps, factors.addends);

    auto scale = scale_bricks<Addend::none>;
    if (zero_points) scale = scale_bricks<Addend::zero_point>;
    if (offsets) scale = scale_bricks<Addend::offset>;
    alignas(16) std::byte levels[stretch_depth * panel_columns];
    scale(weights_.levels({panel, 1}, steps, unpack_, levels), steps, factors, buffer);
    return buffer;
  }
  size_t bytes() const { return weights_.bytes(); }

 private:
  PackedWeights weights_;
  Unpack unpack_;
};

class FloatPanels {
 public:
  explicit FloatPanels(const Tensor& w) : encoding_(w.dtype()) {
    const WeightShape shape(w);
    const int64_t panels = panels_in_matrix(shape), pitch = panel_columns * encoding_.bytes;
    panels_ = Buffer(shape.matrices * panels, shape.depth * pitch);
    if (shape.depth == 0) return;
    const Source rows{w.data<const std::byte>(), shape.depth * encoding_.bytes};
    for (int64_t panel = 0; panel < shape.matrices * panels; ++panel) {
      const int64_t first = panel % panels * panel_columns;
      transpose(encoding_.bytes, rows.at(panel / panels * shape.columns + first),
                {panels_[panel], pitch}, std::min(panel_columns, shape.columns - first),
                shape.depth);
    }
  }

  const float* read(int64_t panel, int64_t first, int64_t count, float* buffer) const {
    return encoding_.read(encoding_.at(panels_[panel], first * panel_columns), buffer,
                          count * panel_columns);
  }
  size_t bytes() const { return panels_.bytes(); }

 private:
  Encoding encoding_;
  Buffer panels_;
};

// An odd number of cache lines, so that rows do not compete for the same sets.
int64_t pitch_for(int64_t depth) { return (divide_up(depth, 16) | 1) * 16; }

template <typename Weights>
class DecodingMethod final : public Method {
 public:
  DecodingMethod(Weights panels, int64_t depth, int64_t rows)
      : panels_(std::move(panels)), depth_(depth), pitch_(pitch_for(depth)), rows_(rows * pitch_) {}

  void stage(const RowBlock& block, int64_t index, const Encoding& from,
             const std::byte* row) override {
    from.decode(row, &rows_[(block.first + index) * pitch_], depth_);
  }

  void accumulate(const RowBlock& block, Panels panels, Target sums) const override {
    for (int64_t i = 0; i < panels.count; ++i) {
      add_panel(block, panels.first + i, sums.at(0, i * panel_sum_bytes));
    }
  }

  size_t bytes() const override { return panels_.bytes() + rows_.size() * sizeof(float); }

 private:
  void add_panel(const RowBlock& block, int64_t panel, Target totals) const {
    const Source rows{reinterpret_cast<const std::byte*>(&rows_[block.first * pitch_]),
                      pitch_ * int64_t{sizeof(float)}};
    alignas(64) float buffer[stretch_depth * panel_columns];
    for (int64_t first = 0; first < depth_; first += stretch_depth) {
      const int64_t count = std::min(stretch_depth, depth_ - first);
      const float* weights = panels_.read(panel, first, count, buffer);
      microkernel_f32.multiply({.a = rows.at(0, first * int64_t{sizeof(float)}),
                                .rows = block.count,
                                .b = reinterpret_cast<const std::byte*>(weights),
                                .lanes = count,
                                .initial = totals,
                                .output = totals});
    }
  }

  Weights panels_;
  int64_t depth_;
  int64_t pitch_;
  std::vector<float> rows_;
};

}  // namespace

std::unique_ptr<Method> decoding_method(PackedWeights weights, int64_t depth, int64_t rows) {
  return std::make_unique<DecodingMethod<QuantizedPanels>>(QuantizedPanels(std::move(weights)),
                                                           depth, rows);
}

std::unique_ptr<Method> decoding_method(const Tensor& float_weights, int64_t rows) {
  return std::make_unique<DecodingMethod<FloatPanels>>(FloatPanels(float_weights),
                                                       float_weights.dim(-1), rows);
}

}  // namespace assay::neon
