#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "validation/fuzzing/domain.h"
#include "validation/fuzzing/hints.h"

namespace assay {

// A case that others are made from.
struct Parent {
  Case test_case;
  int generation = 0;                // edits since a start, or since a case that took a new path
  std::vector<int64_t> spared = {};  // sizes that are not to pay for others
  std::vector<Hint> hints = {};
};

// All that a new case depends on, so that any thread can make it.
struct Mutation {
  enum class Method : uint8_t { unchanged, by_hint, at_random };

  Method method = Method::at_random;
  std::shared_ptr<const Parent> parent;
  Hint hint = {};
  std::optional<AcceptedKnobs> domain = {};  // that random edits are to stay in
  const Case* lightest_start = nullptr;  // in place of a parent that cannot be made light enough
  double cap = 1;                        // on its weight
  uint64_t seed = 0;
};

struct Mutant {
  Case test_case;
  // The hint was not followed, as the case would have been past the cap.
  bool lacked_room = false;
};

// A valid case of the parent's op and dtype, with a fill and a seed and no values of its own.
Mutant draw_case(const Mutation& mutation, const Catalogue& catalogue);

}  // namespace assay
