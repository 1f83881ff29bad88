#include "benchmark/accuracy/sampling.h"

#include <assay/fill.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace assay {
namespace {

void sort_distinct(std::vector<Rank>& ranks, size_t first = 0) {
  const auto begin = ranks.begin() + static_cast<ptrdiff_t>(first);
  std::sort(begin, ranks.end());
  ranks.erase(std::unique(begin, ranks.end()), ranks.end());
}

// The value with both signs, and the inputs beside each.
void add_around(const InputOrder& order, double value, std::vector<Rank>& ranks) {
  for (const Rank rank : {order.rank(value), order.rank(-value)}) {
    ranks.insert(ranks.end(), {rank - 1, rank, rank + 1});
  }
}

std::vector<Rank> special_ranks(const InputOrder& order) {
  std::vector<Rank> ranks;
  if (!is_float(order.dtype())) return ranks;
  const FloatFormat format = float_format(order.dtype());
  for (const double value : {0.0, format.min_normal, 0.5, 1.0, HUGE_VAL, double{NAN}}) {
    add_around(order, value, ranks);
  }
  sort_distinct(ranks);
  return ranks;
}

// Where kernels have special cases, change their method, or cancel.
std::vector<Rank> f32_landmarks(const InputOrder& order) {
  std::vector<Rank> ranks = special_ranks(order);
  const auto add_multiples = [&](double step, int count) {
    for (int times = 1; times <= count; ++times) add_around(order, step * times, ranks);
  };
  add_multiples(1.0 / 256, 4096);
  add_multiples(0.125, 4096);
  add_multiples(0.5, 8192);
  add_multiples(1, 16384);
  add_multiples(0.01, 20000);
  add_multiples(std::numbers::pi / 2, 40000);
  add_multiples(std::numbers::ln2 / 2, 320);
  for (int exponent = -45; exponent <= 36; ++exponent) {
    add_multiples(std::pow(10.0, exponent), std::abs(exponent) <= 6 ? 999 : 99);
  }
  for (int exponent = -149; exponent <= 127; ++exponent) {
    add_around(order, std::ldexp(1.0, exponent), ranks);
  }
  // The logarithm's relative error grows towards 1, and fractions end at 2^23.
  for (int exponent = 1; exponent <= 23; ++exponent) {
    for (const double offset : {std::ldexp(1.0, -exponent), std::ldexp(1.5, -exponent)}) {
      add_around(order, 1 + offset, ranks);
      add_around(order, 1 - offset, ranks);
    }
    for (const double offset : {0.5, 1.0, 1.5}) {
      add_around(order, std::ldexp(1.0, exponent) + offset, ranks);
    }
  }
  sort_distinct(ranks);
  return ranks;
}

}  // namespace

Cells first_cells(const InputOrder& order, RankRange range) {
  const int64_t width = order.is_narrow() ? 1 : widest_cell;
  std::vector<Rank> starts{range.first};
  for (Rank start = 0; start <= range.last; start += width) starts.push_back(start);
  if (!order.is_narrow()) {
    for (const double value : {-HUGE_VAL, -0.0, 0.0, HUGE_VAL}) {
      starts.insert(starts.end(), {order.rank(value), order.rank(value) + 1});
    }
  }
  std::erase_if(starts, [&](Rank start) { return !range.contains(start); });
  sort_distinct(starts);
  starts.push_back(range.last + 1);
  Cells cells;
  for (size_t i = 0; i + 1 < starts.size(); ++i) cells.push_back({{starts[i], starts[i + 1] - 1}});
  return cells;
}

Sampler::Sampler(const InputOrder& order, uint64_t seed, int thinning)
    : order_(order), seed_(seed), thinning_(thinning), specials_(special_ranks(order)) {
  if (!order.is_narrow()) landmarks_ = f32_landmarks(order);
}

// Most functions are linear or flat for tiny and huge inputs.
int64_t Sampler::sample_size(RankRange cell) const {
  if (cell.size() == 1) return 1;
  const double size = std::abs(order_.value(cell.first));
  const bool is_moderate = 0x1p-16 <= size && size <= 0x1p16;
  return std::min<int64_t>(cell.size(), (is_moderate ? 1024 : 32) / thinning_);
}

// One at random in each stretch, since even steps would keep the low bits the same.
void Sampler::add_spread(RankRange cell, int64_t count, std::vector<Rank>& ranks) const {
  Random random(Random(seed_).bits() + cell.first);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t stretch = cell.size() / count;
    ranks.push_back(cell.first + i * stretch + random.integer(0, stretch - 1));
  }
}

void Sampler::add_sample(RankRange cell, std::vector<Rank>& ranks) const {
  const size_t start = ranks.size();
  ranks.insert(ranks.end(), {cell.first, cell.last});
  ranks.insert(ranks.end(), std::ranges::lower_bound(landmarks_, cell.first),
               std::ranges::upper_bound(landmarks_, cell.last));
  add_spread(cell, sample_size(cell), ranks);
  sort_distinct(ranks, start);
}

void Sampler::add_tail_sample(RankRange cell, std::vector<Rank>& ranks) const {
  const size_t start = ranks.size();
  ranks.insert(ranks.end(), {cell.first, cell.last});
  add_spread(cell, sample_size(cell) / 64, ranks);
  sort_distinct(ranks, start);
}

std::vector<Rank> Sampler::tail_probe(RankRange range) const {
  std::vector<Rank> ranks = specials_;
  ranks.insert(ranks.end(), {range.first, range.last});
  Random random(seed_);
  for (int i = 0; i < 512 / thinning_; ++i) {
    ranks.push_back(random.integer(range.first, range.last));
    ranks.push_back(order_.rank(random.real(-8, 8)));
    ranks.push_back(order_.rank(random.real(-128, 128)));
  }
  std::erase_if(ranks, [&](Rank rank) { return !range.contains(rank); });
  sort_distinct(ranks);
  return ranks;
}

}  // namespace assay
