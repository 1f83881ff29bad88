// The outline of a generated case, for any op.
#pragma once

#include <assay/draw.h>

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "framework/op/catalogue.h"

namespace assay {

// The op's own Op::draw, or else its family's, or else one that is learnt from its example. To that
// it adds the parameters that are left, and which optional inputs are there.
class OpDraw {
 public:
  // Throws InputError if the op's example is no valid case.
  OpDraw(const Op& op, const Catalogue& catalogue);

  void operator()(Draw& draw) const;
  // If so, nothing says how the op's work grows with its sizes.
  bool is_learnt() const { return is_learnt_; }

 private:
  const Op& op_;
  std::function<void(Draw&)> shapes_;
  bool is_learnt_ = false;
  std::map<std::string, std::vector<std::string>> param_values_;
};

}  // namespace assay
