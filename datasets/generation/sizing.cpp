#include "datasets/generation/sizing.h"

#include <algorithm>
#include <cmath>

#include "datasets/generation/sizes.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

class Sizing {
 public:
  Sizing(Chooser& chooser, const Redraft& redraft, double work)
      : chooser_(chooser), random_(chooser.random()), redraft_(redraft), work_(work) {}

  double work() const { return work_; }

  // A batch is less often the large one.
  void pick_grown(int count) {
    std::vector<SizeChoice> sizes = chooser_.sizes();
    if (count == Recipe::every_size) {
      const auto is_batch = [](const SizeChoice& size) { return size.extent == Extent::batch; };
      std::erase_if(sizes, is_batch);
      grown_ = std::move(sizes);
      return;
    }
    while (!sizes.empty() && std::ssize(grown_) < count) {
      const auto picked = sizes.begin() + random_.integer(0, std::ssize(sizes) - 1);
      if (picked->extent == Extent::batch && !random_.one_in(3)) continue;
      grown_.push_back(*picked);
      sizes.erase(picked);
    }
    change([&] {
      for (const SizeChoice& size : grown_) chooser_.resize(size, [](int) { return 1; });
    });
  }

  void make_small() {
    constexpr int64_t largest_small_size = 8;
    for (const SizeChoice& size : std::vector(chooser_.sizes())) {
      if (value_of(size) <= largest_small_size) continue;
      const auto small = [&](int) { return any_item({2, 3, 4, 4, 5, 8}, random_); };
      change([&] { chooser_.resize(size, small); });
    }
  }

  void shrink_to(double most_work) {
    constexpr int most_steps = 24;
    for (int step = 0; step < most_steps && work_ > most_work; ++step) {
      const std::optional<SizeChoice> size = pick_to_shrink();
      if (!size) return;
      const int64_t present = value_of(*size);
      const double work_before = work_;
      const Choices before = chooser_.choices();
      change([&] { chooser_.resize(*size, [&](int) { return smaller(*size, present); }); });
      if (work_ > work_before) change([&] { chooser_.choices() = before; });
    }
  }

  // The work seldom doubles when a size does, so this takes several rounds.
  void grow_to(double most_work) {
    constexpr int most_rounds = 6;
    std::vector<size_t> tickets;
    for (size_t size = 0; size < grown_.size(); ++size) {
      tickets.insert(tickets.end(), random_.integer(1, 3), size);
    }
    int most_octaves = INT32_MAX;
    for (int round = 0; round < most_rounds && !grown_.empty(); ++round) {
      const int octaves = std::min(std::ilogb(most_work / std::max(work_, 1.0)), most_octaves);
      if (octaves < 1) return;
      std::vector<int> shares(grown_.size());
      for (int octave = 0; octave < octaves; ++octave) {
        ++shares[any_item(tickets, random_)];
      }
      const Choices before = chooser_.choices();
      const bool is_valid = change([&] { grow(shares); });
      constexpr double allowed_excess = 1.5;
      if (is_valid && work_ <= allowed_excess * most_work) continue;
      change([&] { chooser_.choices() = before; });
      most_octaves = (octaves + 1) / 2;
    }
  }

 private:
  int64_t value_of(const SizeChoice& size) const { return chooser_.choices().at(size.name); }

  // Takes it back if the op refuses the case.
  bool change(const std::function<void()>& edit) {
    const Choices before = chooser_.choices();
    edit();
    if (const std::optional<double> work = redraft_()) {
      work_ = *work;
      return true;
    }
    chooser_.choices() = before;
    redraft_();
    return false;
  }

  // A size is the likelier, the more octaves it has.
  std::optional<SizeChoice> pick_to_shrink() {
    std::vector<const SizeChoice*> tickets;
    for (const SizeChoice& size : chooser_.sizes()) {
      const int octaves = std::ilogb(static_cast<double>(std::max<int64_t>(value_of(size), 1)));
      tickets.insert(tickets.end(), octaves, &size);
    }
    if (tickets.empty()) return std::nullopt;
    return *any_item(tickets, random_);
  }

  // The largest of a few ordinary sizes that are below the present one.
  int64_t smaller(const SizeChoice& size, int64_t present) {
    constexpr int draws = 4;
    int64_t largest = 0;
    for (int draw = 0; draw < draws; ++draw) {
      const int64_t other = ordinary_size(size.extent, random_);
      if (other < present) largest = std::max(largest, other);
    }
    return largest > 0 ? largest : random_.integer(1, present - 1);
  }

  void grow(const std::vector<int>& octaves) {
    for (size_t i = 0; i < grown_.size(); ++i) {
      if (octaves[i] == 0) continue;
      const int64_t present = std::max<int64_t>(value_of(grown_[i]), 1);
      // A kernel may have a limit below the first proposal.
      chooser_.resize(grown_[i], [&](int refused) {
        return size_near(present << (octaves[i] - octaves[i] * refused / 5), random_);
      });
    }
  }

  Chooser& chooser_;
  Random& random_;
  const Redraft& redraft_;
  double work_;
  std::vector<SizeChoice> grown_;
};

}  // namespace

bool settle_sizes(Chooser& chooser, const Recipe& recipe, const Redraft& redraft) {
  const std::optional<double> first_work = redraft();
  if (!first_work) return false;
  Sizing sizing(chooser, redraft, *first_work);
  sizing.pick_grown(recipe.grown_sizes);
  if (recipe.keeps_others_small && recipe.grown_sizes > 0) sizing.make_small();
  // Below this the other sizes would be 1, and the case would take no fast path.
  constexpr double least_start = 2e4;
  sizing.shrink_to(std::max(std::ldexp(recipe.most_work, -recipe.octaves), least_start));
  sizing.grow_to(recipe.most_work);
  return sizing.work() <= most_work_of_any_case;
}

}  // namespace assay
