#include "validation/fuzzing/weight.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "framework/support/random_picks.h"
#include "validation/fuzzing/knob.h"

namespace assay {
namespace {

std::vector<Knob> free_sizes(const Case& test_case, const std::vector<int64_t>& spared) {
  std::vector<Knob> sizes = size_knobs(test_case);
  std::erase_if(sizes, [&](const Knob& size) {
    return std::ranges::count(spared, static_cast<int64_t>(size.value)) > 0;
  });
  return sizes;
}

double smaller_size(double size, double excess, Random& random) {
  auto smaller = static_cast<int64_t>(size / excess);
  if (smaller < 1 || random.one_in(2)) smaller = random.integer(1, 3);
  if (random.one_in(2)) smaller = aligned_like(smaller, static_cast<int64_t>(size));
  if (static_cast<double>(smaller) >= size) return std::floor(size / 2);
  return static_cast<double>(smaller);
}

}  // namespace

double weight_of(const Case& test_case) {
  return std::max(tensor_bytes(test_case.signature) / unit_bytes,
                  case_cost(test_case).flops / unit_flops);
}

double weight_cap(uint64_t number) {
  constexpr uint64_t doublings[] = {200, 400, 600, 800, 1000, 8000, 32000};
  const auto passed = std::ranges::count_if(doublings, [&](uint64_t at) { return number >= at; });
  return std::ldexp(1, static_cast<int>(passed));
}

Case lightened(Case test_case, double weight, const std::vector<int64_t>& spared,
               const Catalogue& catalogue, Random& random) {
  constexpr int most_tries = 16;
  for (int tried = 0; tried < most_tries; ++tried) {
    const double present = weight_of(test_case);
    if (present <= weight) break;
    std::vector<Knob> sizes = free_sizes(test_case, spared);
    std::erase_if(sizes, [](const Knob& size) { return size.value <= 1; });
    if (sizes.empty()) break;
    const Knob one = any_item(sizes, random);
    const Knob other = any_item(sizes, random);
    const Knob larger = std::ranges::max(one, other, {}, &Knob::value);
    const Knob smaller = larger.at(smaller_size(larger.value, present / weight, random));
    std::optional<Case> lighter = with_knob(test_case, smaller, catalogue);
    if (lighter && weight_of(*lighter) < present) test_case = std::move(*lighter);
  }
  return test_case;
}

Case enlarged(Case test_case, double weight, const std::vector<int64_t>& spared,
              const Catalogue& catalogue, Random& random) {
  constexpr int most_tries = 8;
  int64_t sizes_left = random.integer(1, 3);
  for (int tried = 0; tried < most_tries && sizes_left > 0; ++tried) {
    const std::vector<Knob> sizes = free_sizes(test_case, spared);
    const double present = weight_of(test_case);
    if (sizes.empty() || present == 0) break;
    // Each of the sizes that are left takes about an equal share.
    double factor = weight / present;
    for (int64_t root = 1; root < sizes_left; ++root) factor = std::sqrt(factor);
    const Knob size = any_item(sizes, random);
    auto larger = static_cast<int64_t>(size.value * factor * random.real(0.6, 1));
    if (random.one_in(2)) larger = aligned_like(larger, static_cast<int64_t>(size.value));
    std::optional<Case> heavier =
        with_knob(test_case, size.at(static_cast<double>(larger)), catalogue);
    if (!heavier || weight_of(*heavier) > weight || weight_of(*heavier) <= present) continue;
    test_case = std::move(*heavier);
    --sizes_left;
  }
  return test_case;
}

int64_t aligned_like(int64_t size, int64_t model) {
  constexpr int64_t widest_step = 64;
  const int64_t step = std::gcd(model, widest_step);
  return std::max(step, size - size % step);
}

}  // namespace assay
