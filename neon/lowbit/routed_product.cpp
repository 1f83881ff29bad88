#include "neon/lowbit/routed_product.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "neon/operands.h"

namespace assay::neon {
namespace {

// Enough to pay for unpacking the weights, and whole tiles of 4 or 5 rows.
constexpr int64_t most_block_rows = 60;
// A thread's sums, of a row and a panel each, take 16 KiB.
constexpr int64_t most_row_panels = 256;

int64_t row_count(const Tensor& tensor) { return tensor.size(0, tensor.rank() - 1); }

void clamp_all(float* sums, int64_t count, Finish finish) {
  if (finish.low == -__builtin_inff() && finish.high == __builtin_inff()) return;
  for (const float* const end = sums + count; sums != end;) {
    float32x4_t values[4];
    load_vectors(sums, values);
    unroll<4>([&](int i) { values[i] = clamped(values[i], finish); });
    put_vectors(sums, values);
  }
}

}  // namespace

RoutedProduct::RoutedProduct(const Call& call, const WeightShape& shape, const Epilogue& epilogue,
                             std::unique_ptr<Method> method)
    : shape_(shape),
      from_(call.input(0).dtype()),
      to_(call.output().dtype()),
      outputs_per_input_(row_count(call.output()) / row_count(call.input(0))),
      bias_(round_up(shape.columns, panel_columns)),
      finish_{epilogue.low, epilogue.high},
      method_(std::move(method)),
      output_rows_(row_count(call.output())) {
  if (epilogue.bias) {
    Encoding(epilogue.bias->dtype())
        .decode(epilogue.bias->data<const void>(), bias_.data(), shape.columns);
  }
  std::iota(output_rows_.begin(), output_rows_.end(), 0);
  add_blocks(0, 0, std::ssize(output_rows_));
  call.report_workspace(method_->bytes() + bias_.size() * sizeof(float) +
                        output_rows_.size() * sizeof(int64_t));
}

void RoutedProduct::add_blocks(int64_t matrix, int64_t first, int64_t count) {
  if (count == 0) return;
  const int64_t even = round_up(divide_up(count, divide_up(count, most_block_rows)), rows_in_tile);
  for (int64_t done = 0; done < count; done += even) {
    blocks_.push_back({matrix, first + done, std::min(even, count - done)});
  }
}

// A counting sort.
void RoutedProduct::route(const int32_t* matrices) {
  const auto matrix_of = [&](int64_t row) {
    return std::clamp<int64_t>(matrices[row], 0, shape_.matrices - 1);
  };
  const int64_t rows = std::ssize(output_rows_);
  std::vector<int64_t> next(shape_.matrices);
  for (int64_t row = 0; row < rows; ++row) ++next[matrix_of(row)];
  blocks_.clear();
  for (int64_t matrix = 0, first = 0; matrix < shape_.matrices; ++matrix) {
    add_blocks(matrix, first, next[matrix]);
    first += std::exchange(next[matrix], first);
  }
  for (int64_t row = 0; row < rows; ++row) output_rows_[next[matrix_of(row)]++] = row;
}

void RoutedProduct::stage_rows(const Call& call) {
  const std::byte* x = source_of(call);
  const auto stage_range = [&](int64_t begin, int64_t end) {
    auto block = std::ranges::upper_bound(blocks_, begin, {}, &RowBlock::first) - 1;
    for (int64_t row = begin; row < end; ++row) {
      if (row == block->first + block->count) ++block;
      const int64_t input_row = output_rows_[row] / outputs_per_input_;
      method_->stage(*block, row - block->first, from_, from_.at(x, input_row * shape_.depth));
    }
  };
  parallel_for(call.threads(), std::ssize(output_rows_), grain_for(shape_.depth), stage_range);
}

[[gnu::flatten]] void RoutedProduct::apply_panels(const RowBlock& block, Panels of_matrix,
                                                  std::byte* y) const {
  const int64_t first = of_matrix.first * panel_columns;
  const int64_t padded = of_matrix.count * panel_columns;
  alignas(64) float sums[most_row_panels * panel_columns];
  float* next = sums;
  for (int64_t row = 0; row < block.count; ++row) {
    const float* bias = &bias_[first];
    for (int64_t left = of_matrix.count; left != 0; --left) {
      float32x4_t values[4];
      take_vectors(bias, values);
      put_vectors(next, values);
    }
  }

  const Panels panels{block.matrix * panels_in_matrix(shape_) + of_matrix.first, of_matrix.count};
  method_->accumulate(block, panels,
                      {reinterpret_cast<std::byte*>(sums), padded * int64_t{sizeof(float)}});

  clamp_all(sums, block.count * padded, finish_);
  const int64_t columns = std::min(padded, shape_.columns - first);
  for (int64_t row = 0; row < block.count; ++row) {
    std::byte* target = to_.at(y, output_rows_[block.first + row] * shape_.columns + first);
    to_.encode(sums + row * padded, target, columns);
  }
}

void RoutedProduct::run(const Call& call) {
  stage_rows(call);
  std::byte* y = target_of(call);
  const int64_t panels = panels_in_matrix(shape_);
  const int64_t work = blocks_.front().count * shape_.depth * panel_columns / 4;
  parallel_for(call.threads(), std::ssize(blocks_) * panels, grain_for(work),
               [&](int64_t begin, int64_t end) {
                 for (int64_t task = begin; task < end;) {
                   const RowBlock& block = blocks_[task / panels];
                   const int64_t first = task % panels;
                   const int64_t count =
                       std::min({end - task, panels - first, most_row_panels / block.count});
                   apply_panels(block, {first, count}, y);
                   task += count;
                 }
               });
}

}  // namespace assay::neon
