#include "validation/fuzzing/mutation.h"

#include <algorithm>
#include <cmath>

#include "datasets/fills.h"
#include "framework/support/random_picks.h"
#include "validation/fuzzing/random_edits.h"
#include "validation/fuzzing/weight.h"

namespace assay {
namespace {

Case without_values(const Case& start) {
  return {.op = start.op,
          .signature = start.signature,
          .values = std::vector<Values>(start.values.size()),
          .stated = start.stated,
          .fill = start.fill,
          .seed = start.seed};
}

// Holds a case that is valid after every step.
class Drawing {
 public:
  Drawing(const Mutation& mutation, const Catalogue& catalogue)
      : mutation_(mutation),
        parent_(*mutation.parent),
        catalogue_(catalogue),
        random_(mutation.seed),
        case_(without_values(parent_.test_case)),
        spared_(parent_.spared),
        usual_limit_(std::clamp(weight_of(case_), 1.0, mutation.cap)) {}

  Mutant draw() {
    const bool is_unchanged =
        mutation_.method == Mutation::Method::unchanged && weight_of(case_) <= mutation_.cap;
    bool lacked_room = false;
    if (mutation_.method == Mutation::Method::by_hint) {
      // Sizes that paid for the hint would most likely leave a narrow domain.
      if (mutation_.domain) usual_limit_ = mutation_.cap;
      const Followed followed = follow(mutation_.hint, mutation_.cap);
      lacked_room = followed == Followed::too_heavy || (mutation_.domain && has_paid_);
      if (followed != Followed::yes) edit_at_random();
    } else if (!is_unchanged) {
      edit_at_random();
    }
    const std::vector<Fill> fills = suitable_fills(case_);
    if (!is_unchanged || !case_.fill) case_.fill = any_item(fills, random_);
    if (!is_unchanged || !case_.seed) case_.seed = random_.integer(0, 999'999);
    return {std::move(case_), lacked_room};
  }

 private:
  enum class Followed : uint8_t { yes, refused, too_heavy };

  Case lighter(Case heavy, double weight) {
    return lightened(std::move(heavy), weight, spared_, catalogue_, random_);
  }

  // Other sizes pay for the edit, if need be.
  bool take(std::optional<Case> edited, double limit) {
    if (!edited || case_dtype(*edited) != case_dtype(case_)) return false;
    has_paid_ = weight_of(*edited) > std::min(limit, usual_limit_);
    Case paid_for = lighter(std::move(*edited), std::min(limit, usual_limit_));
    if (weight_of(paid_for) > limit) return false;
    case_ = std::move(paid_for);
    return true;
  }

  Followed follow(const Hint& hint, double limit) {
    std::optional<Case> edited = case_;
    for (const Knob& knob : hint) {
      edited = with_knob(*edited, knob, catalogue_);
      if (!edited) return Followed::refused;
    }
    const std::vector<int64_t> spared_before = spared_;
    for (const Knob& knob : hint) {
      if (knob.kind == Knob::Kind::size) spared_.push_back(std::llround(knob.value));
    }
    if (take(std::move(edited), limit)) return Followed::yes;
    spared_ = spared_before;
    return Followed::too_heavy;
  }

  // Each doubling is half as likely as the one before, so all take about the same time.
  double draw_limit() {
    constexpr int64_t cases_for_a_heavy_one = 24;
    if (!random_.one_in(cases_for_a_heavy_one)) return usual_limit_;
    double limit = 2;
    while (random_.one_in(2)) limit *= 2;
    return std::clamp(limit, usual_limit_, mutation_.cap);
  }

  // Hints that lie together in the code may be for one branch.
  bool follow_some_hints(double limit) {
    constexpr int64_t nearby = 12;
    const int64_t last = std::ssize(parent_.hints) - 1;
    const int64_t middle = random_.integer(0, last);
    bool has_followed = false;
    for (int64_t left = random_.integer(1, 3); left > 0; --left) {
      const int64_t place = std::clamp<int64_t>(middle + random_.integer(-nearby, nearby), 0, last);
      if (follow(parent_.hints[place], limit) == Followed::yes) has_followed = true;
    }
    return has_followed;
  }

  // Two or three at once, which the others pay for.
  void redraw_sizes(double limit) {
    const int64_t wanted = random_.integer(2, 3);
    for (int64_t set = 0, tried = 0; set < wanted && tried < 2 * wanted; ++tried) {
      const std::vector<Knob> sizes = size_knobs(case_);
      if (sizes.empty()) return;
      // The first input has the sizes that most kernels branch on.
      const Knob one = any_item(sizes, random_);
      const Knob other = any_item(sizes, random_);
      const Knob size = std::ranges::min(one, other, {}, &Knob::owner);
      const bool is_spared = std::ranges::count(spared_, std::llround(size.value)) > 0;
      if (is_spared && !random_.one_in(4)) continue;
      if (follow({with_random_size(size, sizes, random_)}, limit) == Followed::yes) ++set;
    }
  }

  void make_edits(int64_t wanted, double limit) {
    for (int64_t kept = 0, tried = 0; kept < wanted && tried < 4 * wanted; ++tried) {
      if (take(with_random_edit(case_, catalogue_, random_), limit)) ++kept;
    }
  }

  void edit_at_random() {
    usual_limit_ = 1;
    if (!parent_.spared.empty()) usual_limit_ = std::clamp(weight_of(case_), 1.0, mutation_.cap);
    const double limit = draw_limit();
    if (weight_of(case_) > limit) case_ = lighter(std::move(case_), usual_limit_);
    if (weight_of(case_) > limit) case_ = lighter(without_values(*mutation_.lightest_start), 1);

    const bool has_followed = !parent_.hints.empty() && !mutation_.domain && random_.one_in(2) &&
                              follow_some_hints(limit);
    if (has_followed) {
      make_edits(random_.integer(0, 1), limit);
    } else if (random_.one_in(2)) {
      make_edits(random_.integer(0, 2), limit);
      redraw_sizes(limit);
    } else {
      make_edits(random_.integer(1, random_.one_in(2) ? 2 : 8), limit);
    }

    // Many light cases find more than a few at the limit.
    const double light = std::ldexp(1, -static_cast<int>(random_.integer(0, 4)));
    case_ = lighter(std::move(case_), light);
    if (limit > usual_limit_) {
      case_ = enlarged(std::move(case_), limit, parent_.spared, catalogue_, random_);
    }
    if (mutation_.domain) conform(limit);
  }

  void conform(double limit) {
    Case conformed = mutation_.domain->conformed(case_, catalogue_, random_);
    // The sizes that it has set are paid for by the others.
    const std::vector<Knob> before = size_knobs(case_);
    spared_.clear();
    for (const Knob& size : size_knobs(conformed)) {
      const bool is_new = std::ranges::count(before, size.value, &Knob::value) == 0;
      if (is_new) spared_.push_back(std::llround(size.value));
    }
    usual_limit_ = limit;
    take(std::move(conformed), limit);
  }

  const Mutation& mutation_;
  const Parent& parent_;
  const Catalogue& catalogue_;
  Random random_;
  Case case_;
  std::vector<int64_t> spared_;
  double usual_limit_;     // a parent whose path needs more than a cheap case passes that on
  bool has_paid_ = false;  // for the last edit
};

}  // namespace

Mutant draw_case(const Mutation& mutation, const Catalogue& catalogue) {
  return Drawing(mutation, catalogue).draw();
}

}  // namespace assay
