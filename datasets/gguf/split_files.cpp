#include "datasets/gguf/split_files.h"

#include <re2/re2.h>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay::gguf {
namespace {

// Parts count from 1. Empty if the path is not named as a part.
std::string path_of_part(const std::string& any_part, int64_t number) {
  static const RE2 part_name(R"((?is)(.*-)\d{5}(-of-\d{5}\.gguf))", RE2::Latin1);
  std::string before;
  std::string after;
  if (!RE2::FullMatch(any_part, part_name, &before, &after)) return "";
  return fmt::format("{}{:05}{}", before, number, after);
}

int64_t part_number(const Header& header) { return header.count("split.no").value_or(0) + 1; }

void add_part(const std::string& path, int64_t number, Header& whole) {
  Header part = read_header(path);
  if (part_number(part) != number) refuse("it says that it is part {}", part_number(part));
  whole.tensors.merge(part.tensors);
  if (!part.tensors.empty()) {
    refuse("its tensor '{}' is in an earlier part too", excerpt(part.tensors.begin()->first));
  }
}

}  // namespace

Header read_all_parts(const std::string& path) {
  Header whole = read_header(path);
  const int64_t parts = whole.count("split.count").value_or(1);
  if (part_number(whole) != 1) {
    refuse("it is part {} of a split model; name the first part", part_number(whole));
  }
  for (int64_t number = 2; number <= parts; ++number) {
    const std::string part = path_of_part(path, number);
    if (part.empty()) {
      refuse(
          "it is the first of {0} parts of a split model, but the others cannot be found, as "
          "its name does not end in -00001-of-{0:05}.gguf",
          parts);
    }
    with_context(fmt::format("part {} of the split model, {}", number, part),
                 [&] { add_part(part, number, whole); });
  }
  const std::optional<int64_t> stated = whole.count("split.tensors.count");
  if (parts > 1 && stated && *stated != std::ssize(whole.tensors)) {
    refuse("the split model should have {} tensors, but its parts hold {}", *stated,
           whole.tensors.size());
  }
  return whole;
}

bool follows_first_part(const std::string& path) {
  const std::string first = path_of_part(path, 1);
  return !first.empty() && first != path && file_exists(first);
}

}  // namespace assay::gguf
