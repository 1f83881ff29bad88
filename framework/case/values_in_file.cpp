#include "framework/case/values_in_file.h"

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "framework/support/text.h"

namespace assay {
namespace {

// Ready to read the tensor's bytes.
std::ifstream open_at_place(const Values& values, const TensorType& type) {
  const size_t mark = values.file.rfind('@');
  const std::string path = values.file.substr(0, mark);
  const int64_t offset = parse_integer(values.file.substr(mark + 1));
  std::error_code error;
  const auto size = static_cast<int64_t>(std::filesystem::file_size(path, error));
  if (error) refuse("cannot read {}: {}", path, error.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot read {}: {}", path, std::strerror(errno));
  if (offset > size || static_cast<int64_t>(type.byte_size()) > size - offset) {
    refuse("{} has {} bytes, too few for {} from byte {}", path, size, type.byte_size(), offset);
  }
  file.seekg(offset);
  return file;
}

}  // namespace

Values values_in_file(const std::string& path, uint64_t offset) {
  return {.file = fmt::format("{}@{}", path, offset)};
}

bool names_place_in_file(std::string_view text) {
  const size_t mark = text.find_last_not_of("0123456789");
  return mark != std::string_view::npos && mark + 1 < text.size() && text[mark] == '@';
}

Values parse_place_in_file(std::string_view text, const TensorType& type,
                           const std::string& folder) {
  // Any other byte would be no bool.
  if (type.dtype == DType::boolean) refuse("a bool tensor cannot be read from FILE@OFFSET");
  Values values{.file = std::filesystem::path(folder) / text};
  open_at_place(values, type);
  return values;
}

Tensor read_given(const Values& values, const TensorType& type) {
  if (values.tensor) return *values.tensor;
  std::ifstream file = open_at_place(values, type);
  Tensor tensor(type);
  if (!file.read(reinterpret_cast<char*>(tensor.bytes().data()), std::ssize(tensor.bytes()))) {
    refuse("cannot read {}: {}", values.file, std::strerror(errno));
  }
  return tensor;
}

std::shared_ptr<const Tensor> given_tensor(const Case& test_case, size_t input) {
  const Values& values = test_case.values[input];
  if (values.tensor || !is_given(values)) return values.tensor;
  return std::make_shared<Tensor>(read_given(values, test_case.signature.inputs[input]));
}

}  // namespace assay
