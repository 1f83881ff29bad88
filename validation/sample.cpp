#include "validation/sample.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace assay {
namespace {

constexpr int64_t run_length = 8;

// A position whose every coordinate is as likely to be near an end of its axis as anywhere.
int64_t edge_position(const Shape& shape, Random& random) {
  int64_t position = 0;
  for (const int64_t size : shape) {
    const int64_t depth = random.integer(0, std::min<int64_t>(size - 1, 1));
    const int64_t edge = random.one_in(2) ? depth : size - 1 - depth;
    position = position * size + (random.one_in(2) ? edge : random.integer(0, size - 1));
  }
  return position;
}

void add_ends_and_runs(const Shape& shape, double flops, Random& random,
                       std::vector<int64_t>& indices) {
  constexpr double most_flops = 1e9;
  const int64_t size = element_count(shape);
  const auto affordable = static_cast<int64_t>(
      std::clamp(static_cast<double>(size) * most_flops / flops, 256.0, 16384.0));
  const auto add_run = [&](int64_t first, int64_t length) {
    first = std::clamp<int64_t>(first, 0, size - length);
    for (int64_t i = 0; i < length; ++i) indices.push_back(first + i);
  };
  if (size <= affordable) return add_run(0, size);
  add_run(0, affordable / 8);
  add_run(size, affordable / 8);
  while (std::ssize(indices) < affordable) {
    add_run(edge_position(shape, random) - run_length / 2, run_length);
    add_run(random.integer(0, size - 1), run_length);
  }
}

// A byte of poison is a usual value of an 8-bit element, but four in a row are not.
bool looks_unwritten(const Tensor& output, int64_t index) {
  if (!holds_poison(output, index)) return false;
  if (info_of(output.dtype()).block_bytes > 1) return true;
  for (int64_t next = index + 1; next < std::min(index + 4, output.size()); ++next) {
    if (output.integer(next) != output.integer(index)) return false;
  }
  return true;
}

// Many elements may rightly have one such value, so each value has a share of its own.
void add_suspects(const Tensor& output, std::vector<int64_t>& indices) {
  constexpr int most_of_one_value = 1024;
  constexpr size_t most_values = 256;
  const bool floats = is_float(output.dtype());
  std::map<int64_t, int> counts;
  for (int64_t index = 0; index < output.size(); ++index) {
    const bool unwritten = looks_unwritten(output, index);
    if (!unwritten && !(floats && !std::isfinite(output.stored(index)))) continue;
    // NaNs of countless payloads have one share.
    const bool has_own_share = unwritten || counts.size() < most_values;
    if (++counts[has_own_share ? output.integer(index) : 0] <= most_of_one_value) {
      indices.push_back(index);
    }
  }
}

}  // namespace

bool holds_poison(const Tensor& output, int64_t index) {
  const DTypeInfo& info = info_of(output.dtype());
  const CanaryBits& canary = info.canary;
  const auto is_poison = [&](uint64_t bits) {
    const uint64_t unsalted = bits & ~(canary.sign | canary.salt_mask);
    return unsalted == (canary.nan & ~canary.salt_mask) || unsalted == canary.finite;
  };
  const auto bits = static_cast<uint64_t>(output.integer(index));
  if (is_float(output.dtype())) return is_poison(bits);
  const uint64_t byte = bits & 0xff;
  for (int other = 1; other < info.block_bytes; ++other) {
    if ((bits >> 8 * other & 0xff) != byte) return false;
  }
  return is_poison(byte);
}

std::vector<Stretch> sample_of(const Case& test_case, std::span<const Tensor> actual,
                               uint64_t seed) {
  Random random(seed);
  std::vector<Stretch> stretches;
  for (size_t output = 0; output < actual.size(); ++output) {
    std::vector<int64_t> indices;
    add_ends_and_runs(actual[output].shape(), case_cost(test_case).flops, random, indices);
    add_suspects(actual[output], indices);
    std::ranges::sort(indices);
    indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
    for (const int64_t index : indices) stretches.push_back({output, index, 1});
  }
  return stretches;
}

}  // namespace assay
