#include <assay/dtype.h>

#include <stdexcept>

#include "framework/support/text.h"
#include "framework/tensor/float_rounding.h"
#include "framework/tensor/table_row.h"

namespace assay {
namespace {

[[noreturn]] void misused(DType dtype, std::string_view reason) {
  throw std::logic_error(fmt::format("{} {}", name_of(dtype), reason));
}

const DTypeInfo& float_info(DType dtype) {
  if (!is_float(dtype)) misused(dtype, "is not a float");
  return table_row(dtype);
}

}  // namespace

const DTypeInfo& info_of(DType dtype) { return table_row(dtype); }

std::string_view name_of(DType dtype) { return table_row(dtype).name; }
IntegerRange integer_range(DType dtype) { return table_row(dtype).range; }
FloatFormat float_format(DType dtype) { return float_info(dtype).format; }
double round_to(DType dtype, double value) { return round_float(float_info(dtype), value); }

size_t element_size(DType dtype) {
  const DTypeInfo& info = table_row(dtype);
  if (info.block_elements != 1) misused(dtype, "has no whole bytes for one element");
  return info.bytes_for(1);
}

int element_bits(DType dtype) {
  if (is_block(dtype)) misused(dtype, "has no bits of its own for one element");
  return 8 * table_row(dtype).block_bytes / table_row(dtype).block_elements;
}

DType parse_dtype(std::string_view name) {
  const std::string wanted = lower_case(name);
  for (const DType dtype : all_dtypes) {
    const DTypeInfo& info = table_row(dtype);
    const bool is_numpy_name = !wanted.empty() && wanted == info.numpy_name;
    if (wanted == info.name || is_numpy_name) return dtype;
  }
  std::vector<std::string> valid;
  for (const DTypeInfo& info : dtype_table::rows) {
    valid.emplace_back(info.name);
    if (!info.numpy_name.empty()) valid.emplace_back(info.numpy_name);
  }
  refuse_unknown("dtype", name, valid);
}

}  // namespace assay
