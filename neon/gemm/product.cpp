#include "neon/gemm/product.h"

#include <algorithm>
#include <utility>

#include "neon/gemm/rearrange.h"
#include "neon/gemm/stretches.h"
#include "neon/gemm/unquantized.h"

namespace assay::neon {
namespace {

// Leaves room for B and the output in an L2 cache of 256 KiB.
constexpr int64_t block_bytes = 192 << 10;
// With fewer rows, streaming B from memory would cost more than missing L2 on A.
constexpr int64_t fewest_block_tiles = 10;
constexpr int64_t most_block_rows = 240;
constexpr int64_t tasks_per_thread = 4;

// The size of the fewest equal parts, in whole steps, that are no larger than about `limit`.
int64_t even_part(int64_t count, int64_t limit, int64_t step) {
  return std::max(step,
                  round_up(divide_up(count, std::max<int64_t>(1, divide_up(count, limit))), step));
}

// Rows this far apart compete for the same few sets of the L1 cache.
bool collides(int64_t stride) { return stride % 4096 == 0; }

}  // namespace

Product::Product(const Microkernel& microkernel, const ProductShape& shape, int threads)
    : microkernel_(&microkernel),
      shape_(shape),
      threads_(threads),
      lanes_(divide_up(shape.depth, microkernel.lane_size)),
      row_stride_(lanes_ * microkernel.lane_bytes()) {
  const int64_t fewest_packed_rows = microkernel.packs_every_row() ? 2 : packed_tile_rows;
  const bool has_tile = shape.rows >= fewest_packed_rows && shape.depth > 0;
  packs_rows_ = has_tile && panel_count() >= microkernel.fewest_packed_panels;
  if (packs_rows_) row_stride_ = round_up(row_stride_, 16);
  if (collides(row_stride_)) row_stride_ += 64;
  const int64_t tile = packs_rows_ ? packed_tile_rows : microkernel.tile_rows;
  const int64_t fitting =
      std::clamp(block_bytes / row_stride_, fewest_block_tiles * tile, most_block_rows);
  block_rows_ = even_part(shape.rows, fitting, tile);

  const int64_t blocks = std::max<int64_t>(1, shape.batches * divide_up(shape.rows, block_rows_));
  const int64_t splits = threads == 1 ? 1 : divide_up(tasks_per_thread * threads, blocks);
  task_panels_ = std::max<int64_t>(1, divide_up(panel_count(), splits));

  const int64_t rows = round_up(round_up(std::min(block_rows_, shape.rows), tile), 4);
  int64_t end = 0;
  const auto place = [&](int64_t row_bytes) {
    return std::exchange(end, end + round_up(rows * row_bytes, 64));
  };
  layout_ = {.rows = place(row_stride_),
             .packed_rows = place(packs_rows_ ? row_stride_ : 0),
             .row_sums = place(sizeof(int32_t)),
             .partial_sums = place(panel_sum_bytes),
             .wide_sums = place(2 * panel_sum_bytes),
             .results = place(panel_sum_bytes),
             .end = end};
}

// One thread's share of a run.
class Product::Worker {
 public:
  Worker(const Product& product, const Layer& layer, const ProductOperands& operands,
         std::byte* scratch, int thread)
      : product_(product),
        microkernel_(product.microkernel()),
        layer_(layer),
        operands_(operands),
        scratch_(scratch),
        thread_(thread) {}

  void load_block(int64_t batch, int64_t first_row) {
    batch_ = batch;
    first_row_ = first_row;
    block_.rows = std::min(product_.block_rows_, product_.shape_.rows - first_row);
    block_.a = converted_rows();
    if (!layer_.converted_zeros.empty()) {
      auto* sums = reinterpret_cast<int32_t*>(scratch_ + product_.layout_.row_sums);
      sum_rows(block_.a, block_.rows, product_.shape_.depth, sums);
      block_.row_sums = sums;
    }
    if (product_.packs_rows_) {
      const Target tiles{scratch_ + product_.layout_.packed_rows, product_.row_stride_};
      tiled_rows_ = block_.rows;
      if (!microkernel_.packs_every_row()) tiled_rows_ -= block_.rows % packed_tile_rows;
      pack_tiles(block_.a, tiles, tiled_rows_, product_.lanes_ * microkernel_.lane_bytes());
      tiles_ = tiles;
    }
    output_ = operands_.output(batch, first_row);
    writes_output_ = layer_.result.is_copy() && line_rows_from(0) == block_.rows;
  }

  // Applies panels from `index` on, and before `end`. Returns how many.
  int64_t apply_panels(int64_t index, int64_t end) {
    const int64_t first = index * microkernel_.columns;
    const int64_t columns =
        std::min<int64_t>(microkernel_.columns, product_.shape_.columns - first);
    const int vectors = microkernel_.vectors_for(columns);
    const bool direct = writes_output_ && vectors * microkernel_.vector_columns() == columns;
    const int64_t offset = first * layer_.result.to_bytes();
    const Target results{scratch_ + product_.layout_.results, panel_sum_bytes};
    const std::byte* panel = operands_.panel(batch_, index, thread_);

    Strip strip = block_;
    strip.b = panel + panel_sum_bytes;
    strip.lanes = product_.lanes_;
    strip.initial = {panel, 0};
    strip.output = direct ? output_.at(0, offset) : results;
    strip.finish = &layer_.finish;
    strip.vectors = vectors;
    if (direct) strip.panels = panels_at_once(index, end);
    strip.panel_stride = operands_.panel_stride;
    const int64_t channel = batch_ * operands_.channels_per_batch + first;
    if (!layer_.scales.empty()) strip.scales = &layer_.scales[channel];
    if (!layer_.multipliers.empty()) strip.multipliers = &layer_.multipliers[channel];
    if (strip.row_sums != nullptr) strip.b_zero_points = &layer_.converted_zeros[channel];

    if (tiled_rows_ != 0) multiply(packed_part(strip));
    if (tiled_rows_ != strip.rows) multiply(unpacked_part(strip));
    for (int64_t row = 0; !direct && row < block_.rows; row += line_rows_from(row)) {
      layer_.result(results.at(row), operands_.output(batch_, first_row_ + row).at(0, offset),
                    line_rows_from(row), columns);
    }
    return strip.panels;
  }

 private:
  // Short panels share a call of the microkernel, which would otherwise cost as much as few rows.
  int64_t panels_at_once(int64_t index, int64_t end) const {
    if (operands_.panel_stride == 0 || layer_.may_overflow || layer_.gives_unquantized) return 1;
    const int64_t whole = std::min(end, product_.shape_.columns / microkernel_.columns) - index;
    return std::max<int64_t>(1, std::min(whole, stretch_bytes / operands_.panel_stride));
  }

  Strip packed_part(Strip strip) const {
    strip.a = tiles_;
    strip.rows = tiled_rows_;
    strip.packed = true;
    return strip;
  }

  Strip unpacked_part(Strip strip) const {
    strip.a = strip.a.at(tiled_rows_);
    strip.rows -= tiled_rows_;
    strip.output = strip.output.at(tiled_rows_);
    if (strip.row_sums != nullptr) strip.row_sums += tiled_rows_;
    return strip;
  }

  void multiply(const Strip& strip) const {
    const Target partial{scratch_ + product_.layout_.partial_sums, panel_sum_bytes};
    if (layer_.may_overflow) {
      multiply_wide(strip, partial);
    } else if (layer_.gives_unquantized) {
      multiply_to_unquantized(strip, partial);
    } else {
      multiply_in_stretches(microkernel_, strip, partial);
    }
  }

  int64_t columns_of(const Strip& strip) const {
    return int64_t{strip.vectors} * microkernel_.vector_columns();
  }

  // The sums are finished in a pass of their own, while they are still in the L1 cache.
  void multiply_to_unquantized(const Strip& strip, Target sums) const {
    Strip unfinished = strip;
    unfinished.output = sums;
    unfinished.finish = nullptr;
    multiply_in_stretches(microkernel_, unfinished, sums);
    finish_unquantized(strip, sums, columns_of(strip), layer_.gives_integers);
  }

  void multiply_wide(const Strip& strip, Target partial) const {
    const Target totals{scratch_ + product_.layout_.wide_sums, 2 * panel_sum_bytes};
    sum_wide(strip, partial.data, totals.data);
    if (layer_.gives_unquantized) {
      finish_unquantized_wide(strip, totals, columns_of(strip), layer_.gives_integers);
    } else {
      requantize_wide(strip, partial.data, totals.data);
    }
  }

  Source converted_rows() const {
    const Target staged{scratch_ + product_.layout_.rows, product_.row_stride_};
    if (operands_.gather_rows) {
      operands_.gather_rows(batch_, first_row_, block_.rows, staged);
      return staged;
    }
    const Source stored = operands_.stored_rows(batch_).at(first_row_);
    if (can_read_in_place()) return stored;
    layer_.input(stored, staged, block_.rows, product_.shape_.depth);
    return staged;
  }

  // Lanes and row sums would both read past the end of a stored row.
  bool can_read_in_place() const {
    return layer_.input.is_copy() && product_.shape_.depth % microkernel_.lane_size == 0 &&
           layer_.converted_zeros.empty();
  }

  // How many rows of the block, from this one on, lie in one line of the output.
  int64_t line_rows_from(int64_t row) const {
    const int64_t line = operands_.line_rows;
    const int64_t left = block_.rows - row;
    return line == 0 ? left : std::min(left, line - (first_row_ + row) % line);
  }

  const Product& product_;
  const Microkernel& microkernel_;
  const Layer& layer_;
  const ProductOperands& operands_;
  std::byte* scratch_;
  int thread_;

  int64_t batch_ = 0;
  int64_t first_row_ = 0;
  Strip block_ = {};
  Source tiles_;  // the first tiled_rows_ rows again, packed
  int64_t tiled_rows_ = 0;
  Target output_;
  bool writes_output_ = false;
};

void Product::run(const Layer& layer, const ProductOperands& operands, Buffer& scratch) const {
  const int64_t blocks = divide_up(shape_.rows, block_rows_);
  const int64_t splits = divide_up(panel_count(), task_panels_);
  const int64_t work = std::min(block_rows_, shape_.rows) * (lanes_ + 8) * task_panels_ * 4;
  parallel_for(threads_, shape_.batches * blocks * splits, grain_for(work),
               [&](int64_t begin, int64_t end, int thread) {
                 Worker worker(*this, layer, operands, scratch[thread], thread);
                 for (int64_t task = begin; task < end; ++task) {
                   const int64_t block = task / splits;
                   const int64_t first = task % splits * task_panels_;
                   if (task == begin || first == 0) {
                     worker.load_block(block / blocks, block % blocks * block_rows_);
                   }
                   const int64_t last = std::min(first + task_panels_, panel_count());
                   for (int64_t index = first; index < last;)
                     index += worker.apply_panels(index, last);
                 }
               });
}

}  // namespace assay::neon
