#include "benchmark/accuracy/input_order.h"

#include <algorithm>
#include <cstring>

#include "datasets/confinement.h"

namespace assay {

InputOrder::InputOrder(const TensorType& type)
    : type_{type.dtype, {1}, type.quantization},
      is_float_(is_float(type.dtype)),
      half_(int64_t{1} << (8 * element_size(type.dtype) - 1)),
      least_(info_of(type.dtype).range.min) {}

int64_t InputOrder::binade() const {
  if (!is_float_) return half_ / 8;
  return int64_t{1} << info_of(type_.dtype).layout.mantissa_bits;
}

int64_t InputOrder::bits(Rank rank) const {
  if (!is_float_) return least_ + rank;
  return rank >= half_ ? rank - half_ : 2 * half_ - 1 - rank;
}

double InputOrder::value(Rank rank) const {
  Tensor one(type_);
  one.set_integer(0, bits(rank));
  return one.real(0);
}

Rank InputOrder::rank(double value) const {
  Tensor one(type_);
  one.set_real(0, value);
  const int64_t stored = one.integer(0);
  if (!is_float_) return stored - least_;
  return stored < half_ ? half_ + stored : 2 * half_ - 1 - stored;
}

RankRange InputOrder::ranks_within(const ValueRange& domain) const {
  const ValueRange storable = storable_domain(domain, type_);
  if (storable.is_empty()) return {};
  return {rank(storable.low == 0 ? -0.0 : storable.low), rank(storable.high)};
}

void InputOrder::write(std::span<const Rank> ranks, Tensor& tensor) const {
  const auto bits_at = [&](int64_t i) { return bits(ranks[std::min(i, std::ssize(ranks) - 1)]); };
  if (is_narrow()) {
    for (int64_t i = 0; i < tensor.size(); ++i) tensor.set_integer(i, bits_at(i));
    return;
  }
  // There may be 2^32 of these.
  std::byte* const data = tensor.bytes().data();
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const auto word = static_cast<uint32_t>(bits_at(i));
    std::memcpy(data + i * sizeof word, &word, sizeof word);
  }
}

}  // namespace assay
