#include "validation/sample.h"

#include <algorithm>
#include <numeric>

namespace assay {
namespace {

constexpr int64_t most_elements = int64_t{1} << 21;
constexpr double most_flops = 1e8;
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

}  // namespace

std::vector<int64_t> checked_indices(const Case& test_case, size_t output, uint64_t seed) {
  const Shape& shape = test_case.signature.outputs[output].shape;
  const int64_t size = element_count(shape);
  const double flops = std::max(1.0, case_cost(test_case).flops);
  const auto affordable = static_cast<int64_t>(
      std::clamp(static_cast<double>(size) * most_flops / flops / 4, 256.0, 16384.0));
  std::vector<int64_t> indices;
  if (size <= affordable || (size <= most_elements && flops <= most_flops)) {
    indices.resize(size);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }

  const auto add_run = [&](int64_t first, int64_t length) {
    first = std::clamp<int64_t>(first, 0, size - length);
    for (int64_t i = 0; i < length; ++i) indices.push_back(first + i);
  };
  add_run(0, affordable / 8);
  add_run(size, affordable / 8);
  Random random(seed);
  while (std::ssize(indices) < affordable) {
    add_run(edge_position(shape, random) - run_length / 2, run_length);
    add_run(random.integer(0, size - 1), run_length);
  }
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

}  // namespace assay
