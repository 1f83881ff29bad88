#include "validation/fuzzing/corpus.h"

#include <algorithm>

#include "datasets/fills.h"
#include "framework/support/random_picks.h"
#include "validation/fuzzing/weight.h"

namespace assay {
namespace {

// Evenly, so that they stay in the order of the code.
void thin_out(std::vector<Hint>& hints, size_t most) {
  if (hints.size() <= most) return;
  std::vector<Hint> kept;
  for (size_t i = 0; i < most; ++i) kept.push_back(std::move(hints[i * hints.size() / most]));
  hints = std::move(kept);
}

bool is_empty(const Case& test_case) { return test_case.signature.inputs.front().size() == 0; }

}  // namespace

KnownPaths& Corpus::paths_like(const Case& test_case) {
  return is_empty(test_case) ? paths_of_empty_cases_ : paths_;
}

bool Corpus::learn(const Case& test_case, int generation, const Reaction& reaction) {
  ++cases_since_news_;
  if (reaction.accepted) remember(test_case, generation);
  constexpr double cases_in_the_share = 32;
  const double declined = reaction.accepted ? 0 : 1;
  declined_share_ += (declined - declined_share_) / cases_in_the_share;

  KnownPaths& paths = paths_like(test_case);
  const size_t known_blocks = paths.block_count();
  bool is_new = false;
  for (const protocol::Trace& trace : reaction.traces) {
    if (paths.add(trace)) is_new = true;
  }
  if (!is_new) return false;
  cases_since_news_ = 0;
  add_entry(test_case, reaction);
  if (reaction.accepted && paths.block_count() > known_blocks && !is_empty(test_case)) {
    add_other_fills(test_case);
  }
  return true;
}

// A fault in the new code may not show under the fill that happened to reach it.
void Corpus::add_other_fills(const Case& test_case) {
  std::vector<Fill> fills = suitable_fills(test_case);
  std::erase(fills, test_case.fill);
  for (const Fill fill : fills) {
    const auto refilled = std::make_shared<Parent>(Parent{test_case});
    refilled->test_case.fill = fill;
    const Mutation mutation{.method = Mutation::Method::unchanged, .parent = refilled};
    if (fill == fills.front()) {
      untried_.push_front(mutation);
    } else {
      untried_.push_back(mutation);
    }
  }
}

void Corpus::remember(const Case& test_case, int generation) {
  // A long line of edits drifts to values that nobody uses.
  constexpr int last_generation = 4;
  constexpr size_t most_recent = 32;
  if (is_empty(test_case)) return;
  domain_.add(test_case);
  if (generation > last_generation || weight_of(test_case) > 1) return;
  recent_.push_back(std::make_shared<Parent>(Parent{test_case, generation}));
  if (recent_.size() > most_recent) recent_.pop_front();
}

void Corpus::add_entry(const Case& test_case, const Reaction& reaction) {
  constexpr size_t most_hints = 256;
  constexpr size_t most_untried = 1 << 14;
  // What a case costs however small it is.
  constexpr double overhead = 0.1;
  const Case fitted = fitted_copy(test_case);
  const auto parent = std::make_shared<Parent>(Parent{test_case});
  const auto mutation_for = [&](Hint& hint) {
    return Mutation{.method = Mutation::Method::by_hint, .parent = parent, .hint = std::move(hint)};
  };
  for (const protocol::Trace& trace : reaction.traces) {
    Leads leads = paths_like(test_case).leads_from(trace, fitted);
    // Those of other cases come first.
    if (is_empty(test_case)) leads.promising = leads.untried = {};
    for (Hint& hint : leads.promising) untried_.push_front(mutation_for(hint));
    for (Hint& hint : leads.untried) untried_.push_back(mutation_for(hint));
    std::ranges::move(leads.all, std::back_inserter(parent->hints));
    std::ranges::copy(leads.spared, std::back_inserter(parent->spared));
  }
  thin_out(parent->hints, most_hints);
  if (untried_.size() > most_untried) untried_.resize(most_untried);
  const std::vector<Knob> sizes = size_knobs(test_case);
  std::erase_if(parent->spared, [&](int64_t value) {
    return std::ranges::count(sizes, static_cast<double>(value), &Knob::value) == 0;
  });

  const double weight = overhead + weight_of(test_case);
  std::vector<Entry>& entries = reaction.accepted ? accepted_ : declined_;
  entries.push_back({.parent = parent, .weight = weight, .spent = weight});
}

std::shared_ptr<const Parent> Corpus::least_used(std::vector<Entry>& entries, Random& random) {
  Entry& chosen = *std::ranges::min_element(entries, {}, &Entry::spent);
  Entry& by_chance = any_item(entries, random);
  const bool takes_chance = by_chance.weight <= 1 && random.one_in(2);
  Entry& entry = takes_chance ? by_chance : chosen;
  entry.spent += entry.weight;
  return entry.parent;
}

std::optional<Mutation> Corpus::suggest(double cap, Random& random) {
  while (!postponed_.empty() && postponed_.front().cap < cap) {
    untried_.push_front(std::move(postponed_.front()));
    postponed_.pop_front();
  }
  constexpr double most_declined_by_a_wide_kernel = 0.3;
  const bool is_narrow = declined_share_ > most_declined_by_a_wide_kernel;
  if (!untried_.empty() && random.one_in(2)) {
    Mutation mutation = std::move(untried_.front());
    untried_.pop_front();
    if (is_narrow) mutation.domain = domain_;
    return mutation;
  }
  const bool has_accepted = !accepted_.empty() || !recent_.empty();
  if (is_narrow && has_accepted && !random.one_in(4)) {
    return Mutation{.parent = accepted_parent(random), .domain = domain_};
  }
  if (random.one_in(4)) return std::nullopt;
  if (!declined_.empty() && (!has_accepted || random.one_in(8))) {
    return Mutation{.parent = least_used(declined_, random)};
  }
  if (!has_accepted) return std::nullopt;
  return Mutation{.parent = accepted_parent(random)};
}

std::shared_ptr<const Parent> Corpus::accepted_parent(Random& random) {
  const bool takes_recent = accepted_.empty() || (!recent_.empty() && random.one_in(3));
  if (takes_recent) return any_item(recent_, random);
  return least_used(accepted_, random);
}

double Corpus::promise() const {
  constexpr double patience = 50;  // in cases
  const double freshness = patience / (patience + static_cast<double>(cases_since_news_));
  return untried_.empty() ? freshness : 2 * freshness;
}

}  // namespace assay
