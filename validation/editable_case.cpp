#include "validation/editable_case.h"

#include <algorithm>

#include "framework/support/parts.h"
#include "framework/support/text.h"

namespace assay {
namespace {

bool has_entry_per_axis(const Param& param, const ParamValue& value, int rank) {
  return param.kind == Param::Kind::integer && param.length == Param::any_length &&
         !names_axes(param) && std::ssize(value.integers) == rank;
}

using Integers = std::vector<int64_t>;

// Edits the parameters that name axes, and those that have an entry for each axis.
void edit_axis_params(Case& test_case, int rank, const auto& edit_names, const auto& edit_entries) {
  Params& params = test_case.signature.params;
  for (size_t i = 0; i < params.values.size(); ++i) {
    const Param& param = test_case.op->params[i];
    Integers integers = params.values[i].integers;
    if (names_axes(param)) {
      edit_names(param, integers);
    } else if (has_entry_per_axis(param, params.values[i], rank)) {
      edit_entries(integers);
    } else {
      continue;
    }
    params.set_integers(param.name, std::move(integers));
  }
}

// A list of scales or zero points repeats, so that it fits any number of channels.
std::string resizable_text(const TensorType& type) {
  const std::string text = element_text(type);
  std::string resizable;
  for (const std::string_view part : split(text, ',')) {
    const bool is_whole_list = part.find('/') != std::string_view::npos && !part.ends_with("/...");
    resizable += fmt::format("{}{},", part, is_whole_list ? "/..." : "");
  }
  resizable.pop_back();
  return resizable;
}

// Of the first input's last axis, if the op has a parameter `block`.
std::optional<int64_t> block_count(const Case& test_case) {
  const Signature& signature = test_case.signature;
  const auto block = std::ranges::find(signature.params.values, "block", &ParamValue::name);
  if (block == signature.params.values.end() || block->integers.size() != 1) return std::nullopt;
  if (block->integers[0] < 1 || signature.inputs[0].shape.empty()) return std::nullopt;
  return parts_of(signature.inputs[0].shape.back(), block->integers[0]);
}

}  // namespace

EditableCase::EditableCase(const Case& original)
    : edited(original), defaulted(original.op->params.size()) {
  const std::vector<TensorType>& inputs = original.signature.inputs;
  const std::optional<int64_t> blocks = block_count(original);
  // The first two are the operands, whose depth may equal that count by chance.
  for (size_t i = 2; i < inputs.size(); ++i) {
    if (inputs[i].rank() == 2 && inputs[i].shape[1] == blocks) inputs_by_block_.push_back(i);
  }
}

std::string EditableCase::line() const {
  const Op& op = *edited.op;
  const Signature& signature = edited.signature;
  std::string line = op.name;
  for (size_t i = 0; i < signature.inputs.size(); ++i) {
    Shape shape = signature.inputs[i].shape;
    if (std::ranges::count(inputs_by_block_, i) > 0 && !shape.empty()) {
      shape.back() = block_count(edited).value_or(shape.back());
    }
    line += " " + resizable_text(signature.inputs[i]) + ":" + shape_text(shape);
  }
  for (size_t i = 0; i < op.params.size(); ++i) {
    if (defaulted[i]) continue;
    line += " " + op.params[i].name + "=" + param_text(op.params[i], signature.params.values[i]);
  }
  const auto last_stated = std::find(edited.stated.rbegin(), edited.stated.rend(), true);
  for (int64_t i = 0; i < edited.stated.rend() - last_stated; ++i) {
    line += " out=" + resizable_text(signature.outputs[i]);
  }
  return line;
}

std::optional<Case> EditableCase::finish(const Catalogue& catalogue) const {
  try {
    std::optional<Case> finished = parse_case(line(), {catalogue});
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
  const auto renumber = [&](const Param& param, Integers& axes) {
    if (param.length != 1) std::erase(axes, axis);
    for (int64_t& named : axes) named -= named > axis ? 1 : 0;
  };
  const auto erase_entry = [&](Integers& entries) { entries.erase(entries.begin() + axis); };
  edit_axis_params(edited, old_rank, renumber, erase_entry);
  for (TensorType& input : edited.signature.inputs) {
    if (input.rank() == old_rank) erase_entry(input.shape);
  }
}

void EditableCase::insert_axis(int axis, int64_t size) {
  const int old_rank = rank();
  const auto renumber = [&](const Param& param, Integers& axes) {
    for (int64_t& named : axes) named += named >= axis ? 1 : 0;
    const bool names_every_axis = std::ssize(axes) == old_rank && param.length != 1;
    if (names_every_axis) axes.push_back(axis);
  };
  const auto insert_entry = [&](Integers& entries) { entries.insert(entries.begin() + axis, 1); };
  edit_axis_params(edited, old_rank, renumber, insert_entry);
  for (TensorType& input : edited.signature.inputs) {
    if (input.rank() == old_rank) input.shape.insert(input.shape.begin() + axis, size);
  }
}

}  // namespace assay
