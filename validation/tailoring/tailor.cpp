#include "validation/tailoring/tailor.h"

#include <algorithm>

namespace assay {

const std::optional<DrawnCase>& NumberedCases::at(int64_t number) {
  while (std::ssize(drawn_) <= number) {
    drawn_.push_back(numbered_case(generator, seed, std::ssize(drawn_)));
  }
  return drawn_[number];
}

bool Tailor::try_case(const std::optional<DrawnCase>& drawn, bool is_free) {
  const bool is_accepted = drawn && probe_.accepts(drawn->test_case);
  if (!is_free) return is_accepted;
  ++free_draws_;
  if (!is_accepted) return false;
  ++free_accepted_;
  // A kernel may accept an empty case for being empty, which tells nothing of the others.
  const std::vector<TensorType>& inputs = drawn->test_case.signature.inputs;
  const bool is_empty = std::ranges::count(inputs, 0, &TensorType::size) > 0;
  if (!is_empty) last_accepted_ = drawn;
  return true;
}

bool Tailor::accepts_most() {
  constexpr int64_t asked = 3;
  int64_t accepted = 0;
  for (int64_t number = 0; number < asked && 2 * accepted < asked; ++number) {
    accepted += try_case(numbered_.at(number), /*is_free=*/true) ? 1 : 0;
  }
  return 2 * accepted > asked;
}

// A kernel may accept several kinds of case that have little in common, so it gets a domain around
// each of a few that it has accepted.
bool Tailor::find_domain() {
  for (int64_t search = 0; domains_.empty() && !last_accepted_; ++search) {
    if (search == most_searches_ || probe_.has_given_up()) return false;
    Random random = generator_.random_for(numbered_.seed, search, /*attempt=*/-1);
    const Recipe recipe = recipe_for_search(random);
    try_case(generator_.draw(recipe, random, /*domain=*/nullptr), /*is_free=*/true);
  }
  constexpr int64_t draws_for_a_domain = 100;
  constexpr size_t most_domains = 5;
  const bool wants_another =
      domains_.size() < most_domains && free_draws_ >= draws_for_a_domain * std::ssize(domains_);
  if (last_accepted_ && wants_another) {
    domains_.emplace_back(generator_, probe_, *last_accepted_);
    last_accepted_.reset();
  }
  return true;
}

std::optional<DrawnCase> Tailor::draw_accepted(int64_t number,
                                               const std::function<Recipe(Random&)>& recipe) {
  constexpr int most_attempts = 4;
  for (int attempt = 1; attempt <= most_attempts; ++attempt) {
    // Free draws lose nothing to a wrong guess at the domain.
    const bool is_free = 2 * free_accepted_ >= free_draws_ && attempt < most_attempts;
    if (!is_free && !find_domain()) break;
    KernelDomain* const domain =
        is_free ? nullptr : &domains_[(number + attempt) % domains_.size()];
    Random random = generator_.random_for(numbered_.seed, number, attempt);
    Recipe drawn_recipe = recipe(random);
    // Or a kernel of large tiles would get its smallest case again and again.
    constexpr double room_to_vary = 8;
    if (domain != nullptr) {
      drawn_recipe.most_work =
          std::max(drawn_recipe.most_work, room_to_vary * domain->least_work());
    }
    std::optional<DrawnCase> drawn = generator_.draw(drawn_recipe, random, domain);
    if (try_case(drawn, is_free)) return drawn;
  }
  return std::nullopt;
}

std::vector<Case> Tailor::for_checking(int64_t count) {
  std::vector<Case> cases;
  // A kernel that accepts only large cases gets fewer.
  double work_left = static_cast<double>(count) * mean_work_for_checking();
  for (int64_t number = 0; number < count && !probe_.has_given_up(); ++number) {
    std::optional<DrawnCase> drawn = numbered_.at(number);
    const auto recipe = [&](Random& random) { return recipe_for_checking(number, random); };
    if (!try_case(drawn, /*is_free=*/true)) drawn = draw_accepted(number, recipe);
    if (!drawn && free_accepted_ == 0) break;
    if (!drawn) continue;
    cases.push_back(std::move(drawn->test_case));
    work_left -= drawn->work;
    constexpr size_t fewest = 20;
    if (work_left < 0 && cases.size() >= fewest) break;
  }
  return cases;
}

std::vector<Case> Tailor::for_timing(int64_t count) {
  std::vector<Case> cases;
  constexpr int64_t tries_for_each = 10;
  for (int64_t number = 0; number < tries_for_each * count && std::ssize(cases) < count; ++number) {
    std::optional<DrawnCase> drawn = draw_accepted(number, recipe_for_timing);
    if (!drawn && free_accepted_ == 0) break;
    if (drawn) cases.push_back(std::move(drawn->test_case));
  }
  return cases;
}

}  // namespace assay
