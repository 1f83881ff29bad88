// Runs an op that maps each line along an axis to a line of the same length. The op is written
// once, for a Row, whose elements are neighbours, and for FourColumns, which lie side by side.
#pragma once

#include <functional>

#include "neon/normalization/row_parts.h"
#include "neon/operands.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {

// Each map() replaces the line's values, and each statistic comes in every lane. A term or a
// function takes vectors and Quartets.
struct Row {
  const float* x;
  float* y;
  int64_t length;

  // The largest term(x).
  [[gnu::flatten]] float32x4_t maximum(auto term) const {
    const auto larger = [](float32x4_t a, float32x4_t b) { return vmaxq_f32(a, b); };
    return splat(vmaxvq_f32(fold<false>(-infinity, term, larger)));
  }
  [[gnu::flatten]] float32x4_t sum(auto term) const {
    return splat(vaddvq_f32(fold<false>(0, term, std::plus())));
  }
  [[gnu::flatten]] void map(auto function) {
    map_vectors<float32x4_t>(y, length * sizeof(float), function, x);
    x = y;
  }
  [[gnu::flatten]] float32x4_t map_and_sum(auto function) {
    const float32x4_t totals = fold<true>(0, function, std::plus());
    x = y;
    return splat(vaddvq_f32(totals));
  }

 private:
  template <bool Stores>
  [[gnu::flatten]] float32x4_t fold(float identity, auto term, auto merge) const {
    using Sixteen = Quartet<float32x4_t>;
    const auto* from = reinterpret_cast<const std::byte*>(x);
    auto* to = reinterpret_cast<std::byte*>(y);
    float32x4_t total = splat(identity);
    Sixteen totals = {total, total, total, total};
    order_memory();
    for (int64_t steps = length >> 4; steps != 0; --steps) {
      Sixteen terms = term(take_quartet<0, float32x4_t>(from, sizeof(Sixteen)));
      if constexpr (Stores) put_from<0>(to, sizeof(Sixteen), terms.val);
      totals = lanewise(merge, totals, terms);
    }
    order_memory();
    total = merge(merge(totals.val[0], totals.val[1]), merge(totals.val[2], totals.val[3]));
    const int64_t whole = length & -16;
    for_each_vector(length & 15, [&](int64_t i, auto lanes) {
      const float32x4_t terms = term(lanes.load(x + whole + i));
      if constexpr (Stores) lanes.store(y + whole + i, terms);
      total = merge(total, lanes.pad(terms, identity));
    });
    return total;
  }
};

// A Row whose parts the threads share.
struct SplitRow {
  const float* x;
  float* y;
  const RowParts* parts;

  float32x4_t maximum(auto term) const {
    return parts->fold(
        [&](int64_t first, int64_t count) { return part(first, count).maximum(term); },
        [](float32x4_t a, float32x4_t b) { return vmaxq_f32(a, b); });
  }
  float32x4_t sum(auto term) const {
    return parts->fold([&](int64_t first, int64_t count) { return part(first, count).sum(term); },
                       std::plus());
  }
  void map(auto function) {
    parts->for_each([&](int64_t first, int64_t count) { part(first, count).map(function); });
    x = y;
  }
  float32x4_t map_and_sum(auto function) {
    const float32x4_t total = parts->fold(
        [&](int64_t first, int64_t count) { return part(first, count).map_and_sum(function); },
        std::plus());
    x = y;
    return total;
  }
  Row part(int64_t first, int64_t count) const { return {x + first, y + first, count}; }
};

struct FourColumns {
  float* first;
  int64_t length;
  int64_t stride;

  float32x4_t maximum(auto term) const {
    float32x4_t best = splat(-infinity);
    each([&](const float* x) { best = vmaxq_f32(best, term(load4(x))); });
    return best;
  }
  float32x4_t sum(auto term) const {
    float32x4_t total = splat(0);
    each([&](const float* x) { total += term(load4(x)); });
    return total;
  }
  void map(auto function) const {
    each([&](float* x) { store4(x, function(load4(x))); });
  }
  float32x4_t map_and_sum(auto function) const {
    map(function);
    return sum([](float32x4_t x) { return x; });
  }
  void each(auto step) const {
    for (float *x = first, *end = first + length * stride; x != end; x += stride) step(x);
  }
};

struct LineFunction {
  void (*row)(Row line, float parameter);
  void (*split_row)(SplitRow line, float parameter);
  void (*columns)(FourColumns line, float parameter);
};

// `op` takes a line of any kind, and the parameter.
template <typename Op>
LineFunction line_function(Op /*op*/) {
  return {[](Row line, float parameter) __attribute__((flatten)) { Op{}(line, parameter); },
          [](SplitRow line, float parameter) { Op{}(line, parameter); },
          [](FourColumns line, float parameter)
              __attribute__((flatten)) { Op{}(line, parameter); }};
}

// Changes the values of x from a flat index on, before their lines are mapped.
using Prologue = std::function<void(const Call&, int64_t first, int64_t count, float* values)>;

// Along the call's `axis`.
Run prepare_lines(const Call& call, LineFunction function, float parameter, Prologue prologue = {});

}  // namespace assay::neon
