#pragma once

#include <optional>
#include <string>
#include <vector>

#include "framework/case/case_line.h"

namespace assay {

// A case that can be edited freely, for the fuzzer and the shrinker. The op decides whether the
// result is valid. It has no values or goldens.
struct EditableCase {
  explicit EditableCase(const Case& original);

  // Without its fill and seed.
  std::string line() const;
  // Nothing if the op refuses it.
  std::optional<Case> finish(const Catalogue& catalogue) const;

  // Dimensions that are equal are often bound to be, so they change together.
  void replace_size(int64_t size, int64_t replacement);
  // These apply to the inputs of the highest rank, and to the parameters that follow their axes.
  void remove_axis(int axis);
  void insert_axis(int axis, int64_t size);
  int rank() const;

  Case edited;
  std::vector<bool> defaulted;  // parameters that are left to their defaults

 private:
  // These have a column for each `block` of the first input's last axis, and keep to that.
  std::vector<size_t> inputs_by_block_;
};

}  // namespace assay
