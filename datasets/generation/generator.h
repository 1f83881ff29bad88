// Draws cases from an op's schema.
#pragma once

#include <optional>
#include <string>

#include "datasets/generation/chooser.h"
#include "datasets/generation/op_draw.h"
#include "datasets/generation/operand_dtypes.h"
#include "datasets/generation/recipe.h"
#include "framework/case/case.h"

namespace assay {

struct DrawnCase {
  Case test_case;  // it has a fill; an output's quantization may be left to be fitted
  Choices choices;
  std::vector<SizeChoice> sizes;  // among those
  double work = 0;
};

// Of one op and dtype. What it draws is the same on every platform. Threads may share it.
class Generator {
 public:
  // The op and the catalogue must outlive this. Throws InputError.
  // Inputs take those of their Input::other_dtypes that are among `others`, and else their usual.
  Generator(const Op& op, DType dtype, const Catalogue& catalogue, DTypeSet others = {});

  bool has_other_dtypes() const { return !others_.empty(); }

  // Whether the op has cases of the dtype, and either that or their weights' may be among these.
  // Nothing else may be asked of a generator that has none at all.
  bool has_cases_of(DTypeSet wanted) const;
  // From 0 to 1: how many ways its cases can differ, beside those of a convolution.
  double variety() const;

  // A stream of its own for each case.
  Random random_for(uint64_t seed, uint64_t number, int attempt) const;
  // Nothing if the op refuses what was drawn, time after time. `domain` may be null.
  std::optional<DrawnCase> draw(const Recipe& recipe, Random& random, Domain* domain) const;
  // The case of these choices. Any that it has and they lack are drawn, or else take usual values.
  std::optional<DrawnCase> complete(Choices choices, Random& random, Style style = {}) const;
  std::optional<DrawnCase> replay(Choices choices) const;

 private:
  friend class Drafting;

  const Op& op_;
  DType dtype_;
  DTypeSet others_;
  const Catalogue& catalogue_;
  OpDraw outline_;
  std::optional<OperandDTypes> dtypes_;
};

// Those with cases of this dtype that `wanted` selects: first with the usual operands, and then
// with others. They are apart since most kernels take only one of the two kinds.
std::vector<Generator> generators_of(const Op& op, DType dtype, const Catalogue& catalogue,
                                     DTypeSet wanted);

}  // namespace assay
