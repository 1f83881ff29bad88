#pragma once

#include <assay/fill.h>
#include <assay/tensor.h>

#include <optional>

namespace assay {

// What a pattern may vary with, besides its random numbers.
struct PatternContext {
  size_t input = 0;
  // Odd draws put specials and ties at another density than even ones.
  int draw = 0;
  // Weights stay finite: whether padding is multiplied by them or skipped is a kernel's choice.
  bool constant = false;
  // What `halves` gives the halves of.
  double step = 1;
  // The axis that the op works along, if it names one. Patterns favour it, or else the last.
  std::optional<int> axis = {};
};

bool suits(Fill fill, DType dtype);
// A pattern that does not suit the dtype fills it as `uniform` does.
void fill_tensor(Tensor& tensor, Fill fill, const PatternContext& context, Random& random);

}  // namespace assay
