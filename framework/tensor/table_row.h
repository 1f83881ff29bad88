#pragma once

#include <assay/dtype.h>

namespace assay {

// As info_of, but inlined, for the code that runs once an element.
inline const DTypeInfo& table_row(DType dtype) {
  return dtype_table::rows[static_cast<size_t>(dtype)];
}

}  // namespace assay
