// The ops of a family whose cases serve any op that joins it.
#pragma once

#include <assay/dataset.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datasets/suites/families.h"

namespace assay {

class Members {
 public:
  Members(const Catalogue& catalogue, const std::string& family);

  const std::vector<const Op*>& ops() const { return ops_; }
  Members those_that(const std::function<bool(const Op&)>& keep) const;

  // A row for each op, with the axes "op", its name and usual parameters, and "usual", its first
  // fill.
  Dataset usual() const;
  // A row for each other setting of an op's parameters, with the axis "op".
  Dataset with_other_params() const;
  // The dtypes that some op declares, but `listed` lacks.
  Dataset dtypes_beyond(const Dataset& listed) const;
  // An op's output for 8-bit quantized operands, before it is fitted. Empty if it declares none.
  std::optional<TensorType> quantized_output(const Op& op) const;

 private:
  const Catalogue* catalogue_;
  std::vector<const Op*> ops_;
};

// A family whose cases are written for any members. They may pair every op with every dtype: an op
// keeps the lines whose first tensor has one of its own.
struct OpenFamily {
  using Cases = void (*)(Suite&, const Members&);

  std::string name;
  Cases smoke;
  Cases precommit;
  Cases nightly;
  std::vector<std::string> benchmarks;

  Family in(const Catalogue& catalogue) const;
};

// The start of a case line: an op's name, and some parameters or none.
std::string op_with(const Op& op, const std::string& params);

}  // namespace assay
