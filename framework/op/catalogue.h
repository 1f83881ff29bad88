#pragma once

#include <assay/op.h>

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

// The ops that a program knows. Their addresses stay valid for its life.
class Catalogue {
 public:
  void add(Op op);
  const Op* find(std::string_view name) const;
  // Throws InputError, with the nearest valid name.
  const Op& at(std::string_view name) const;
  const std::deque<Op>& ops() const { return ops_; }
  std::vector<std::string> names() const;

 private:
  std::deque<Op> ops_;
};

}  // namespace assay
