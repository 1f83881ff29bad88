#include "opencl/file/operands.h"

#include "opencl/file/dtypes.h"

namespace assay::opencl_file {
namespace {

using plugin::Call;
using plugin::require;
using plugin::Tensor;

// One that is left out before another comes as an empty vector. That is a real input to concat,
// and in a case that is itself empty.
bool is_left_out(const Call& call, int index) {
  if (index >= call.input_count()) return true;
  const Tensor input = call.input(index);
  if (index == 0 || input.rank() != 1 || input.size() > 0 || call.op() == "concat") return false;
  return call.output().size() > 0 && call.input(call.input_count() - 1).size() > 0;
}

uint64_t own_input_dtypes(const Header& header) {
  uint64_t dtypes = 0;
  for (const Operand& input : header.inputs) {
    if (input.dtype) dtypes |= plugin::dtypes(*input.dtype);
  }
  return dtypes;
}

// A weight's format brings cases of every float, and a float brings weights of every format.
// Where `dtypes` names only the weight's format, T is f32.
void require_named(const Header& header, AssayDType shared) {
  const uint64_t named = header.description.dtypes;
  if (is_among(shared, named)) return;
  require(!is_among(shared, narrow_dtypes), "a tensor has a dtype that dtypes: does not name");
  const uint64_t own = own_input_dtypes(header);
  if ((own & weight_formats) == 0) return;
  const bool names_only_weights = (named & ~own) == 0;
  require(names_only_weights && shared == ASSAY_F32, "dtypes: does not name the case's dtype");
}

bool may_lack_gamma(const Header& header) {
  const std::string& op = header.description.op;
  if (!op.ends_with("rms_norm") && !op.ends_with("layer_norm")) return false;
  const size_t gamma = op.starts_with("add_") ? 2 : 1;
  return header.inputs.size() <= gamma || header.inputs[gamma].is_optional;
}

}  // namespace

AssayDType shared_dtype(const Header& header, const Call& call) {
  const char* const other_tensors = "the case has other tensors than inputs: and outputs: name";
  require(call.input_count() <= std::ssize(header.inputs), other_tensors);
  require(call.output_count() == std::ssize(header.outputs), other_tensors);
  std::optional<AssayDType> shared;
  const auto check = [&](const Operand& operand, const Tensor& tensor) {
    if (!operand.dtype && !shared) shared = tensor.dtype();
    require(tensor.dtype() == (operand.dtype ? operand.dtype : shared),
            "a tensor has another dtype than the header's");
    require(!tensor.per_channel(), "a tensor has per-channel scales");
  };
  for (int i = 0; i < std::ssize(header.inputs); ++i) {
    if (header.inputs[i].is_optional && input_or_empty(call, i).size() == 0) continue;
    require(!is_left_out(call, i), other_tensors);
    check(header.inputs[i], call.input(i));
  }
  for (int i = 0; i < call.output_count(); ++i) check(header.outputs[i], call.output(i));
  if (!shared) return call.input(0).dtype();
  require_named(header, *shared);
  return *shared;
}

Tensor input_or_empty(const Call& call, int index) {
  static constexpr int64_t length = 0;
  static constexpr int64_t stride = 1;
  static const AssayTensor empty = [] {
    AssayTensor tensor = {};
    tensor.rank = 1;
    tensor.shape = &length;
    tensor.strides = &stride;
    return tensor;
  }();
  return index < call.input_count() ? call.input(index) : Tensor(empty);
}

plugin::Description description_of(const Header& header) {
  plugin::Description description = header.description;
  description.dtypes |= own_input_dtypes(header) & weight_formats;
  if (may_lack_gamma(header)) description.traits |= ASSAY_WITHOUT_WEIGHT;
  return description;
}

}  // namespace assay::opencl_file
