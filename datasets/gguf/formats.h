// The types that GGUF gives to tensors.
#pragma once

#include <assay/dtype.h>

#include <cstdint>
#include <optional>
#include <string_view>

namespace assay::gguf {

struct Format {
  uint32_t number;  // in a file
  std::string_view name;
  int64_t block_elements;
  int64_t block_bytes;
  std::optional<DType> dtype = {};  // empty if no op takes weights in it
};

// Null if there is none.
const Format* find_format(uint32_t number);
// The dtype must be one that GGUF has.
const Format& format_of(DType dtype);

}  // namespace assay::gguf
