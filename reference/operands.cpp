#include "reference/operands.h"

#include <assay/schema.h>

#include <cmath>
#include <utility>

#include "framework/op/block.h"

namespace assay {

Reals::Reals(const Tensor& tensor) : tensor_(&tensor) {
  constexpr int64_t most_decoded = int64_t{1} << 19;
  if (tensor.size() > most_decoded) return;
  decoded_.resize(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index) decoded_[index] = tensor.real(index);
}

Pixel pixel_at(const Shape& shape, int64_t index) {
  const int64_t position = index / shape[3];
  const int64_t row = position / shape[2];
  return {row / shape[1], row % shape[1], position % shape[2], index % shape[3]};
}

void require_same_kind(const TensorType& type, std::string_view name, const TensorType& first) {
  require_dtype(type, name, is_quantized(first.dtype) ? quantized_dtypes : DTypeSet{first.dtype});
}

bool is_finite(const Tensor& tensor) {
  if (!is_float(tensor.dtype())) return true;
  for (int64_t index = 0; index < tensor.size(); ++index) {
    if (!std::isfinite(tensor.stored(index))) return false;
  }
  return true;
}

void refill(Tensor& tensor, double low, double high, Random& random) {
  for (int64_t index = 0; index < tensor.size(); ++index) {
    tensor.set_real(index, random.real(low, high));
  }
}

void thin_specials(Tensor& tensor, Fill fill, double elements_read, Random& random) {
  if (fill != Fill::special) return;
  std::vector<int64_t> specials;
  for (int64_t index = 0; index < tensor.size(); ++index) {
    if (!std::isfinite(tensor.real(index))) specials.push_back(index);
  }
  const double wanted = static_cast<double>(tensor.size()) / (3 * elements_read + 1);
  for (const int64_t index : specials) {
    if (random.real(0, static_cast<double>(specials.size())) < wanted) continue;
    tensor.set_real(index, random.real(-1, 1));
  }
}

BlockOracle in_whole_rows(const Rows& rows, std::function<Oracle()> make_oracle) {
  if (rows.inner <= most_kept_rows) return {};
  constexpr int64_t usual_elements = 1 << 17;
  const int64_t width = std::clamp<int64_t>(usual_elements / rows.length, 1, most_kept_rows);
  const int64_t across = (rows.inner + width - 1) / width;
  const auto compute = [=, make_oracle = std::move(make_oracle)](int64_t number, Block& block) {
    const int64_t left = number % across * width;
    place(block, {.first = number / across * rows.length * rows.inner + left,
                  .rows = rows.length,
                  .length = std::min(width, rows.inner - left),
                  .stride = rows.inner});
    const Oracle oracle = make_oracle();
    set_elements(block, [&](int64_t position, int64_t column) {
      return oracle(0, block.first + position * rows.inner + column);
    });
  };
  return {rows.outer * across, compute};
}

}  // namespace assay
