#include "framework/op/elementwise_blocks.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "framework/op/block.h"
#include "framework/tensor/stretch.h"

namespace assay {
namespace {

constexpr int most_key_bits = 16;

// Calls `visit(done, source, count, step)` for each part of a stretch that lies in one row of the
// view: `count` elements, after `done` earlier ones, are at `source` and each `step` further.
template <typename Visit>
void for_each_row(const View& view, int64_t first, int64_t size, Visit visit) {
  const int64_t length = view.shape.empty() ? 1 : view.shape.back();
  const int64_t step = view.shape.empty() ? 0 : view.strides.back();
  for (int64_t done = 0; done < size;) {
    const int64_t count = std::min(size - done, length - (first + done) % length);
    visit(done, view(first + done), count, step);
    done += count;
  }
}

int bits_of(const Tensor& input) { return 8 * static_cast<int>(element_size(input.dtype())); }

bool has_whole_bytes_and_one_scale(const TensorType& type) {
  return info_of(type.dtype).block_elements == 1 && !type.quantization.per_channel();
}

// The output for each key, which is the inputs' bits side by side, the first input's lowest.
std::vector<Bounded> make_table(const Call& call, int64_t keys,
                                const std::function<Oracle(const Call&)>& make_oracle) {
  std::vector<Tensor> inputs;
  int shift = 0;
  for (const Tensor& input : call.inputs) {
    Tensor& every_value =
        inputs.emplace_back(TensorType{input.dtype(), {keys}, input.type().quantization});
    for (int64_t key = 0; key < keys; ++key) every_value.set_integer(key, key >> shift);
    shift += bits_of(input);
  }
  TensorType output = call.outputs[0];
  output.shape = {keys};
  const Call on_every_key{inputs, call.params, {&output, 1}, call.arithmetic};
  const Oracle oracle = make_oracle(on_every_key);
  std::vector<Bounded> table;
  table.reserve(keys);
  for (int64_t key = 0; key < keys; ++key) table.push_back(oracle(0, key));
  return table;
}

template <typename Bits>
void add_to_keys(const Tensor& input, const View& view, int64_t first, int shift,
                 std::span<uint32_t> keys) {
  const std::byte* const data = input.bytes().data();
  const auto add_row = [&](int64_t done, int64_t source, int64_t count, int64_t step) {
    for (int64_t i = 0; i < count; ++i) {
      Bits bits;
      std::memcpy(&bits, data + (source + i * step) * sizeof bits, sizeof bits);
      keys[done + i] |= uint32_t{bits} << shift;
    }
  };
  for_each_row(view, first, std::ssize(keys), add_row);
}

}  // namespace

BlockOracle in_stretches(const Call& call, StretchOracle oracle) {
  // A block stays in the second level of cache.
  static constexpr int64_t length = 2048;
  const int64_t size = call.outputs[0].size();
  return {.count = (size + length - 1) / length,
          .compute = [size, oracle = std::move(oracle)](int64_t number, Block& block) {
            const int64_t first = number * length;
            place(block, {.first = first, .length = std::min(length, size - first)});
            oracle(first, block.elements);
          }};
}

BlockOracle from_table(const Call& call, const std::function<Oracle(const Call&)>& oracle) {
  const TensorType& output = call.outputs[0];
  if (output.quantization.per_channel()) return {};
  int key_bits = 0;
  std::vector<View> views;
  for (const Tensor& input : call.inputs) {
    if (!has_whole_bytes_and_one_scale(input.type())) return {};
    key_bits += bits_of(input);
    views.push_back(broadcast_view(input.shape(), output.shape));
  }
  if (key_bits > most_key_bits) return {};
  const int64_t key_count = int64_t{1} << key_bits;
  if (output.size() < 4 * key_count) return {};

  return in_stretches(
      call, [inputs = call.inputs, views, table = make_table(call, key_count, oracle)](
                int64_t first, std::span<Bounded> elements) {
        std::vector<uint32_t> keys(elements.size());
        int shift = 0;
        for (size_t i = 0; i < inputs.size(); ++i) {
          const auto add = bits_of(inputs[i]) == 8 ? add_to_keys<uint8_t> : add_to_keys<uint16_t>;
          add(inputs[i], views[i], first, shift, keys);
          shift += bits_of(inputs[i]);
        }
        for (size_t i = 0; i < keys.size(); ++i) elements[i] = table[keys[i]];
      });
}

BroadcastReals::BroadcastReals(const Tensor& input, const Shape& output)
    : input_(&input), view_(broadcast_view(input.shape(), output)) {}

std::vector<double> BroadcastReals::read(int64_t first, size_t count) const {
  std::vector<double> values(count);
  const auto read_row = [&](int64_t done, int64_t source, int64_t length, int64_t step) {
    const std::span<double> row = std::span(values).subspan(done, length);
    if (step == 0) {
      std::ranges::fill(row, input_->real(source));
    } else {
      read_reals(*input_, source, row);
    }
  };
  for_each_row(view_, first, std::ssize(values), read_row);
  return values;
}

}  // namespace assay
