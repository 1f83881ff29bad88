#include "opencl/file/keys.h"

#include <algorithm>
#include <numeric>

namespace assay::opencl_file {
namespace {

constexpr std::string_view keys[] = {"op",     "dtypes", "kernel",  "args",    "global",
                                     "local",  "inputs", "outputs", "require", "let",
                                     "traits", "slack",  "options", "contract"};

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

// As `arguments`, `local_size` and `build_options` do.
bool extends(std::string_view word, std::string_view key) {
  const std::string_view stem = key.ends_with('s') ? key.substr(0, key.size() - 1) : key;
  return word.starts_with(stem) || word.ends_with(key);
}

}  // namespace

bool is_key(std::string_view word) {
  return std::find(std::begin(keys), std::end(keys), word) != std::end(keys);
}

std::vector<std::string_view> keys_like(std::string_view word) {
  std::vector<std::string_view> alike;
  for (const std::string_view key : keys) {
    const size_t most_edits = key.size() > 5 && word.starts_with(key.front()) ? 2 : 1;
    const bool is_shuffled = std::is_permutation(word.begin(), word.end(), key.begin(), key.end());
    if (edit_distance(word, key) <= most_edits || is_shuffled || extends(word, key))
      alike.push_back(key);
  }
  std::stable_sort(alike.begin(), alike.end(), [&](std::string_view one, std::string_view other) {
    return edit_distance(word, one) < edit_distance(word, other);
  });
  return alike;
}

}  // namespace assay::opencl_file
