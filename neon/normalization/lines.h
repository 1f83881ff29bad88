// Runs an op that maps each line along an axis to a line of the same length. The op is written
// once, for a Row, whose elements are neighbours, and for FourColumns, which lie side by side.
#pragma once

#include "neon/operands.h"
#include "neon/vector/functions.h"
#include "neon/vector/loops.h"

namespace assay::neon {

// Each map() replaces the line's values, and each statistic comes in every lane.
struct Row {
  const float* x;
  float* y;
  int64_t length;

  // The largest term(x).
  float32x4_t maximum(auto term) const {
    const auto take = [&](float32x4_t best, int64_t i, auto lanes) {
      return vmaxq_f32(best, lanes.pad(term(lanes.load(x + i)), -infinity));
    };
    return splat(vmaxvq_f32(
        fold(length, splat(-infinity), take, [](auto a, auto b) { return vmaxq_f32(a, b); })));
  }
  float32x4_t sum(auto term) const { return splat(sum_of(x, length, term)); }
  void map(auto function) {
    transform(y, length, function, x);
    x = y;
  }
  float32x4_t map_and_sum(auto function) {
    const auto take = [&, from = x, to = y](float32x4_t total, int64_t i, auto lanes) {
      const float32x4_t value = function(lanes.load(from + i));
      lanes.store(to + i, value);
      return total + lanes.pad(value, 0);
    };
    x = y;
    return splat(vaddvq_f32(fold(length, splat(0), take, [](auto a, auto b) { return a + b; })));
  }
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
  void (*columns)(FourColumns line, float parameter);
};

// `op` takes a line of either kind, and the parameter.
template <typename Op>
LineFunction line_function(Op /*op*/) {
  return {[](Row line, float parameter) __attribute__((flatten)) { Op{}(line, parameter); },
          [](FourColumns line, float parameter)
              __attribute__((flatten)) { Op{}(line, parameter); }};
}

// Changes the values of x from a flat index on, before their lines are mapped.
using Prologue = std::function<void(const Call&, int64_t first, int64_t count, float* values)>;

// Along the call's `axis`.
Run prepare_lines(const Call& call, LineFunction function, float parameter, Prologue prologue = {});

}  // namespace assay::neon
