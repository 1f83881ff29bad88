// cache_update and scatter_elements.
#include <algorithm>

#include "tests/score/language/language.h"

namespace score::language {
namespace {

enum class Update : uint8_t { right, first_batchs_position, never_wraps };

void cache_update(const Call& call, Update fault) {
  const Around cache(call.input(0), call.integer("axis"));
  const Around tokens(call.input(1), call.integer("axis"));
  const Floats update = load(call.input(1));
  const Floats positions = optional_input(call, 2);
  const bool wraps = call.word("mode") == "circular";
  Floats y = load(call.input(0));
  for (int64_t row = 0; row < cache.rows() && cache.length > 0; ++row) {
    const int64_t batch = row / (cache.rows() / call.input(0).dim(0));
    int64_t start = 0;
    if (!positions.empty()) {
      start = call.input(2).data<int32_t>()[fault == Update::first_batchs_position ? 0 : batch];
    }
    if (wraps) start = (start % cache.length + cache.length) % cache.length;
    for (int64_t token = 0; token < tokens.length; ++token) {
      int64_t place = start + token;
      if (wraps && fault != Update::never_wraps) place %= cache.length;
      if (place < 0 || place >= cache.length) continue;
      y[cache.at(row, place)] = update[tokens.at(row, token)];
    }
  }
  store(call.output(), y);
}

enum class Scatter : uint8_t { backwards, loses_repeats, drops_negative_indices };

float reduced(std::string_view reduction, float old, float update) {
  if (reduction == "add") return old + update;
  if (reduction == "mul") return old * update;
  if (reduction == "min") return std::min(old, update);
  return reduction == "max" ? std::max(old, update) : update;
}

// The element of `data` at the coordinates of element `at` of `indices`, with `index` on `axis`.
int64_t place_of(const Tensor& data, const Tensor& indices, int64_t at, int64_t axis,
                 int64_t index) {
  int64_t place = 0;
  for (int each = indices.rank() - 1; each >= 0; --each) {
    place += (each == axis ? index : at % indices.dim(each)) * data.size(each + 1, data.rank());
    at /= indices.dim(each);
  }
  return place;
}

void scatter_elements(const Call& call, Scatter scatter) {
  const Tensor indices = call.input(1);
  const int64_t axis = call.integer("axis");
  const int64_t length = call.input(0).dim(static_cast<int>(axis));
  const Floats data = load(call.input(0));
  const Floats updates = load(call.input(2));
  Floats y = data;
  for (int64_t at = indices.size() - 1; at >= 0; --at) {
    int64_t index = indices.data<int32_t>()[at];
    if (index < 0 && scatter != Scatter::drops_negative_indices) index += length;
    if (index < 0 || index >= length) continue;
    const int64_t place = place_of(call.input(0), indices, at, axis, index);
    const float old = scatter == Scatter::loses_repeats ? data[place] : y[place];
    y[place] = reduced(call.word("reduction"), old, updates[at]);
  }
  store(call.output(), y);
}

}  // namespace

void add_scatters(Kernels& kernels) {
  const auto add_update = [&](const char* name, Update update) {
    add_in_f32(kernels, name, "cache_update", variant(cache_update, update));
  };
  add_update("correct.by_columns", Update::right);
  add_update("positions.of_the_first_batch", Update::first_batchs_position);
  add_update("parameters.never_wraps", Update::never_wraps);

  const auto add_scatter = [&](const char* name, Scatter scatter) {
    add_in_f32(kernels, name, "scatter_elements", variant(scatter_elements, scatter));
  };
  add_scatter("correct.backwards", Scatter::backwards);
  add_scatter("parameters.loses_repeats", Scatter::loses_repeats);
  add_scatter("index.drops_negative", Scatter::drops_negative_indices);
}

}  // namespace score::language
