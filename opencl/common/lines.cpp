#include "opencl/common/lines.h"

#include <algorithm>

namespace assay::opencl {
namespace {

int32_t team_size(const Call& call, const Split& split, const Lines& lines, int64_t items) {
  const int64_t vectors = lines.vectors(split);
  int64_t largest = std::min<int64_t>(split.group, power_of_two_from(vectors));
  int64_t team = 1;
  if (lines.along()) {
    team = std::max<int64_t>(power_of_two_from(divide_up(vectors, vectors_per_item(call, 8))), 8);
  } else {
    // Neighbouring teams read neighbouring vectors. They give up a long run of them only if there
    // is no other way to fill the device.
    const int64_t across = power_of_two_from(divide_up(lines.inner, split.lanes));
    team = divide_up(32, across);
    const bool starved = lines.teams(split) * 8 < items / 4;
    largest =
        std::min(largest, divide_up(split.group, std::min<int64_t>(across, starved ? 4 : 32)));
  }
  while (team < largest && lines.teams(split) * team < items) team *= 2;
  return static_cast<int32_t>(std::min(team, largest));
}

}  // namespace

int64_t items_to_fill(const Call& call) {
  const Device& device = device_of(call);
  return device.compute_units * (device.gpu ? 2048 : 4);
}

Lines with_teams(const Call& call, const Split& split, Lines lines) {
  if (lines.teams(split) == 0) return lines;
  const int64_t items = items_to_fill(call);
  lines.team = team_size(call, split, lines, items);
  // Parts take a second launch, and are read and worked on in both. Fewer would not repay that.
  constexpr int64_t fewest_parts = 4;
  const int64_t steps = lines.vectors(split) / lines.team;
  const int64_t least_steps = split.gpu ? vectors_per_item(call, 8) : 1024;
  // Each part collects the totals of all.
  const int64_t most_parts = split.gpu ? 4 * lines.team : items;
  const int64_t parts =
      std::min({items / (lines.teams(split) * lines.team), steps / least_steps, most_parts});
  if (parts >= fewest_parts) {
    const int64_t round = int64_t{lines.team} * (lines.along() ? split.lanes : 1);
    lines.part_length = round_up(divide_up(lines.length, parts), round);
  }
  return lines;
}

}  // namespace assay::opencl
