#include "datasets/generation/operand_dtypes.h"

#include <algorithm>
#include <utility>

#include "datasets/generation/learnt_forms.h"
#include "framework/case/case_line.h"

namespace assay {
namespace {

// An operand beside the main one is no narrower a float, no wider a quantized value, and no
// narrower an index than usual.
bool is_likely_in_place_of(DType other, DType usual, DType case_dtype) {
  if (is_float(usual) && usual != case_dtype) return float_dtypes.contains(other);
  if (is_float(usual)) return other == DType::f32;
  if (is_quantized(usual)) return is_quantized(other) && element_size(other) <= element_size(usual);
  return is_integer(usual) && is_integer(other) && element_bits(other) >= element_bits(usual);
}

// The example under other dtypes: the inputs', then those of the outputs that it names.
class Retyped {
 public:
  Retyped(const Op& op, DType wanted, const Catalogue& catalogue)
      : sketch_(whole_example(op, catalogue)), wanted_(wanted), catalogue_(catalogue) {
    const Case example = *parse_case(op.example, {catalogue});
    for (const TensorType& input : sketch_.signature().inputs) dtypes.push_back(input.dtype);
    input_count = dtypes.size();
    for (size_t i = 0; i < op.outputs.size(); ++i) {
      const bool is_named = op.outputs[i].stated || op.outputs[i].dtypes != all_dtypes;
      if (!is_named) break;
      dtypes.push_back(example.signature.outputs[i].dtype);
    }
    std::ranges::replace(dtypes, case_dtype(example), wanted);
  }

  bool is_valid_with(size_t slot, DType dtype) {
    const DType present = std::exchange(dtypes[slot], dtype);
    const bool valid = is_valid();
    dtypes[slot] = present;
    return valid;
  }

  // Changes so many of the dtypes from `first_slot` on, as a quantized layer's bias must be.
  bool mend(int changes, size_t first_slot = 0) {
    if (changes == 0) return is_valid();
    for (size_t slot = first_slot; slot < dtypes.size(); ++slot) {
      const DType present = dtypes[slot];
      for (const DType other : {DType::s32, DType::f32, DType::qasymm16, DType::qsymm16}) {
        dtypes[slot] = other;
        if (other != present && mend(changes - 1, slot + 1)) return true;
      }
      dtypes[slot] = present;
    }
    return false;
  }

  std::vector<DType> dtypes;
  size_t input_count = 0;

 private:
  bool is_valid() const {
    const Op& op = sketch_.op();
    const Signature& signature = sketch_.signature();
    std::string line = op.name;
    for (size_t slot = 0; slot < dtypes.size(); ++slot) {
      TensorType type{dtypes[slot]};
      // Coordinates can have no other scale, and any will do for the rest.
      if (is_quantized(type.dtype)) type.quantization = {{0.125F}, {0}};
      if (slot < input_count) type.shape = signature.inputs[slot].shape;
      if (is_block(type.dtype) && !type.shape.empty())
        type.shape.back() = info_of(type.dtype).block_elements;
      line += slot < input_count ? " " + type_text(type) : " out=" + element_text(type);
    }
    for (size_t i = 0; i < op.params.size(); ++i) {
      line += " " + op.params[i].name + "=" + param_text(op.params[i], signature.params.values[i]);
    }
    try {
      return case_dtype(*parse_case(line, {catalogue_})) == wanted_;
    } catch (const InputError&) {
      return false;
    }
  }

  Sketch sketch_;
  DType wanted_;
  const Catalogue& catalogue_;
};

}  // namespace

std::optional<OperandDTypes> find_operand_dtypes(const Op& op, DType dtype,
                                                 const Catalogue& catalogue) {
  Retyped example(op, dtype, catalogue);
  if (!example.mend(0) && !example.mend(1) && !example.mend(2)) return std::nullopt;

  OperandDTypes found;
  for (size_t slot = 0; slot < example.dtypes.size(); ++slot) {
    const bool is_input = slot < example.input_count;
    const DType usual = example.dtypes[slot];
    std::vector<DType>& dtypes = (is_input ? found.inputs : found.outputs).emplace_back(1, usual);
    for (const DType other : core_dtypes + op.dtypes) {
      const bool is_likely = !is_input || is_likely_in_place_of(other, usual, dtype);
      if (other != usual && is_likely && example.is_valid_with(slot, other))
        dtypes.push_back(other);
    }
  }
  return found;
}

}  // namespace assay
