#include "reference/draws/draws.h"

#include <algorithm>

namespace assay {

int64_t usual_or_any(Draw& draw, const std::string& name, std::vector<int64_t> usual,
                     int64_t most) {
  constexpr int64_t any = INT64_MIN;
  const int64_t least = std::ranges::min(usual);
  const auto unusual = usual.size() - std::ranges::count(usual, usual.front());
  usual.insert(usual.end(), (unusual + 3) / 4, any);
  const int64_t drawn = draw.one_of(name, usual);
  return drawn == any ? draw.between("any " + name, least, most) : drawn;
}

}  // namespace assay
