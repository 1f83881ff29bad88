#include "framework/backend/kernel_source.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <sstream>
#include <vector>

#include "framework/support/files.h"
#include "framework/support/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view blanks = " \t";

std::string_view after_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(blanks), text.size()));
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
  return line;
}

// The line with a blank for each comment. `in_comment` carries a /* over from line to line.
std::string without_comments(std::string_view line, bool& in_comment) {
  std::string code;
  bool in_quotes = false;
  for (size_t at = 0; at < line.size(); ++at) {
    const std::string_view pair = line.substr(at, 2);
    if (in_comment) {
      in_comment = pair != "*/";
      if (!in_comment) ++at;
    } else if (!in_quotes && pair == "//") {
      break;
    } else if (!in_quotes && pair == "/*") {
      in_comment = true;
      code += ' ';
      ++at;
    } else if (pair == "\\\"" || pair == "\\\\" || pair == "'\"") {
      code += pair;
      ++at;
    } else {
      if (line[at] == '"') in_quotes = !in_quotes;
      code += line[at];
    }
  }
  return code;
}

struct Directive {
  std::string_view name;  // empty for a line of other code
  std::string_view argument;
};

Directive directive_in(std::string_view code) {
  code = after_blanks(code);
  if (!code.starts_with('#')) return {};
  code = after_blanks(code.substr(1));
  const std::string_view name = code.substr(0, code.find_first_of(" \t\"<("));
  return {.name = name, .argument = after_blanks(code.substr(name.size()))};
}

class SourceJoiner {
 public:
  explicit SourceJoiner(const fs::path& path) : main_folder_(path.parent_path()) { append(path); }

  std::string take() { return std::move(source_); }

 private:
  // Empty if it is not beside either file.
  fs::path find_included(std::string_view argument, const fs::path& includer) const {
    if (!argument.starts_with('"') && !argument.starts_with('<')) return {};
    const std::string_view name = argument.substr(1, argument.find_first_of("\">", 1) - 1);
    for (const fs::path& folder : {includer.parent_path(), main_folder_}) {
      std::error_code absent;
      if (fs::is_regular_file(folder / name, absent)) return folder / name;
    }
    return {};
  }

  void mark_line(int number, const fs::path& path) {
    std::ostringstream quoted;
    quoted << std::quoted(path.string());
    source_ += fmt::format("#line {} {}\n", number, quoted.str());
  }

  void include(const fs::path& path) {
    constexpr size_t most_bytes = 64 << 20;
    const std::string real_path = absolute_path(path);
    // Files that include each other have guards, which leave nothing of the inner copy.
    if (std::ranges::count(open_files_, real_path) > 0) return;
    if (source_.size() > most_bytes)
      refuse("{}: the includes are past the limit of 64 MiB", path.string());
    source_ += fmt::format("#ifndef {}\n", once_macro(path));
    mark_line(1, path);
    append(path);
    source_ += "\n#endif\n";
  }

  // Stands for the file's #pragma once.
  static std::string once_macro(const fs::path& path) {
    return fmt::format("ASSAY_INCLUDED_{:x}", stable_hash(absolute_path(path)));
  }

  void append(const fs::path& path) {
    const std::string contents = read_file(path);
    std::string_view text = contents;
    if (text.find('\0') != text.npos) refuse("{}: not text; save it as UTF-8", path.string());
    if (text.starts_with("\uFEFF")) text.remove_prefix(3);
    open_files_.push_back(absolute_path(path));
    bool in_comment = false;
    bool has_included = false;
    for (int number = 1; !text.empty(); ++number) {
      const std::string_view line = take_line(text);
      const bool began_in_comment = in_comment;
      const std::string code = without_comments(line, in_comment);
      const auto [name, argument] = directive_in(code);
      const fs::path included = name == "include" ? find_included(argument, path) : fs::path();
      const bool is_once = name == "pragma" && argument.starts_with("once");
      if (included.empty() && !is_once) {
        source_.append(line).append("\n");
        // The compiler has not seen the marks in a branch that it skipped.
        const bool ends_branch = name == "else" || name == "elif" || name == "endif";
        if (has_included && ends_branch && !in_comment && !line.ends_with('\\'))
          mark_line(number + 1, path);
        continue;
      }
      if (began_in_comment) source_ += "*/\n";
      if (is_once) {
        source_ += fmt::format("#define {}\n", once_macro(path));
      } else {
        include(included);
      }
      has_included = true;
      mark_line(number, path);
      source_ += in_comment ? "/*\n" : "\n";
    }
    open_files_.pop_back();
  }

  fs::path main_folder_;
  std::vector<std::string> open_files_;  // from the main file to the one being read
  std::string source_;
};

}  // namespace

std::string source_with_includes(const std::string& path) { return SourceJoiner(path).take(); }

}  // namespace assay
