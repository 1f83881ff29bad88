#pragma once

#include <string>
#include <vector>

#include "datasets/inputs.h"

namespace assay {

inline constexpr size_t max_cases = 1'000'000;

// Throws InputError if `count` is past the limit of a run.
void check_case_count(size_t count);

// Unparsed, and without the blank lines and comments. Throws InputError.
std::vector<std::string> read_case_lines(const std::string& path);

// Throws InputError, with the file and the line.
void read_cases_file(const std::string& path, const ReadOptions& options, CaseList& into);

}  // namespace assay
