#include "validation/editable_case.h"

#include <algorithm>

#include "framework/support/text.h"

namespace assay {
namespace {

bool names_axes(const Param& param) {
  return param.name == "axis" || param.name == "axes" || param.name == "perm";
}

bool has_entry_per_axis(const Param& param, const ParamValue& value, int rank) {
  return param.kind == Param::Kind::integer && param.length == Param::any_length &&
         !names_axes(param) && std::ssize(value.integers) == rank;
}

// Per-channel scales become a spread, which fits any number of channels.
std::string resizable_text(TensorType type) {
  if (!type.quantization.per_channel()) return element_text(type);
  const Quantization& given = type.quantization;
  return fmt::format("{}@{}..{},{}..{}", name_of(type.dtype), given.scales.front(),
                     given.scales.back(), given.zero_points.front(), given.zero_points.back());
}

}  // namespace

EditableCase::EditableCase(const Case& original)
    : edited(original), defaulted(original.op->params.size()) {}

std::optional<Case> EditableCase::finish(const Catalogue& catalogue) const {
  const Op& op = *edited.op;
  const Signature& signature = edited.signature;
  std::string line = op.name;
  for (const TensorType& input : signature.inputs) {
    line += " " + resizable_text(input) + ":" + shape_text(input.shape);
  }
  for (size_t i = 0; i < op.params.size(); ++i) {
    if (defaulted[i]) continue;
    line += " " + op.params[i].name + "=" + param_text(op.params[i], signature.params.values[i]);
  }
  const auto last_stated = std::find(edited.stated.rbegin(), edited.stated.rend(), true);
  for (int64_t i = 0; i < edited.stated.rend() - last_stated; ++i) {
    line += " out=" + resizable_text(signature.outputs[i]);
  }
  try {
    std::optional<Case> finished = parse_case(line, {catalogue});
    finished->fill = edited.fill;
    finished->seed = edited.seed;
    return finished;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void EditableCase::replace_size(int64_t size, int64_t replacement) {
  for (TensorType& input : edited.signature.inputs) {
    std::ranges::replace(input.shape, size, replacement);
  }
}

int EditableCase::rank() const {
  int highest = 0;
  for (const TensorType& input : edited.signature.inputs) highest = std::max(highest, input.rank());
  return highest;
}

void EditableCase::remove_axis(int axis) {
  const int old_rank = rank();
  Params& params = edited.signature.params;
  for (size_t i = 0; i < params.values.size(); ++i) {
    const Param& param = edited.op->params[i];
    std::vector<int64_t> integers = params.values[i].integers;
    if (names_axes(param)) {
      if (param.length != 1) std::erase(integers, axis);
      for (int64_t& named : integers) named -= named > axis ? 1 : 0;
    } else if (has_entry_per_axis(param, params.values[i], old_rank)) {
      integers.erase(integers.begin() + axis);
    } else {
      continue;
    }
    params.set_integers(param.name, std::move(integers));
  }
  for (TensorType& input : edited.signature.inputs) {
    if (input.rank() == old_rank) input.shape.erase(input.shape.begin() + axis);
  }
}

void EditableCase::insert_axis(int axis, int64_t size) {
  const int old_rank = rank();
  Params& params = edited.signature.params;
  for (size_t i = 0; i < params.values.size(); ++i) {
    const Param& param = edited.op->params[i];
    std::vector<int64_t> integers = params.values[i].integers;
    if (names_axes(param)) {
      for (int64_t& named : integers) named += named >= axis ? 1 : 0;
      if (std::ssize(integers) == old_rank && param.length != 1) integers.push_back(axis);
    } else if (has_entry_per_axis(param, params.values[i], old_rank)) {
      integers.insert(integers.begin() + axis, 1);
    } else {
      continue;
    }
    params.set_integers(param.name, std::move(integers));
  }
  for (TensorType& input : edited.signature.inputs) {
    if (input.rank() == old_rank) input.shape.insert(input.shape.begin() + axis, size);
  }
}

}  // namespace assay
