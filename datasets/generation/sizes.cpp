#include "datasets/generation/sizes.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "framework/support/random_picks.h"

namespace assay {
namespace {

int64_t whole_vectors(Random& random) {
  return any_item(
      {4, 8, 8, 12, 16, 16, 16, 24, 32, 32, 32, 40, 48, 64, 64, 64, 80, 96, 128, 128, 256}, random);
}

int64_t any_size(Random& random) {
  const int64_t percent = random.integer(0, 99);
  if (percent < 7) return 1;
  if (percent < 29) return random.integer(2, 9);
  if (percent < 65) return whole_vectors(random);
  if (percent < 78) return whole_vectors(random) + any_item({1, 1, 1, -1, -1, 2, 3, 4}, random);
  if (percent < 96) return random.integer(10, 70);
  return random.integer(71, 300);
}

int64_t channel_count(Random& random) {
  const int64_t percent = random.integer(0, 99);
  if (percent < 12) return any_item({1, 3, 3, 4}, random);
  if (percent < 30) return any_item({8, 16, 16, 32}, random);
  return any_size(random);
}

int64_t image_side(Random& random) {
  const int64_t percent = random.integer(0, 99);
  if (percent < 55) return random.integer(1, 10);
  if (percent < 75) return random.integer(11, 20);
  if (percent < 90) return any_item({7, 8, 14, 16, 28, 32, 56}, random);
  return any_size(random);
}

int64_t batch_size(Random& random) {
  return any_item({1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 4, 4, 5, 8}, random);
}

// Widths, classes, vocabularies, tokens and sides of well-known models.
constexpr int64_t model_sizes[] = {49,    56,    77,    80,    96,    112,    144,   160,   196,
                                   197,   224,   300,   320,   576,   640,    768,   960,   1000,
                                   1001,  1280,  1500,  2304,  3072,  3136,   5120,  11008, 12544,
                                   14336, 30522, 32000, 50176, 50257, 128256, 151936};

}  // namespace

int64_t ordinary_size(Extent extent, Random& random) {
  switch (extent) {
    case Extent::batch:
      return batch_size(random);
    case Extent::channels:
      return channel_count(random);
    case Extent::side:
      return image_side(random);
    default:
      return any_size(random);
  }
}

int64_t size_near(int64_t target, Random& random) {
  if (target < 8)
    return random.integer(std::max<int64_t>(target / 2, 1), std::max<int64_t>(target, 1));
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(target)));
  const int64_t percent = random.integer(0, 99);
  if (percent < 20) return power;
  if (percent < 30) return power + 1;
  if (percent < 34) return power - 1;
  if (percent < 46) return power + random.integer(2, std::min<int64_t>(power / 2, 31));
  if (percent < 52) return power + power / 2;
  if (percent < 62) {
    std::vector<int64_t> near;
    for (const int64_t size : model_sizes) {
      if (size >= power && size < 2 * power) near.push_back(size);
    }
    if (!near.empty()) return any_item(near, random);
  }
  const int64_t past = random.integer(1, power / 2);
  if (percent >= 82) return power + past;
  const int64_t vector = std::min<int64_t>(any_item({4, 8, 16, 16, 32, 64}, random), power / 2);
  return power + (past + vector - 1) / vector * vector;
}

}  // namespace assay
