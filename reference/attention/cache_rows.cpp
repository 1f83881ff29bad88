#include "reference/attention/cache_rows.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "framework/tensor/block_formats.h"
#include "framework/tensor/stretch.h"
#include "reference/sums.h"

namespace assay {
namespace {

constexpr int64_t block_length = 32;
constexpr double top_code = 127;
using BlockValues = std::array<double, block_length>;

void quantize_block(Tensor& cache, int64_t first, const BlockValues& values) {
  const BlockFormat& format = block_format(DType::q8_0);
  std::byte* const block = &cache.bytes()[info_of(DType::q8_0).bytes_for(first)];
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  // The scale comes first.
  write_f16(block, std::copysign(largest / top_code, read_f16(block)));
  const double scale = read_f16(block);
  for (int64_t i = 0; i < block_length; ++i) {
    const double code = scale == 0 ? 0 : std::rint(values[i] / scale);
    format.codes[i].write(block, static_cast<int>(std::clamp(code, -top_code, top_code)));
  }
}

}  // namespace

void write_cached(Tensor& cache, int64_t first, std::span<const double> values) {
  if (!is_block(cache.dtype())) {
    for (const double value : values) cache.set_real(first++, value);
    return;
  }
  const int64_t end = first + std::ssize(values);
  for (int64_t start = first - first % block_length; start < end; start += block_length) {
    BlockValues block;
    read_reals(cache, start, block);
    for (int64_t i = std::max(start, first); i < std::min(start + block_length, end); ++i) {
      block[i - start] = values[i - first];
    }
    quantize_block(cache, start, block);
  }
}

void fill_cache(Tensor& cache, double value) {
  if (!is_block(cache.dtype())) return fill_with(cache, value);
  BlockValues block;
  block.fill(value);
  for (int64_t start = 0; start < cache.size(); start += block_length) {
    quantize_block(cache, start, block);
  }
}

}  // namespace assay
