#include "validation/fuzzing/domain.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace assay {
namespace {

std::vector<Knob> whole_knobs(const Case& test_case) {
  std::vector<Knob> knobs = all_knobs(test_case);
  std::erase_if(knobs,
                [](const Knob& knob) { return knob.is_real() || std::abs(knob.value) > 1e9; });
  return knobs;
}

}  // namespace

void AcceptedKnobs::add(const Case& accepted) {
  for (const Knob& knob : whole_knobs(accepted)) {
    const int64_t value = std::llround(knob.value);
    Values& values =
        seen_.try_emplace({knob.kind, knob.owner, knob.index}, value, value).first->second;
    values.step = std::gcd(values.step, value);
    if (value != values.first) values.are_equal = false;
  }
}

Case AcceptedKnobs::conformed(Case test_case, const Catalogue& catalogue, Random& random) const {
  std::vector<Knob> knobs = whole_knobs(test_case);
  for (size_t i = 0; i < knobs.size(); ++i) {
    const Knob knob = knobs[i];
    const auto known = seen_.find({knob.kind, knob.owner, knob.index});
    if (known == seen_.end() || random.one_in(8)) continue;
    const Values& values = known->second;
    const int64_t present = std::llround(knob.value);
    const bool is_size = knob.kind == Knob::Kind::size;
    int64_t wanted = present;
    if (is_size && values.step > 1) wanted = std::max(values.step, present - present % values.step);
    if (values.are_equal && !(is_size && random.one_in(4))) wanted = values.first;
    if (wanted == present) continue;
    std::optional<Case> edited =
        with_knob(test_case, knob.at(static_cast<double>(wanted)), catalogue);
    if (!edited) continue;
    test_case = std::move(*edited);
    knobs = whole_knobs(test_case);
  }
  return test_case;
}

}  // namespace assay
