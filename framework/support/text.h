// Words that users type, and messages about them.
#pragma once

#include <assay/error.h>
#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw InputError(fmt::vformat(message, fmt::make_format_args(arguments...)));
}

// Runs a step, and puts what it was about before the cause of its refusal.
template <typename Step>
auto with_context(std::string_view subject, Step step) {
  try {
    return step();
  } catch (const InputError& error) {
    refuse("{}: {}", subject, error.what());
  }
}

// A user's text, made short and printable for a message.
std::string excerpt(std::string_view text);

// The valid name with the fewest edits from this one. There must be one.
std::string nearest_name(std::string_view name, std::span<const std::string> valid);
// "unknown op 'gathr'; did you mean 'gather'?"
[[noreturn]] void refuse_unknown(std::string_view kind, std::string_view name,
                                 std::span<const std::string> valid);

std::string lower_case(std::string_view text);
// With an underscore for all but letters and digits.
std::string as_identifier(std::string text);
// An empty text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);
// As one word of a POSIX shell command.
std::string shell_quoted(std::string_view word);
bool matches_glob(std::string_view glob, std::string_view text);
// No globs at all match everything.
bool matches_any(std::span<const std::string> globs, std::string_view text);
// Refuses a glob that matches none of the valid names.
void require_matches(std::string_view kind, std::span<const std::string> globs,
                     std::span<const std::string> valid);

// The same on every platform and in every release.
uint64_t stable_hash(std::string_view bytes, uint64_t seed = 0);

// These take the whole text, or throw InputError.
int64_t parse_integer(std::string_view text);
double parse_real(std::string_view text);

}  // namespace assay
