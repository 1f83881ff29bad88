#include "tests/score/contracts/summation.h"

#include <algorithm>
#include <array>

namespace score::contracts {
namespace {

constexpr int most_lanes = 32;
constexpr int64_t long_sum = 2000;
constexpr int64_t lost_position = 1234;

float sum_of_part(const Summation& how, std::span<const float> terms, int64_t begin, int64_t end,
                  float start) {
  const bool loses = how.loses_a_term && std::ssize(terms) >= long_sum;
  std::array<float, most_lanes> lanes = {start};
  int lane = 0;
  for (int64_t k = begin; k < end; ++k) {
    if (loses && k == lost_position) continue;
    lanes[lane] = how.accumulator(lanes[lane] + how.accumulator(terms[k]));
    if (++lane == how.lanes) lane = 0;
  }
  for (int half = how.lanes / 2; half > 0; half /= 2) {
    for (int i = 0; i < half; ++i) lanes[i] = how.accumulator(lanes[i] + lanes[i + half]);
  }
  return lanes[0];
}

}  // namespace

float Summation::operator()(std::span<const float> terms) const {
  const int64_t count = std::ssize(terms);
  const int64_t length = part_length > 0 ? part_length : (count + part_count - 1) / part_count;
  float total = 0;
  for (int64_t begin = 0; begin < count; begin += length) {
    const int64_t end = std::min(count, begin + length);
    if (parts == Parts::resumed) {
      total = partials(sum_of_part(*this, terms, begin, end, total));
      continue;
    }
    total += partials(sum_of_part(*this, terms, begin, end, 0));
    if (parts == Parts::running_total) total = partials(total);
  }
  return result(total);
}

Summation losing_a_term(Summation summation) {
  summation.loses_a_term = true;
  return summation;
}

}  // namespace score::contracts
