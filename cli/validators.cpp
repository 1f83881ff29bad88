#include "cli/validators.h"

#include <fmt/ranges.h>

#include <cmath>

#include "framework/support/text.h"

namespace assay {
namespace {

void read_whole_number(std::string& text) {
  const int64_t value = parse_integer(text);
  if (value < 0) refuse("{} is out of range", text);
  text = std::to_string(value);
}

void read_number(std::string& text) {
  const double value = parse_real(text);
  if (!std::isfinite(value) || value < 0) refuse("{} is out of range", text);
}

void require_positive(std::string& text) {
  if (parse_real(text) <= 0) refuse("must be more than 0");
}

void read_size(std::string& text) {
  if (text.empty()) return;
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  if (digits == 0) refuse("'{}' is not a size such as 512M or 16G", excerpt(text));
  const double amount = parse_real(text.substr(0, digits));
  // CLI11's sizes are whole numbers, so it is asked for one of the unit.
  std::string unit = "1" + text.substr(digits);
  if (digits == text.size() && amount < 0x1p16) unit += "G";
  const std::string error = CLI::AsSizeValue(/*kb_is_1000=*/false)(unit);
  if (!error.empty()) refuse("'{}' is not a size such as 512M or 16G", excerpt(text));
  text = std::to_string(static_cast<uint64_t>(std::min(0x1p56, amount * parse_real(unit))));
}

}  // namespace

CLI::Validator validator(std::function<void(std::string&)> step, std::string description) {
  const auto error_of = [step = std::move(step)](std::string& text) -> std::string {
    try {
      step(text);
      return "";
    } catch (const InputError& error) {
      return error.what();
    }
  };
  return {error_of, std::move(description)};
}

CLI::Validator whole_number() { return validator(read_whole_number); }
CLI::Validator number() { return validator(read_number); }

CLI::Validator positive_whole_number() {
  return validator([](std::string& text) {
    read_whole_number(text);
    require_positive(text);
  });
}

CLI::Validator positive_number() {
  return validator([](std::string& text) {
    read_number(text);
    require_positive(text);
  });
}

CLI::Validator one_of(std::vector<std::string> choices) {
  std::string description = fmt::format("{{{}}}", fmt::join(choices, ","));
  const auto read_choice = [choices = std::move(choices)](std::string& text) {
    text = lower_case(text);
    if (std::ranges::count(choices, text) == 0) refuse_unknown("choice", text, choices);
  };
  return validator(read_choice, std::move(description));
}

CLI::Validator byte_size() { return validator(read_size); }

}  // namespace assay
