#include "framework/support/text.h"

#include <fnmatch.h>
#include <xxhash.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

namespace assay {
namespace {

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

template <typename Number>
Number parse_number(std::string_view text, std::string_view kind) {
  const std::string_view digits = text.substr(text.starts_with('+') && !text.starts_with("+-"));
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc::result_out_of_range) refuse("{} is out of range", excerpt(text));
  if (error != std::errc() || end != digits.data() + digits.size()) {
    refuse("'{}' is not {}", excerpt(text), kind);
  }
  return number;
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr size_t longest = 80;
  std::string shown;
  for (const char letter : text.substr(0, longest)) {
    const auto byte = static_cast<unsigned char>(letter);
    shown += std::isprint(byte) ? std::string(1, letter) : fmt::format("\\x{:02x}", byte);
  }
  return text.size() > longest ? shown + "..." : shown;
}

std::string nearest_name(std::string_view name, std::span<const std::string> valid) {
  const std::string typed = lower_case(excerpt(name));
  return *std::ranges::min_element(valid, [&](auto& left, auto& right) {
    return edit_distance(typed, left) < edit_distance(typed, right);
  });
}

void refuse_unknown(std::string_view kind, std::string_view name,
                    std::span<const std::string> valid) {
  if (valid.empty()) refuse("unknown {} '{}'", kind, excerpt(name));
  refuse("unknown {} '{}'; did you mean '{}'?", kind, excerpt(name), nearest_name(name, valid));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return lower;
}

std::string as_identifier(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return text;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string shell_quoted(std::string_view word) {
  const bool plain = std::ranges::all_of(word, [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_-./:,=+@").find(letter) != std::string::npos;
  });
  if (plain && !word.empty()) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

bool matches_glob(std::string_view glob, std::string_view text) {
  return fnmatch(std::string(glob).c_str(), std::string(text).c_str(), FNM_CASEFOLD) == 0;
}

bool matches_any(std::span<const std::string> globs, std::string_view text) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
           return matches_glob(glob, text);
         });
}

void require_matches(std::string_view kind, std::span<const std::string> globs,
                     std::span<const std::string> valid) {
  for (const std::string& glob : globs) {
    const auto matches = [&](const std::string& name) { return matches_glob(glob, name); };
    if (std::ranges::none_of(valid, matches)) refuse_unknown(kind, glob, valid);
  }
}

uint64_t stable_hash(std::string_view bytes, uint64_t seed) {
  return XXH64(bytes.data(), bytes.size(), seed);
}

int64_t parse_integer(std::string_view text) { return parse_number<int64_t>(text, "an integer"); }
double parse_real(std::string_view text) { return parse_number<double>(text, "a number"); }

}  // namespace assay
