#include "datasets/gguf/header.h"

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "framework/support/text.h"

namespace assay::gguf {
namespace {

constexpr std::string_view magic = "GGUF";
// The largest vocabularies take a tenth of this.
constexpr uint64_t most_header_bytes = uint64_t{256} << 20;
constexpr uint64_t longest_name = 65'535;
constexpr uint64_t longest_kept_value = 1'024;
constexpr int deepest_list = 8;
constexpr uint32_t most_axes = 4;
// So that no sum or product of sizes overflows.
constexpr uint64_t most_elements = uint64_t{1} << 48;
constexpr uint64_t furthest_offset = uint64_t{1} << 56;
constexpr double largest_count = 1 << 30;

enum class ValueType : uint8_t { u8, s8, u16, s16, u32, s32, f32, flag, text, list, u64, s64, f64 };

class Cursor {
 public:
  explicit Cursor(const std::string& path) {
    // Before it is opened, which a pipe would block.
    std::error_code error;
    size_ = std::filesystem::file_size(path, error);
    if (error) refuse("cannot read it as a plain file: {}", error.message());
    file_.open(path, std::ios::binary);
    if (!file_) refuse("cannot read it: {}", std::strerror(errno));
  }

  uint64_t position() const { return position_; }
  uint64_t remaining() const { return size_ - position_; }

  // Before anything is allocated or looped over for a count that the file gives.
  void require_room(uint64_t count, uint64_t bytes_each, std::string_view things) const {
    if (count > remaining() / bytes_each) {
      refuse("the file is cut off or damaged: it ends {} bytes on, too soon for {} {}", remaining(),
             count, things);
    }
    if (position_ + count * bytes_each > most_header_bytes) {
      refuse("the file is damaged: {} {} would take its header past 256 MiB", count, things);
    }
  }

  template <typename Number>
  Number read() {
    Number number;
    require_room(sizeof number, 1, "more bytes of its header");
    read_into(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string read_bytes(uint64_t count) {
    require_room(count, 1, "bytes of text");
    std::string bytes(count, '\0');
    read_into(bytes.data(), count);
    return bytes;
  }

  void skip(uint64_t count) {
    require_room(count, 1, "bytes of text");
    file_.ignore(static_cast<std::streamsize>(count));
    position_ += count;
  }

 private:
  void read_into(char* bytes, uint64_t count) {
    if (!file_.read(bytes, static_cast<std::streamsize>(count))) {
      refuse("cannot read byte {} of the file", position_);
    }
    position_ += count;
  }

  std::ifstream file_;
  uint64_t size_ = 0;
  uint64_t position_ = 0;
};

void read_magic_and_version(Cursor& cursor) {
  if (cursor.remaining() == 0) refuse("the file is empty");
  const std::string start = cursor.read_bytes(std::min<uint64_t>(cursor.remaining(), magic.size()));
  if (start != magic) {
    const std::string line = start + cursor.read_bytes(std::min<uint64_t>(cursor.remaining(), 40));
    if (line.starts_with("version https://git-lfs")) {
      refuse("it is a Git LFS pointer, not the model; fetch that with `git lfs pull`");
    }
    refuse("not a GGUF file: it begins with '{}', not the magic bytes GGUF", excerpt(line));
  }
  const auto version = cursor.read<uint32_t>();
  if (version == 2 << 24 || version == 3 << 24) {
    refuse("it is big-endian, and assay reads only little-endian GGUF files");
  }
  if (version != 2 && version != 3) {
    refuse("it has GGUF version {}, and assay reads versions 2 and 3", version);
  }
}

std::string read_name(Cursor& cursor) {
  const auto length = cursor.read<uint64_t>();
  if (length > longest_name) refuse("the file is damaged: its name has a length of {}", length);
  return cursor.read_bytes(length);
}

ValueType read_value_type(Cursor& cursor) {
  const auto type = cursor.read<uint32_t>();
  if (type > static_cast<uint32_t>(ValueType::f64))
    refuse("its value has the unknown type {}", type);
  return static_cast<ValueType>(type);
}

// Of a text or a list, the fewest.
uint64_t bytes_of(ValueType type) {
  constexpr std::array<uint8_t, 13> sizes = {1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};
  return sizes.at(static_cast<size_t>(type));
}

bool is_number(ValueType type) { return type != ValueType::text && type != ValueType::list; }

double read_number(Cursor& cursor, ValueType type) {
  switch (type) {
    case ValueType::s8:
      return cursor.read<int8_t>();
    case ValueType::u16:
      return cursor.read<uint16_t>();
    case ValueType::s16:
      return cursor.read<int16_t>();
    case ValueType::u32:
      return cursor.read<uint32_t>();
    case ValueType::s32:
      return cursor.read<int32_t>();
    case ValueType::f32:
      return cursor.read<float>();
    case ValueType::u64:
      return static_cast<double>(cursor.read<uint64_t>());
    case ValueType::s64:
      return static_cast<double>(cursor.read<int64_t>());
    case ValueType::f64:
      return cursor.read<double>();
    default:
      return cursor.read<uint8_t>();
  }
}

Setting read_list(Cursor& cursor, int depth) {
  if (depth > deepest_list) refuse("its lists are nested more than {} deep", deepest_list);
  const ValueType type = read_value_type(cursor);
  const auto count = cursor.read<uint64_t>();
  cursor.require_room(count, bytes_of(type), "items of a list");
  Setting list{.is_list = true};
  if (is_number(type) && count > longest_kept_value) {
    cursor.skip(count * bytes_of(type));
    return list;
  }
  for (uint64_t item = 0; item < count; ++item) {
    if (type == ValueType::text) {
      cursor.skip(cursor.read<uint64_t>());
    } else if (type == ValueType::list) {
      read_list(cursor, depth + 1);
    } else {
      list.numbers.push_back(read_number(cursor, type));
    }
  }
  return list;
}

Setting read_setting(Cursor& cursor) {
  const ValueType type = read_value_type(cursor);
  if (is_number(type)) return {.numbers = {read_number(cursor, type)}};
  if (type == ValueType::list) return read_list(cursor, /*depth=*/1);
  const auto length = cursor.read<uint64_t>();
  if (length <= longest_kept_value) return {.text = cursor.read_bytes(length)};
  cursor.skip(length);
  return {};
}

Shape read_shape(Cursor& cursor) {
  const auto rank = cursor.read<uint32_t>();
  if (rank > most_axes) refuse("it has {} dimensions, and GGUF allows {}", rank, most_axes);
  Shape shape;
  uint64_t elements = 1;
  for (uint32_t axis = 0; axis < rank; ++axis) {
    const auto size = cursor.read<uint64_t>();
    if (size > most_elements / elements) refuse("its dimension of {} is absurdly large", size);
    elements *= std::max<uint64_t>(size, 1);
    shape.insert(shape.begin(), static_cast<int64_t>(size));
  }
  if (shape.empty()) shape = {1};
  return shape;
}

// Its offset is from the start of the weights.
StoredTensor read_tensor(Cursor& cursor, uint64_t alignment) {
  StoredTensor tensor{.shape = read_shape(cursor)};
  const auto type = cursor.read<uint32_t>();
  tensor.format = find_format(type);
  if (tensor.format == nullptr) refuse("it has the unknown type {}", type);
  if (tensor.shape.back() % tensor.format->block_elements != 0) {
    refuse("its rows of {} are not whole blocks of {}, which hold {}", tensor.shape.back(),
           tensor.format->name, tensor.format->block_elements);
  }
  tensor.offset = cursor.read<uint64_t>();
  if (tensor.offset > furthest_offset) refuse("its offset of {} is absurdly large", tensor.offset);
  if (tensor.offset % alignment != 0) {
    refuse("its offset of {} is not a multiple of the alignment, {}", tensor.offset, alignment);
  }
  return tensor;
}

// Each of `count` entries is a name, and what `read_value` reads.
template <typename Value, typename Read>
void read_entries(Cursor& cursor, uint64_t count, std::string_view kind,
                  std::map<std::string, Value>& entries, Read read_value) {
  for (uint64_t number = 1; number <= count; ++number) {
    const std::string name = with_context(fmt::format("{} {} of {}", kind, number, count),
                                          [&] { return read_name(cursor); });
    with_context(fmt::format("the {} '{}'", kind, excerpt(name)), [&] {
      if (!entries.emplace(name, read_value()).second) refuse("it is in the file twice");
    });
  }
}

void check_no_overlap(const Header& header) {
  std::multimap<uint64_t, const std::string*> by_offset;
  for (const auto& [name, tensor] : header.tensors) {
    if (tensor.byte_size() > 0) by_offset.emplace(tensor.offset, &name);
  }
  uint64_t end = 0;
  std::string_view previous;
  for (const auto& [offset, name] : by_offset) {
    if (offset < end) {
      refuse("the file is damaged: the tensors '{}' and '{}' overlap", excerpt(previous),
             excerpt(*name));
    }
    end = offset + header.tensors.at(*name).byte_size();
    previous = *name;
  }
}

}  // namespace

uint64_t StoredTensor::byte_size() const {
  return element_count(shape) / format->block_elements * format->block_bytes;
}

std::optional<double> Header::number(const std::string& key, int64_t block) const {
  const auto found = settings.find(key);
  if (found == settings.end()) return std::nullopt;
  const Setting& setting = found->second;
  const size_t index = setting.is_list ? block : 0;
  if (index >= setting.numbers.size()) {
    if (setting.is_list) refuse("the list {} has no number for block {}", key, block);
    refuse("the key {} should be a number", key);
  }
  if (!std::isfinite(setting.numbers[index])) refuse("the key {} is not finite", key);
  return setting.numbers[index];
}

std::optional<int64_t> Header::count(const std::string& key, int64_t block) const {
  const std::optional<double> value = number(key, block);
  if (!value) return std::nullopt;
  if (*value < 0 || *value > largest_count || *value != std::floor(*value)) {
    refuse("the key {} should be a count of at most 2^30, not {}", key, *value);
  }
  return static_cast<int64_t>(*value);
}

std::string Header::text(const std::string& key) const {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second.text;
}

Header read_header(const std::string& path) {
  constexpr uint64_t smallest_setting = 13;
  constexpr uint64_t smallest_tensor = 24;
  constexpr uint64_t default_alignment = 32;
  Cursor cursor(path);
  read_magic_and_version(cursor);
  const auto tensor_count = cursor.read<uint64_t>();
  const auto setting_count = cursor.read<uint64_t>();
  cursor.require_room(tensor_count, smallest_tensor, "tensors");
  cursor.require_room(setting_count, smallest_setting, "keys");

  Header header;
  read_entries(cursor, setting_count, "key", header.settings, [&] { return read_setting(cursor); });
  const uint64_t alignment = header.count("general.alignment").value_or(default_alignment);
  if (!std::has_single_bit(alignment)) {
    refuse("general.alignment is {}, which is not a power of two", alignment);
  }
  read_entries(cursor, tensor_count, "tensor", header.tensors,
               [&] { return read_tensor(cursor, alignment); });
  check_no_overlap(header);

  const uint64_t weights_start = (cursor.position() + alignment - 1) / alignment * alignment;
  for (auto& [name, tensor] : header.tensors) {
    tensor.file = path;
    tensor.offset += weights_start;
  }
  return header;
}

bool has_magic(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(magic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

}  // namespace assay::gguf
