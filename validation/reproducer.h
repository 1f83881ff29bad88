// Shell commands that run one case again: "assay validate --case '...' --backend neon".
#pragma once

#include <string>

#include "validation/task.h"

namespace assay {

std::string reproducer(const Task& task, const Case& fitted);
std::string unsupported_reproducer(const TaskGroup& group, const Case& fitted);
std::string goldens_reproducer(const TaskSettings& settings, const Case& fitted);

}  // namespace assay
