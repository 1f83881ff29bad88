#include "framework/op/catalogue.h"

#include "framework/support/text.h"

namespace assay {

void Catalogue::add(Op op) {
  if (find(op.name) != nullptr) refuse("the op {} is defined twice", op.name);
  if (op.inputs.empty() || op.fills.empty() || !op.resolve || !op.oracle) {
    refuse("the op {} needs inputs, fills, resolve and oracle", op.name);
  }
  ops_.push_back(std::move(op));
}

const Op* Catalogue::find(std::string_view name) const {
  for (const Op& op : ops_) {
    if (op.name == name) return &op;
  }
  return nullptr;
}

const Op& Catalogue::at(std::string_view name) const {
  const Op* op = find(name);
  if (op == nullptr) refuse_unknown("op", name, names());
  return *op;
}

std::vector<std::string> Catalogue::names() const {
  std::vector<std::string> names;
  for (const Op& op : ops_) names.push_back(op.name);
  return names;
}

}  // namespace assay
