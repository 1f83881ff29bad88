#include "framework/tensor/npy.h"

#include <algorithm>
#include <array>
#include <bit>

#include "framework/case/case_line.h"
#include "framework/support/text.h"
#include "framework/tensor/tensor_text.h"

namespace assay {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The magic, two bytes of version, and in version 1 two bytes for the header's length.
constexpr size_t version_end = magic.size() + 2;
constexpr size_t preamble_size = version_end + 2;
constexpr size_t data_alignment = 64;

struct Header {
  char kind = 'f';
  size_t item_size = 4;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
};

uint64_t unsigned_at(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

// What follows 'key': in a dictionary without spaces, up to the first of `ends`.
std::string_view entry(std::string_view dictionary, std::string_view key, std::string_view ends) {
  const std::string opening = fmt::format("'{}':", key);
  const size_t start = dictionary.find(opening);
  const size_t end = dictionary.find_first_of(ends, start);
  if (end == std::string_view::npos) refuse("the .npy header lacks '{}'", key);
  return dictionary.substr(start + opening.size(), end - start - opening.size());
}

// "'<f4'": a byte order, a kind and a size, in quotes.
bool is_readable(std::string_view type) {
  static constexpr std::array items = {"f2", "f4", "f8", "i1", "i2", "i4",
                                       "i8", "u1", "u2", "u4", "u8", "b1"};
  constexpr std::string_view byte_orders = "<>|=";
  if (type.size() != 5 || !type.ends_with('\'')) return false;
  return byte_orders.find(type[1]) != std::string_view::npos &&
         std::ranges::find(items, type.substr(2, 2)) != items.end();
}

Header parse_header(std::string dictionary) {
  std::erase(dictionary, ' ');
  std::ranges::replace(dictionary, '"', '\'');
  Header header;

  const std::string_view type = entry(dictionary, "descr", ",}");
  if (!is_readable(type)) {
    refuse("the .npy type {} is not a float, an integer or bool", excerpt(type));
  }
  header.big_endian = type[1] == '>';
  header.kind = type[2];
  header.item_size = type[3] - '0';

  const std::string_view order = entry(dictionary, "fortran_order", ",}");
  if (order != "True" && order != "False") refuse("the .npy header's fortran_order is damaged");
  header.fortran_order = order == "True";

  std::string_view shape = entry(dictionary, "shape", ")");
  if (!shape.starts_with('(')) refuse("the .npy header's shape is damaged");
  shape.remove_prefix(1);
  if (shape.ends_with(',')) shape.remove_suffix(1);
  for (const std::string_view size : split(shape, ',')) header.shape.push_back(parse_integer(size));
  return header;
}

void check_data_size(const Header& header, size_t present) {
  if (header.shape.size() > max_rank) refuse("the .npy rank is past the limit of {}", max_rank);
  auto span = static_cast<double>(header.item_size);
  for (const int64_t size : header.shape) {
    span *= std::max(1.0, static_cast<double>(size));
    if (size < 0 || span > 0x1p50) refuse("the .npy header's shape is damaged");
  }
  const size_t needed = element_count(header.shape) * header.item_size;
  if (present != needed) {
    refuse("the .npy shape {} needs {} bytes of data, but the file has {}",
           shape_text(header.shape), needed, present);
  }
}

int64_t fortran_position(const Shape& shape, int64_t index) {
  int64_t position = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    position = position * shape[axis] + index % shape[axis];
  }
  return position;
}

double float_item(uint64_t bits, size_t size) {
  if (size == 8) return std::bit_cast<double>(bits);
  if (size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const DTypeInfo& f16 = info_of(DType::f16);
  const auto bytes = std::bit_cast<std::array<std::byte, 2>>(static_cast<uint16_t>(bits));
  return f16.decode(bytes.data(), 0, f16);
}

void store_item(const Header& header, uint64_t bits, Tensor& tensor, int64_t index) {
  if (header.kind == 'f') return store_checked(tensor, index, float_item(bits, header.item_size));
  if (header.kind == 'u' && bits > INT64_MAX) {
    return store_checked(tensor, index, static_cast<double>(bits));
  }
  const size_t spare_bits = header.kind == 'i' ? 64 - 8 * header.item_size : 0;
  store_checked(tensor, index, static_cast<int64_t>(bits << spare_bits) >> spare_bits);
}

Tensor as_f32(const Tensor& tensor) {
  Tensor widened({DType::f32, tensor.shape()});
  for (int64_t i = 0; i < tensor.size(); ++i) widened.set_stored(i, tensor.stored(i));
  return widened;
}

}  // namespace

Tensor parse_npy(std::string_view contents, DType dtype) {
  if (contents.size() < 12 || !contents.starts_with(magic)) refuse("not a .npy file");
  const int version = static_cast<uint8_t>(contents[magic.size()]);
  if (version < 1 || version > 3) refuse("the .npy version {} is unknown", version);
  const size_t length_size = version == 1 ? 2 : 4;
  const size_t header_size =
      unsigned_at(contents.substr(version_end, length_size), /*big_endian=*/false);
  contents.remove_prefix(version_end + length_size);
  if (header_size > contents.size()) refuse("the .npy file ends inside its header");
  const Header header = parse_header(std::string(contents.substr(0, header_size)));
  contents.remove_prefix(header_size);
  check_data_size(header, contents.size());

  Tensor tensor({dtype, header.shape});
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t position = header.fortran_order ? fortran_position(header.shape, i) : i;
    const std::string_view item = contents.substr(position * header.item_size, header.item_size);
    store_item(header, unsigned_at(item, header.big_endian), tensor, i);
  }
  return tensor;
}

std::string npy_contents(const Tensor& tensor) {
  const DTypeInfo& info = info_of(tensor.dtype());
  if (info.npy_kind == 0) return npy_contents(as_f32(tensor));
  std::string shape;
  for (const int64_t size : tensor.shape()) shape += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   info.npy_kind, element_size(tensor.dtype()), shape);
  const size_t unpadded = preamble_size + header.size();
  header.append(data_alignment - 1 - unpadded % data_alignment, ' ');
  header += '\n';

  std::string contents(magic);
  contents += {1, 0};  // the version
  contents += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
  return contents;
}

}  // namespace assay
