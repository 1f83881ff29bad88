#include "framework/case/given_values.h"

#include <algorithm>

#include "framework/case/case_line.h"
#include "framework/support/files.h"
#include "framework/support/text.h"
#include "framework/tensor/block_formats.h"
#include "framework/tensor/npy.h"
#include "framework/tensor/tensor_text.h"

namespace assay {
namespace {

// Rows may be saved whole or as their blocks, so only the outer axes are compared.
void check_raw_bytes(const Tensor& given, const TensorType& type, std::string_view source) {
  if (given.bytes().size() != type.byte_size()) {
    refuse("{} needs its {} raw bytes, but {} has {} values", type_text(type), type.byte_size(),
           source, given.size());
  }
  const Shape rows(type.shape.begin(), type.shape.end() - 1);
  const Shape& shape = given.shape();
  const bool has_those_rows =
      shape.size() > rows.size() && std::equal(rows.begin(), rows.end(), shape.begin());
  if (shape.size() > 1 && !has_those_rows) {
    refuse("{} has the shape {}, but the rows of {} are {}", source, shape_text(shape),
           type_text(type), shape_text(rows));
  }
}

void check_elements(const Tensor& given, const TensorType& type, bool may_be_short,
                    std::string_view source) {
  if (may_be_short ? given.size() > type.size() : given.size() != type.size()) {
    refuse("the shape {} needs {} values, but {} has {}", shape_text(type.shape), type.size(),
           source, given.size());
  }
  if (!may_be_short && given.type().rank() > 1 && given.shape() != type.shape) {
    refuse("{} has the shape {}, not {}", source, shape_text(given.shape()),
           shape_text(type.shape));
  }
}

// Packed integers may come as they are stored, which their count tells.
bool holds_raw_bytes(std::string_view npy, const TensorType& type) {
  const std::optional<int64_t> bytes = npy_byte_count(npy);
  if (is_packed(type.dtype)) {
    return bytes != type.size() && bytes == static_cast<int64_t>(type.byte_size());
  }
  if (is_block(type.dtype) && !bytes) {
    refuse("the values of {} are its raw rows, {}, as uint8", type_text(type),
           shape_text(raw_type(type).shape));
  }
  return is_block(type.dtype);
}

}  // namespace

Values read_values(std::string_view text, TensorType type, bool may_be_short,
                   const std::string& folder) {
  Values values;
  bool is_raw = is_block(type.dtype);
  Tensor given;
  if (text.size() >= 4 && lower_case(text.substr(text.size() - 4)) == ".npy") {
    const bool as_typed = text.starts_with('/') || folder.empty();
    values.file = (as_typed ? "" : folder + "/") + std::string(text);
    const std::string contents = read_file(values.file);
    given = with_context(values.file, [&] {
      is_raw = holds_raw_bytes(contents, type);
      return parse_npy(contents, is_raw ? DType::u8 : type.dtype);
    });
  } else {
    given = parse_values(text, is_raw ? DType::u8 : type.dtype);
  }

  const std::string source = values.file.empty() ? "the line" : values.file;
  if (is_raw) {
    check_raw_bytes(given, type, source);
  } else {
    check_elements(given, type, may_be_short, source);
    if (may_be_short) type.shape = {given.size()};
  }
  auto tensor = std::make_shared<Tensor>(std::move(type));
  std::ranges::copy(given.bytes(), tensor->bytes().begin());
  values.tensor = std::move(tensor);
  return values;
}

}  // namespace assay
