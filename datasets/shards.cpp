#include "datasets/shards.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "framework/case/case_line.h"
#include "framework/results/results.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// Each case's place among them all, the costliest first.
std::vector<uint64_t> places_by_cost(const std::vector<Case>& cases,
                                     const std::vector<uint64_t>& hashes) {
  std::vector<size_t> order(cases.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    const Cost cost = case_cost(cases[index]);
    return std::pair(-(cost.flops + cost.bytes), hashes[index]);
  });
  std::vector<uint64_t> places(cases.size());
  for (size_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  return places;
}

}  // namespace

Shard parse_shard(const std::string& text) {
  if (text.empty()) return {};
  const std::vector<std::string_view> parts = split(text, '/');
  const bool has_two_parts = parts.size() == 2 && !parts[0].empty() && !parts[1].empty();
  const bool has_small_numbers =
      text.size() < 12 && text.find_first_not_of("0123456789/") == std::string::npos;
  if (has_two_parts && has_small_numbers) {
    const Shard shard{.index = static_cast<int>(parse_integer(parts[0])),
                      .count = static_cast<int>(parse_integer(parts[1]))};
    if (shard.index >= 1 && shard.index <= shard.count && shard.count <= max_shard_count)
      return shard;
  }
  refuse("'{}' is not I/N with I from 1 to N", excerpt(text));
}

Shard shard_within(Shard outer, Shard inner) {
  if (outer.count == 0) return inner;
  if (inner.count == 0) return outer;
  if (int64_t{outer.count} * inner.count > max_shard_count) refuse("there are too many shards");
  return {.index = (inner.index - 1) * outer.count + outer.index,
          .count = outer.count * inner.count};
}

// Among many cases the line's hash decides, so that a new case moves no other. A few would fall
// unevenly that way, so they are dealt out by cost.
std::vector<Case> keep_shard(std::vector<Case>& cases, Shard shard) {
  constexpr uint64_t fewest_to_hash = 32;  // in a shard
  const auto count = static_cast<uint64_t>(shard.count);
  std::vector<uint64_t> lots;
  for (const Case& test_case : cases) lots.push_back(stable_hash(canonical_line(test_case)));
  if (cases.size() < fewest_to_hash * count) lots = places_by_cost(cases, lots);

  std::vector<Case> kept;
  std::vector<Case> others;
  for (size_t i = 0; i < cases.size(); ++i) {
    const bool is_ours = std::cmp_equal(lots[i] % count + 1, shard.index);
    (is_ours ? kept : others).push_back(std::move(cases[i]));
  }
  cases = std::move(kept);
  return others;
}

}  // namespace assay
