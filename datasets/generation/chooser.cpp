#include "datasets/generation/chooser.h"

#include <algorithm>

#include "datasets/generation/sizes.h"
#include "framework/support/random_picks.h"

namespace assay {
namespace {

constexpr int most_proposals = 6;

}  // namespace

void Chooser::start_again() {
  outline = {};
  sizes_.clear();
}

int64_t Chooser::ordinary(Extent extent) {
  const bool is_plain = style_.grain != 1 || style_.usual_percent > 0;
  if (!is_plain && random_.one_in(200)) return 0;
  // Square shapes have paths of their own.
  if (extent != Extent::batch && sizes_.size() > 1 && random_.one_in(16)) {
    const auto earlier = choices_.find(sizes_.end()[-2].name);
    if (earlier != choices_.end()) return earlier->second;
  }
  return ordinary_size(extent, random_);
}

void Chooser::resize(const SizeChoice& size, const std::function<int64_t(int)>& propose) {
  for (int number = 0; number < most_proposals; ++number) {
    int64_t proposal = propose(number);
    const bool suits_grain = size.extent == Extent::any || size.extent == Extent::channels;
    if (suits_grain && !random_.one_in(4)) {
      int64_t grain = style_.grain;
      if (grain == Style::any_grain)
        grain = any_item({4, 8, 16, 24, 32, 40, 48, 56, 64, 96, 128, 256, 256}, random_);
      proposal = (proposal + grain - 1) / grain * grain;
    }
    std::optional<int64_t> admitted = std::min(proposal, size.most);
    if (domain_ != nullptr) admitted = domain_->admit_size(size.name, *admitted);
    if (!admitted) continue;
    choices_[size.name] = *admitted;
    return;
  }
  choices_.try_emplace(size.name, domain_->example(size.name).value_or(1));
}

int64_t Chooser::size(const std::string& name, Extent extent, int64_t most) {
  const SizeChoice choice{name, extent, most};
  if (std::ranges::count(sizes_, name, &SizeChoice::name) == 0) sizes_.push_back(choice);
  if (!choices_.contains(name)) resize(choice, [&](int) { return ordinary(extent); });
  return std::min(choices_.at(name), most);
}

int64_t Chooser::one_of(const std::string& name, const std::vector<int64_t>& values) {
  const auto is_offered = [&](int64_t value) { return std::ranges::count(values, value) > 0; };
  const auto known = choices_.find(name);
  if (known != choices_.end() && is_offered(known->second)) return known->second;

  for (int number = 0; number < most_proposals; ++number) {
    const bool takes_usual = number == 0 && random_.integer(0, 99) < style_.usual_percent;
    const int64_t value = values[takes_usual ? 0 : random_.integer(0, std::ssize(values) - 1)];
    if (domain_ == nullptr || domain_->admits(name, value)) return choices_[name] = value;
  }
  const int64_t example = domain_->example(name).value_or(values.front());
  return choices_[name] = is_offered(example) ? example : values.front();
}

}  // namespace assay
