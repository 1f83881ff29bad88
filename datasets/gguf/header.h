// What a GGUF file says before its weights begin.
#pragma once

#include <assay/tensor.h>

#include <map>
#include <string>
#include <vector>

#include "datasets/gguf/formats.h"

namespace assay::gguf {

// The value of a key. A vocabulary and other long values are not kept, and have neither part.
struct Setting {
  std::vector<double> numbers = {};
  bool is_list = false;
  std::string text = {};
};

struct StoredTensor {
  const Format* format = nullptr;
  Shape shape = {};  // outermost first, which is the reverse of the file's order
  std::string file = {};
  uint64_t offset = 0;  // from the start of the file

  uint64_t byte_size() const;
};

struct Header {
  std::map<std::string, Setting> settings;
  std::map<std::string, StoredTensor> tensors;

  // These throw InputError if the value is of another kind. A list has a number for each block.
  std::optional<double> number(const std::string& key, int64_t block = 0) const;
  std::optional<int64_t> count(const std::string& key, int64_t block = 0) const;
  // Empty if there is none.
  std::string text(const std::string& key) const;
};

// Reads nothing past the header, so the weights may be cut off. Throws InputError with the cause.
Header read_header(const std::string& path);

// Whether it is a plain file that begins as GGUF does.
bool has_magic(const std::string& path);

}  // namespace assay::gguf
