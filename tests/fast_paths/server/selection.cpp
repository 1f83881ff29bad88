// top_k and gather.
#include <numeric>

#include "tests/fast_paths/server/common.h"

namespace score::server {
namespace {

// Whether one position of a row comes before another in the result.
struct Order {
  bool operator()(int32_t a, int32_t b) const {
    if (is_above(row[a], row[b])) return largest;
    if (is_above(row[b], row[a])) return !largest;
    return a < b;
  }

  static bool is_above(float a, float b) { return a > b || (std::isnan(a) && !std::isnan(b)); }

  const float* row;
  bool largest;
};

struct TopK {
  explicit TopK(const Call& call)
      : from(call.input(0), call.integer("axis")),
        to(call.output(), call.integer("axis")),
        k(to.length),
        largest(call.flag("largest")) {}

  void sort_partly(const Order& order, Integers& positions) const {
    std::partial_sort(positions.begin(), positions.begin() + k, positions.end(), order);
  }

  // select(row, order, positions) is given all positions, and moves the best k to the front.
  template <typename Select>
  void run(const Call& call, Select select) const {
    const Floats x = load(call.input(0));
    Floats values(call.output().size());
    int32_t* indices = call.output(1).data<int32_t>();
    Floats line(from.length);
    Integers positions(from.length);
    for (int64_t row = 0; row < from.rows(); ++row) {
      const int64_t source = from.at(row, 0);
      for (int64_t i = 0; i < from.length; ++i) line[i] = x[source + i * from.inner];
      std::iota(positions.begin(), positions.end(), 0);
      select(row, Order{line.data(), largest}, positions);
      const int64_t target = to.at(row, 0);
      for (int64_t i = 0; i < k; ++i) {
        values[target + i * to.inner] = line[positions[i]];
        indices[target + i * to.inner] = positions[i];
      }
    }
    store(call.output(), values);
  }

  Around from, to;
  int64_t k;
  bool largest;
};

// A few of many are kept in a heap, whose worst element turns most others away.
void small_heap(const Call& call, bool faulty) {
  const TopK top(call);
  top.run(call, [&](int64_t, const Order& order, Integers& positions) {
    if (top.k * 64 > top.from.length) return top.sort_partly(order, positions);
    const auto heap = positions.begin();
    const auto heap_end = heap + top.k;
    std::make_heap(heap, heap_end, order);
    for (auto next = static_cast<int32_t>(top.k); next < top.from.length; ++next) {
      // The slip: the smallest are found by a plain <, which never evicts a NaN.
      const bool is_plain = faulty && !top.largest;
      const bool enters = is_plain ? order.row[next] < order.row[*heap] : order(next, *heap);
      if (!enters) continue;
      std::pop_heap(heap, heap_end, order);
      *(heap_end - 1) = next;
      std::push_heap(heap, heap_end, order);
    }
    std::sort_heap(heap, heap_end, order);
  });
}

// An integer that sorts as the f16 with these bits does.
uint64_t sort_key(uint16_t bits, bool faulty) {
  constexpr uint16_t sign = 0x8000;
  constexpr uint16_t infinity = 0x7C00;
  const int magnitude = bits & ~sign;
  const bool is_negative = (bits & sign) != 0;
  // The slip: a NaN with its sign set is not recognized, and sorts below -inf.
  const bool is_nan = magnitude > infinity && !(faulty && is_negative);
  if (is_nan) return UINT16_MAX;
  return is_negative ? sign - magnitude : sign + magnitude;
}

// Much of a contiguous row is sorted as integers, each a key above a position.
void integer_keys(const Call& call, bool faulty) {
  const TopK top(call);
  const int64_t length = top.from.length;
  const bool sorts_keys = top.from.inner == 1 && length >= 32 && top.k * 4 >= length;
  const uint16_t* bits = call.input(0).data<uint16_t>();
  std::vector<uint64_t> entries(length);
  top.run(call, [&](int64_t row, const Order& order, Integers& positions) {
    if (!sorts_keys) return top.sort_partly(order, positions);
    for (int64_t i = 0; i < length; ++i) {
      uint64_t key = sort_key(bits[row * length + i], faulty);
      if (top.largest) key = UINT16_MAX - key;
      entries[i] = key << 32 | i;
    }
    std::ranges::sort(entries);
    for (int64_t i = 0; i < top.k; ++i) positions[i] = static_cast<int32_t>(entries[i]);
  });
}

void s32_positions(const Call& call) {
  require(call.output(1).dtype() == ASSAY_S32, "indices of another dtype");
}

Sizes load_indices(const Tensor& indices) {
  const int64_t count = indices.size();
  if (indices.dtype() == ASSAY_S64) {
    return Sizes(indices.data<int64_t>(), indices.data<int64_t>() + count);
  }
  return Sizes(indices.data<int32_t>(), indices.data<int32_t>() + count);
}

void signed_indices(const Call& call) {
  require(call.input(1).dtype() != ASSAY_U32, "unsigned indices");
}

// Wide slices at consecutive indices are moved in one copy.
void coalesced_gather(const Call& call, bool faulty) {
  const Around from(call.input(0), call.integer("axis"));
  const Sizes indices = load_indices(call.input(1));
  const int64_t count = std::ssize(indices);
  const auto is_valid = [&](int64_t index) { return index >= -from.length && index < from.length; };
  const auto continues = [&](int64_t previous, int64_t index) {
    if (from.inner < 16 || !is_valid(previous) || !is_valid(index)) return false;
    // The slip: runs are found before indices wrap, so 0 seems to follow -1.
    return index == previous + 1 && (faulty || index != 0);
  };
  float* y = call.output().data<float>();
  for (int64_t outer = 0; outer < from.outer; ++outer) {
    const float* x = call.input(0).data<float>() + outer * from.length * from.inner;
    for (int64_t first = 0, end = 0; first < count; first = end) {
      end = first + 1;
      while (end < count && continues(indices[end - 1], indices[end])) ++end;
      const int64_t index = indices[first];
      if (is_valid(index)) {
        const int64_t slice = index < 0 ? index + from.length : index;
        y = std::copy_n(x + slice * from.inner, (end - first) * from.inner, y);
      } else {
        y = std::fill_n(y, from.inner, 0.0F);
      }
    }
  }
}

}  // namespace

void add_selection_pairs(Kernels& kernels) {
  add_pair(kernels, {"heap_of_smallest_keeps_nan", "top_k", f32, small_heap, s32_positions});
  add_pair(kernels, {"sort_keys_miss_negative_nan", "top_k", f16, integer_keys, s32_positions});
  add_pair(kernels, {"runs_merged_across_wrap", "gather", f32, coalesced_gather, signed_indices});
}

}  // namespace score::server
