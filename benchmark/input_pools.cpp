#include "benchmark/input_pools.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "datasets/fills.h"
#include "framework/case/values_in_file.h"
#include "validation/withholding.h"

namespace assay {
namespace {

// A tensor of fewer elements has too few rotations to stay new.
constexpr int64_t enough_to_rotate = 64;

std::atomic<uint64_t> pools_made = 0;

size_t changed_blocks(std::span<const std::byte> before, std::span<const std::byte> after,
                      size_t block_bytes) {
  if (std::memcmp(before.data(), after.data(), before.size()) == 0) return 0;
  size_t count = 0;
  for (size_t at = 0; at < before.size(); at += block_bytes) {
    if (std::memcmp(&before[at], &after[at], block_bytes) != 0) ++count;
  }
  return count;
}

// Input::adjust may give an input a domain, or only plant a few telling values among real ones, or
// do nothing under this fill. What it does to a rotated copy shows which.
bool may_rotate(const Case& fitted, size_t input, const Tensor& own) {
  const DTypeInfo& info = info_of(own.dtype());
  if (own.size() % info.block_elements != 0) return false;
  const Input& schema = input_schema(*fitted.op, input);
  if (!schema.adjust) return true;
  if (own.size() < enough_to_rotate) return false;

  const auto block_bytes = static_cast<size_t>(info.block_bytes);
  Tensor adjusted(own.type());
  const std::span<const std::byte> first = own.bytes().first(block_bytes);
  const std::span<const std::byte> rest = own.bytes().subspan(block_bytes);
  std::ranges::copy(first, std::ranges::copy(rest, adjusted.bytes().begin()).out);
  Random random(1);
  schema.adjust(adjusted, fitted.signature, fitted.fill.value_or(fitted.op->fills.front()), random);
  const bool is_real = is_float(own.dtype()) || is_quantized(own.dtype());
  const size_t few = is_real ? own.bytes().size() / block_bytes / 4 : 0;
  const size_t changed = changed_blocks(rest, adjusted.bytes().first(rest.size()), block_bytes) +
                         changed_blocks(first, adjusted.bytes().last(block_bytes), block_bytes);
  return changed <= few;
}

// Then a rotation may leave them as they were, as it does the sum of a whole tensor.
bool has_few_outputs(const Case& fitted) {
  return std::ranges::all_of(fitted.signature.outputs,
                             [](const TensorType& type) { return type.size() < enough_to_rotate; });
}

// With the case's own. Where an input is rotated, many are not worth waiting for.
int draw_count(const Case& fitted, bool any_is_rotated) {
  constexpr double most = 64;
  double fewest = has_few_outputs(fitted) ? 2 : 1;
  if (!any_is_rotated) fewest = 4;
  const double budget_bytes = any_is_rotated ? 0x1p18 : 0x1p25;
  return static_cast<int>(std::clamp(budget_bytes / tensor_bytes(fitted.signature), fewest, most));
}

}  // namespace

InputPools::InputPools(const Case& fitted, const Contract& contract, uint64_t seed,
                       std::span<const Tensor> own)
    : identity_(++pools_made) {
  std::vector<size_t> drawn;
  bool any_is_rotated = false;
  for (size_t input = 0; input < own.size(); ++input) {
    const Tensor& tensor = own[input];
    Pool& pool = pools_.emplace_back(Pool{&tensor, std::max<size_t>(tensor.bytes().size(), 1)});
    if (input_schema(*fitted.op, input).constant || tensor.size() == 0) continue;
    const bool rotates = may_rotate(fitted, input, tensor);
    if (rotates) pool.step = info_of(tensor.dtype()).block_bytes;
    const bool stays_new = rotates && tensor.size() >= enough_to_rotate;
    any_is_rotated = any_is_rotated || stays_new;
    const bool needs_draws = !stays_new || has_few_outputs(fitted);
    if (needs_draws && !is_given(fitted.values[input])) {
      drawn.push_back(input);
      pool.draws.assign(tensor.bytes().begin(), tensor.bytes().end());
    }
  }

  const int draws = drawn.empty() ? 1 : draw_count(fitted, any_is_rotated);
  for (int draw = 1; draw < draws; ++draw) {
    std::vector<Tensor> inputs = make_inputs(fitted, seed, draw);
    withhold_values(fitted, contract, seed, draw, inputs);
    for (const size_t input : drawn) {
      std::vector<std::byte>& pooled = pools_[input].draws;
      pooled.insert(pooled.end(), inputs[input].bytes().begin(), inputs[input].bytes().end());
    }
  }
}

PoolData InputPools::data() const {
  PoolData all{.identity = identity_};
  for (const Pool& pool : pools_) {
    all.descriptions.push_back({.bytes = pool.bytes().size(), .step = pool.step});
    all.bytes.push_back(pool.bytes());
  }
  return all;
}

Tensor InputPools::input_at(size_t input, uint64_t offset) const {
  const std::span<const std::byte> ring = pools_[input].bytes();
  Tensor tensor(pools_[input].own->type());
  const std::span<std::byte> values = tensor.bytes();
  if (values.empty()) return tensor;
  const std::span<const std::byte> head = ring.subspan(offset % ring.size());
  const size_t before_wrap = std::min(head.size(), values.size());
  std::memcpy(values.data(), head.data(), before_wrap);
  std::memcpy(values.data() + before_wrap, ring.data(), values.size() - before_wrap);
  return tensor;
}

}  // namespace assay
