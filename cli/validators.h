// For Option::transform. They read a value as a case line would, where CLI11 would take 010 for 8,
// and name the nearest choice.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

namespace assay {

// `step` may rewrite the text, and refuses it by throwing InputError.
CLI::Validator validator(std::function<void(std::string&)> step, std::string description = "");

CLI::Validator whole_number();
CLI::Validator positive_whole_number();
CLI::Validator number();
CLI::Validator positive_number();
CLI::Validator one_of(std::vector<std::string> choices);
// From "512M" or "1.5GiB" to bytes. A bare number is in GiB, unless it can only be bytes.
CLI::Validator byte_size();

}  // namespace assay
