// Shell commands that run one case again: "assay validate --case '...' --backend neon".
#pragma once

#include <string>

#include "validation/history.h"

namespace assay {

// It matches that name, in a list of globs with commas between them.
std::string kernel_glob(std::string_view name);

std::string reproducer(const Task& task, const Case& fitted);
// Sets the result's `repro` and `history`. A history that is too long for a command goes to a file
// in the cache folder.
void set_reproducer(Result& result, const Task& task, const Case& fitted, const Replay& replay);
// How many attempts such a command makes.
int attempts_of(std::string_view command);
std::string unsupported_reproducer(const TaskGroup& group, const Case& fitted);
std::string goldens_reproducer(const TaskSettings& settings, const Case& fitted);

}  // namespace assay
