#include "framework/tensor/npy.h"

#include <algorithm>
#include <array>
#include <bit>

#include "framework/case/case_line.h"
#include "framework/support/text.h"
#include "framework/tensor/block_formats.h"
#include "framework/tensor/tensor_text.h"

namespace assay {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

// The magic, two bytes of version, and in version 1 two bytes for the header's length.
constexpr size_t version_end = magic.size() + 2;
constexpr size_t preamble_size = version_end + 2;
constexpr size_t data_alignment = 64;

// ml_dtypes saves its types as NumPy's opaque kind, but for float8_e5m2, which is a float.
constexpr char opaque_kind = 'V';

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
  static constexpr std::array items = {"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1",
                                       "u2", "u4", "u8", "b1", "V2", "V1", "f1"};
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

double float_item(const Header& header, uint64_t bits) {
  if (header.item_size == 8) return std::bit_cast<double>(bits);
  if (header.item_size == 4) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  const DTypeInfo& info = info_of(header.kind == opaque_kind ? DType::bf16 : DType::f16);
  const auto bytes = std::bit_cast<std::array<std::byte, 2>>(static_cast<uint16_t>(bits));
  return info.decode(bytes.data(), 0, info);
}

int64_t integer_item(const Header& header, uint64_t bits) {
  const size_t spare_bits = header.kind == 'i' ? 64 - 8 * header.item_size : 0;
  return static_cast<int64_t>(bits << spare_bits) >> spare_bits;
}

uint64_t item_bits(const Header& header, std::string_view data, size_t position) {
  return unsigned_at(data.substr(position * header.item_size, header.item_size), header.big_endian);
}

// Whether each byte holds the bits of one of ml_dtypes' small types.
bool holds_small_bits(const Header& header) {
  return header.item_size == 1 && (header.kind == opaque_kind || header.kind == 'f');
}

void store_item(const Header& header, uint64_t bits, Tensor& tensor, int64_t index) {
  if (holds_small_bits(header)) return tensor.set_integer(index, static_cast<int64_t>(bits));
  if (header.kind == 'f' || header.kind == opaque_kind) {
    return store_checked(tensor, index, float_item(header, bits));
  }
  if (header.kind == 'u' && bits > INT64_MAX) {
    return store_checked(tensor, index, static_cast<double>(bits));
  }
  store_checked(tensor, index, integer_item(header, bits));
}

// Whether integers may be the bit patterns of 16-bit floats. Wider ones may if all fit in 16 bits,
// unless they are so small that as patterns they would all be next to 0.
bool may_be_16_bit_patterns(const Header& header, std::string_view data) {
  constexpr int64_t largest_small_number = 2048;
  if (header.item_size <= 2) return header.item_size == 2;
  bool has_large_number = false;
  for (size_t position = 0; position < data.size() / header.item_size; ++position) {
    const int64_t number = integer_item(header, item_bits(header, data, position));
    if (number < INT16_MIN || number > UINT16_MAX) return false;
    has_large_number = has_large_number || std::abs(number) > largest_small_number;
  }
  return has_large_number;
}

void refuse_if_ambiguous_bytes(const Header& header, DType dtype) {
  const bool is_f8 = storage_float_dtypes.contains(dtype);
  if (is_f8 && (header.kind == 'i' || header.kind == 'u')) {
    refuse(
        "it is ambiguous whether its bytes are numbers or the bits of {} values; save numbers "
        "with .astype(np.float32), and bits with .view('V1')",
        name_of(dtype));
  }
  const bool may_be_own_bits =
      header.kind == 'f' ? dtype == DType::f8e5m2 : is_f8 || is_packed(dtype);
  if (holds_small_bits(header) && !may_be_own_bits) {
    refuse(
        "the .npy type {}1 is how ml_dtypes saves types of 8 bits or fewer, and does not say "
        "which; save the array with .astype(np.float32)",
        header.kind);
  }
}

void refuse_if_ambiguous(const Header& header, std::string_view data, DType dtype) {
  if (header.item_size == 1) return refuse_if_ambiguous_bytes(header, dtype);
  if (!is_float(dtype) || element_size(dtype) != 2) return;
  if (header.kind == opaque_kind && dtype != DType::bf16) {
    refuse(
        "it is ambiguous whether its opaque 2-byte items are {} or bf16; save the array with "
        ".astype(np.float32)",
        name_of(dtype));
  }
  const bool holds_integers = header.kind == 'i' || header.kind == 'u';
  if (!holds_integers || !may_be_16_bit_patterns(header, data)) return;
  const std::string_view sign = header.kind == 'u' ? "u" : "";
  const std::string_view view = dtype == DType::bf16 ? "'V2'" : "np.float16";
  refuse(
      "it is ambiguous whether its {}int{} items are numbers or the bits of {} values; save "
      "numbers with .astype(np.float32), and bits with .astype(np.uint16).view({})",
      sign, 8 * header.item_size, name_of(dtype), view);
}

Tensor as_f32(const Tensor& tensor) {
  Tensor widened({DType::f32, tensor.shape()});
  for (int64_t i = 0; i < tensor.size(); ++i) widened.set_stored(i, tensor.stored(i));
  return widened;
}

// Leaves the data in `contents`.
Header take_header(std::string_view& contents) {
  if (contents.size() < 12 || !contents.starts_with(magic)) refuse("not a .npy file");
  const int version = static_cast<uint8_t>(contents[magic.size()]);
  if (version < 1 || version > 3) refuse("the .npy version {} is unknown", version);
  const size_t length_size = version == 1 ? 2 : 4;
  const size_t header_size =
      unsigned_at(contents.substr(version_end, length_size), /*big_endian=*/false);
  contents.remove_prefix(version_end + length_size);
  if (header_size > contents.size()) refuse("the .npy file ends inside its header");
  Header header = parse_header(std::string(contents.substr(0, header_size)));
  contents.remove_prefix(header_size);
  check_data_size(header, contents.size());
  return header;
}

std::string file_of(const TensorType& type, std::span<const std::byte> bytes) {
  std::string shape;
  for (const int64_t size : type.shape) shape += fmt::format("{},", size);
  std::string header = fmt::format("{{'descr': '<{}{}', 'fortran_order': False, 'shape': ({})}}",
                                   info_of(type.dtype).npy_kind, element_size(type.dtype), shape);
  const size_t unpadded = preamble_size + header.size();
  header.append(data_alignment - 1 - unpadded % data_alignment, ' ');
  header += '\n';

  std::string contents(magic);
  contents += {1, 0};  // the version
  contents += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  contents += header;
  contents.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  return contents;
}

}  // namespace

std::optional<int64_t> npy_byte_count(std::string_view contents) {
  const Header header = take_header(contents);
  if (header.kind != 'u' || header.item_size != 1) return std::nullopt;
  return std::ssize(contents);
}

Tensor parse_npy(std::string_view contents, DType dtype) {
  const Header header = take_header(contents);
  refuse_if_ambiguous(header, contents, dtype);

  Tensor tensor({dtype, header.shape});
  if (dtype == DType::u8 && header.kind == 'u' && header.item_size == 1 && !header.fortran_order) {
    std::ranges::copy(std::as_bytes(std::span(contents)), tensor.bytes().begin());
    return tensor;
  }
  for (int64_t i = 0; i < tensor.size(); ++i) {
    const int64_t position = header.fortran_order ? fortran_position(header.shape, i) : i;
    store_item(header, item_bits(header, contents, position), tensor, i);
  }
  return tensor;
}

std::string npy_contents(const Tensor& tensor) {
  if (is_block(tensor.dtype())) return file_of(raw_type(tensor.type()), tensor.bytes());
  if (info_of(tensor.dtype()).npy_kind == 0) return npy_contents(as_f32(tensor));
  return file_of(tensor.type(), tensor.bytes());
}

}  // namespace assay
