#include "opencl/file/words.h"

#include <algorithm>
#include <cctype>
#include <functional>

namespace assay::opencl_file {
namespace {

bool is_of_a_word(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

}  // namespace

std::string_view trimmed(std::string_view text, std::string_view junk) {
  const size_t first = text.find_first_not_of(junk);
  return first == text.npos ? "" : text.substr(first, text.find_last_not_of(junk) + 1 - first);
}

std::string lowered(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::vector<std::string> items(std::string_view text, std::string_view separators) {
  std::vector<std::string> found(1);
  int depth = 0;
  for (const char letter : text) {
    depth += (letter == '(') - (letter == ')');
    if (depth == 0 && separators.find(letter) != separators.npos) {
      found.emplace_back();
    } else {
      found.back() += letter;
    }
  }
  for (std::string& item : found) item = std::string(trimmed(item));
  std::erase(found, "");
  return found;
}

std::vector<std::string> identifiers_in(std::string_view text) {
  std::string spaced(text);
  std::replace_if(spaced.begin(), spaced.end(), std::not_fn(is_of_a_word), ' ');
  return items(spaced, " ");
}

bool is_identifier(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_of_a_word);
}

}  // namespace assay::opencl_file
