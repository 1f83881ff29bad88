#include "datasets/suites/members.h"

#include <assay/axes.h>

#include <algorithm>

#include "framework/case/case_line.h"

namespace assay {
namespace {

// "qasymm8@0.05,117" gives "qasymm8".
std::string_view without_quantization(std::string_view type) {
  return type.substr(0, type.find('@'));
}

// Parameters may come before it.
std::string_view first_tensor_type(std::string_view line) {
  const std::string_view head = line.substr(0, line.find(':'));
  return head.substr(head.rfind(' ') + 1);
}

DType dtype_of(const Row& row) { return parse_dtype(without_quantization(row["dtype"])); }

void add_declared(Suite& suite, const Suite& candidates, const Catalogue& catalogue) {
  const Op* op = nullptr;
  for (const std::string& line : candidates.lines()) {
    // An op's lines come in long runs.
    if (op == nullptr || op->name != op_name_in(line)) op = &catalogue.at(op_name_in(line));
    const DType dtype = parse_dtype(without_quantization(first_tensor_type(line)));
    if (op->dtypes.contains(dtype)) suite.add(line);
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
    return parse_case(line, {*catalogue_}).value().signature.outputs[0];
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
