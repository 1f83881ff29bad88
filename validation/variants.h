// Which variants a case gets. There are too many for each, so cases take turns.
#pragma once

#include <string>
#include <vector>

#include "framework/protocol/session.h"
#include "validation/task.h"

namespace assay {

// The choice depends on the case, its seed and the kernel, and on no other case. Whatever a task
// gets is also given to the case when --case names it, so that a reproducer fails again.
std::vector<Variant> choose_variants(const Case& fitted, uint64_t seed, const Task& task);

Session session_of(const Variant& variant, const KernelInfo& kernel);
// "with 8 threads", for a message.
std::string circumstance_of(const Variant& variant, const Case& test_case,
                            const KernelInfo& kernel);

}  // namespace assay
