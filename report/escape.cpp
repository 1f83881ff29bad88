#include "report/escape.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <utility>

#include "framework/support/utf8.h"

namespace assay {
namespace {

using Replacement = std::pair<char, std::string_view>;

std::string replaced(std::string_view text, std::initializer_list<Replacement> replacements) {
  std::string out;
  out.reserve(text.size());
  for (const char letter : text) {
    const auto* found = std::ranges::find_if(
        replacements, [&](const Replacement& each) { return each.first == letter; });
    if (found == replacements.end()) {
      out += letter;
    } else {
      out += found->second;
    }
  }
  return out;
}

// More backticks than any run of them in the text.
std::string fence_for(std::string_view text, size_t shortest) {
  std::string fence(shortest, '`');
  while (text.find(fence) != std::string_view::npos) fence += fence;
  return fence;
}

}  // namespace

std::string one_line(std::string_view text) {
  return replaced(printable(text), {{'\n', " "}, {'\t', " "}});
}

std::string xml_text(std::string_view text) {
  return replaced(printable(text),
                  {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}, {'\n', "&#10;"}});
}

std::string json_string(std::string_view text) {
  return replaced(nlohmann::json(printable(text)).dump(), {{'<', "\\u003c"}});
}

std::string csv_cell(std::string_view text) {
  std::string cell = printable(text);
  const size_t first = cell.find_first_not_of(" \t\n");
  if (first != std::string::npos && cell.find_first_of("=+-@") == first) cell.insert(0, 1, '\'');
  if (cell.find_first_of("\",;\t\n") == std::string::npos) return cell;
  return fmt::format("\"{}\"", replaced(cell, {{'"', "\"\""}}));
}

std::string markdown_text(std::string_view text) {
  const std::string line = replaced(one_line(text), {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}});
  std::string out;
  for (const char letter : line) {
    if (std::string_view("\\`*_[]|~#$@").find(letter) != std::string_view::npos) out += '\\';
    out += letter;
  }
  return out;
}

std::string markdown_code(std::string_view text) {
  const std::string line = one_line(text);
  // Renderers disagree on markup inside a code span inside a table, so such text gets no span.
  if (line.empty() || line.find_first_of("`|\\<>") != std::string::npos) return markdown_text(line);
  return fmt::format("`{}`", line);
}

std::string markdown_block(std::string_view text) {
  const std::string lines = printable(text);
  return fmt::format("{0}\n{1}\n{0}\n", fence_for(lines, 3), lines);
}

}  // namespace assay
