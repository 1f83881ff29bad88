#include "cli/parser.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <limits>

#include "framework/support/text.h"

namespace assay {
namespace {

void assign(const std::string& text, std::string& value) { value = text; }
void assign(const std::string& text, std::vector<std::string>& values) { values.push_back(text); }
void assign(const std::string& /*text*/, bool& flag) { flag = true; }

template <typename Number>
void assign(const std::string& text, Number& value) {
  if constexpr (std::is_integral_v<Number>) {
    const int64_t number = parse_integer(text);
    if (number < 0 || !std::in_range<Number>(number)) refuse("{} is out of range", text);
    value = static_cast<Number>(number);
  } else {
    value = parse_real(text);
    if (!std::isfinite(value) || value < 0) refuse("{} is out of range", text);
  }
}

void apply(const Option& option, const std::string& text) {
  try {
    if (!option.choices.empty() &&
        std::count(option.choices.begin(), option.choices.end(), text) == 0) {
      refuse_unknown("choice", text, option.choices);
    }
    std::visit([&](auto* value) { assign(text, *value); }, option.value);
    if (option.positive && parse_real(text) <= 0) refuse("must be more than 0");
  } catch (const InputError& error) {
    refuse("{}: {}", option.name, error.what());
  }
}

void apply_list(const Option& option, const std::string& text) {
  if (text.find_first_not_of(", ") == std::string::npos)
    refuse("{}: the list is empty", option.name);
  for (const std::string_view part : split(text, ',')) {
    const std::string item = CLI::detail::trim_copy(std::string(part));
    if (!item.empty()) apply(option, item);
  }
}

void declare(CLI::App& app, const Option& option) {
  if (std::holds_alternative<bool*>(option.value)) {
    app.add_flag_callback(option.name, [&option] { apply(option, ""); }, option.help);
    return;
  }
  const auto take = [&option](const CLI::results_t& texts) {
    for (const std::string& text : texts)
      (option.comma_separated ? apply_list : apply)(option, text);
    return true;
  };
  const std::string choices = option.choices.empty() ? "" : " (" + join(option.choices, ", ") + ")";
  CLI::Option* declared = app.add_option(option.name, take, option.help + choices);
  declared->required(option.required);
  if (declared->nonpositional()) declared->type_name(option.comma_separated ? "LIST" : "VALUE");
  if (!std::holds_alternative<std::vector<std::string>*>(option.value)) return;
  declared->take_all();
  if (!declared->nonpositional()) declared->expected(1, -1)->allow_extra_args();
}

[[noreturn]] void refuse_extra(const std::string& word, const Command& command) {
  if (!word.starts_with('-')) refuse("{} takes no argument '{}'", command.name, excerpt(word));
  std::vector<std::string> flags;
  for (const Option& option : command.options) {
    for (const std::string_view name : split(option.name, ',')) flags.emplace_back(name);
  }
  refuse_unknown("flag", word.substr(0, word.find('=')), flags);
}

}  // namespace

const Command* parse_arguments(const std::vector<Command>& commands,
                               const std::vector<std::string>& arguments,
                               const std::string& version) {
  CLI::App app("Validates and benchmarks accelerated tensor ops.", "assay");
  app.set_version_flag("--version", version);
  std::vector<std::string> names;
  for (const Command& command : commands) names.push_back(command.name);
  if (!arguments.empty() && !arguments[0].starts_with('-') &&
      std::count(names.begin(), names.end(), arguments[0]) == 0) {
    refuse_unknown("command", arguments[0], names);
  }
  app.require_subcommand(0, 1);
  for (const Command& command : commands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary)->allow_extras();
    for (const Option& option : command.options) declare(*subcommand, option);
  }

  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ParseError& error) {
    refuse("{}", error.what());
  }
  for (const Command& command : commands) {
    const CLI::App* subcommand = app.get_subcommand(command.name);
    if (!subcommand->parsed()) continue;
    for (const std::string& extra : subcommand->remaining()) {
      if (extra != "--") refuse_extra(extra, command);
    }
    return &command;
  }
  refuse("name a command: {}. --help describes them", join(names, ", "));
}

}  // namespace assay
