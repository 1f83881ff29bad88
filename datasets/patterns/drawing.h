// What the patterns share. They use only exactly rounded operations, and at most one draw in an
// expression, so that their values are the same on every platform.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "datasets/patterns.h"
#include "framework/support/parallel.h"

namespace assay {

template <typename Number, size_t size>
Number one_of(const std::array<Number, size>& numbers, Random& random) {
  return numbers[random.integer(0, size - 1)];
}

inline int sign(Random& random) { return random.one_in(2) ? -1 : 1; }

inline int64_t longest_axis(const Tensor& tensor) {
  return tensor.shape().empty() ? 1 : std::ranges::max(tensor.shape());
}

inline int64_t row_length(const Tensor& tensor) {
  return tensor.shape().empty() ? 1 : tensor.shape().back();
}

// One of five ranks. An odd draw makes the extremes rare, so that they tie far apart.
inline int64_t tied_rank(const PatternContext& context, int64_t longest, Random& random) {
  if (context.draw % 2 == 0 || random.one_in(1 + longest / 6)) return random.integer(-2, 2);
  return random.integer(-1, 1);
}

inline constexpr std::optional<int> varying = std::nullopt;

// Calls `set(index, random)` for each index under `count`. Where each call is known to make so many
// draws, threads share the work, and the values are those that one thread would draw.
template <typename Set>
void draw_each(int64_t count, std::optional<int> draws, Random& random, const Set& set) {
  static constexpr int64_t part = 1 << 20;
  if (!draws || count <= part) {
    for (int64_t i = 0; i < count; ++i) set(i, random);
    return;
  }
  parallel_for((count + part - 1) / part, most_threads(), [&](int64_t number, size_t) {
    const int64_t first = number * part;
    const int64_t end = std::min(count, first + part);
    Random own = random;
    own.skip(first * *draws);
    for (int64_t i = first; i < end; ++i) set(i, own);
  });
  random.skip(count * *draws);
}

}  // namespace assay
