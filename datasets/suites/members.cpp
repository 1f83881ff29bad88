#include "datasets/suites/members.h"

#include <assay/axes.h>

#include <algorithm>

#include "framework/case/case_line.h"
#include "framework/support/text.h"

namespace assay {
namespace {

// "qasymm8@0.05,117" gives "qasymm8".
std::string_view without_quantization(std::string_view type) {
  return type.substr(0, type.find('@'));
}

DType dtype_of(const Row& row) { return parse_dtype(without_quantization(row["dtype"])); }

// `head` is a line up to its first shape: the op, perhaps some parameters, and a tensor's type.
bool is_declared(std::string_view head, const Catalogue& catalogue) {
  const std::string_view type = head.substr(head.rfind(' ') + 1);
  return catalogue.at(op_name_in(head)).dtypes.contains(parse_dtype(without_quantization(type)));
}

void add_declared(Suite& suite, const Suite& candidates, const Catalogue& catalogue) {
  // Lines come in long runs with one head, which is judged once.
  std::string_view head;
  bool declared = false;
  for (const std::string_view line : candidates.lines()) {
    if (head.empty() || !line.starts_with(head)) {
      head = line.substr(0, line.find(':') + 1);
      declared = is_declared(head.substr(0, head.size() - 1), catalogue);
    }
    if (declared) suite.add(std::string(line));
  }
}

}  // namespace

Members::Members(const Catalogue& catalogue, const std::string& family) : catalogue_(&catalogue) {
  for (const Op& op : catalogue.ops()) {
    if (op.family == family) ops_.push_back(&op);
  }
}

Members Members::those_that(const std::function<bool(const Op&)>& keep) const {
  Members kept = *this;
  std::erase_if(kept.ops_, [&](const Op* op) { return !keep(*op); });
  return kept;
}

Dataset Members::usual() const {
  Dataset dataset;
  for (const Op* op : ops_) {
    Row& row = dataset.rows.emplace_back();
    row.cells.emplace_back("op", op_with(*op, op->hints.usual_params));
    row.cells.emplace_back("usual", name_of(op->fills.front()));
  }
  return dataset;
}

Dataset Members::with_other_params() const {
  std::vector<std::string> settings;
  for (const Op* op : ops_) {
    for (const std::string& params : op->hints.other_params) {
      settings.push_back(op_with(*op, params));
    }
  }
  return axis("op", settings);
}

Dataset Members::dtypes_beyond(const Dataset& listed) const {
  DTypeSet declared;
  for (const Op* op : ops_) declared = declared + op->dtypes;
  return filter(every_dtype(), [&](const Row& row) {
    const DType dtype = dtype_of(row);
    const bool is_listed = std::ranges::find(listed.rows, dtype, dtype_of) != listed.rows.end();
    return declared.contains(dtype) && !is_listed;
  });
}

std::optional<TensorType> Members::quantized_output(const Op& op) const {
  for (const Row& row : q8().rows) {
    if (!op.dtypes.contains(dtype_of(row))) continue;
    std::string line = op_with(op, op.hints.usual_params);
    for (size_t input = 0; input < op.inputs.size(); ++input) line += " " + row["dtype"] + ":2";
    try {
      return parse_case(line, {*catalogue_}).value().signature.outputs[0];
    } catch (const InputError& error) {
      refuse("the family {} '{}': {}", op.family, line, error.what());
    }
  }
  return std::nullopt;
}

Family OpenFamily::in(const Catalogue& catalogue) const {
  const auto for_members = [&](Cases add) {
    return [&catalogue, add, members = Members(catalogue, name)](Suite& suite) {
      Suite candidates;
      add(candidates, members);
      add_declared(suite, candidates, catalogue);
    };
  };
  return {name, for_members(smoke), for_members(precommit), for_members(nightly), benchmarks};
}

std::string op_with(const Op& op, const std::string& params) {
  return params.empty() ? op.name : op.name + " " + params;
}

}  // namespace assay
