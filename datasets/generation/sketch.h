// Shapes and parameters that can be edited, where only the op's `resolve` says what is valid.
#pragma once

#include <assay/op.h>

#include <functional>
#include <vector>

namespace assay {

struct Dimension {
  size_t input;
  size_t axis;

  bool operator==(const Dimension&) const = default;
};

// Dimensions that must change together, in the ratio that they have.
using Tie = std::vector<Dimension>;

class Sketch {
 public:
  // `signature` is valid, and has no outputs. An empty parameter is left to `resolve`.
  Sketch(const Op& op, Signature signature) : op_(&op), signature_(std::move(signature)) {}

  const Op& op() const { return *op_; }
  const Signature& signature() const { return signature_; }

  // Keeps the edit if the op accepts what comes of it.
  bool attempt(const std::function<void(Signature&)>& edit);

  // Every dimension that can change at all is in one, or more. They are found by trial.
  std::vector<Tie> ties() const;

 private:
  bool can_scale(const Tie& tie) const;
  Tie least_tie_with(Dimension first, const Tie& all) const;

  const Op* op_;
  Signature signature_;
};

int64_t& size_at(Signature& signature, Dimension dimension);
void multiply(Signature& signature, const Tie& tie, int64_t factor);

}  // namespace assay
