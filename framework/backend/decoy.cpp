#include "framework/backend/decoy.h"

#include <fmt/core.h>

namespace assay {

DTypeSet named_formats(const KernelInfo& kernel) {
  return DTypeSet::from_mask(kernel.dtypes) & (block_dtypes + packed_dtypes);
}

std::optional<Decoy> decoy_for(const Case& test_case, const KernelInfo& kernel) {
  const DType own = case_dtype(test_case);
  if (!float_dtypes.contains(own)) return std::nullopt;
  const DTypeSet named = named_formats(kernel);
  std::optional<Decoy> decoy;
  for (size_t i = 0; i < test_case.signature.inputs.size(); ++i) {
    const DType dtype = test_case.signature.inputs[i].dtype;
    const DTypeSet others = input_schema(*test_case.op, i).other_dtypes;
    const bool is_usually_a_float = !(others & float_dtypes).empty();
    if (dtype == own || !is_usually_a_float || named.contains(dtype)) continue;
    if (!decoy) {
      decoy = {
          {.op = test_case.op, .signature = test_case.signature},
          fmt::format("its prepare accepts any dtype for {}, and so is taken to mean {}; to get "
                      "{} too, have it decline the dtypes that it cannot read",
                      input_name(*test_case.op, i), name_of(own), name_of(dtype))};
    }
    // As wide as the floats that the kernel expects, since prepare may read them.
    TensorType& type = decoy->test_case.signature.inputs[i];
    type = {own == DType::f32 ? DType::s32 : DType::s16, type.shape};
  }
  return decoy;
}

}  // namespace assay
