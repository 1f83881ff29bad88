// What a plugin in Python is told, and the cases that its functions cannot tell from others.
#pragma once

#include <optional>
#include <string>

#include "framework/backend/backend.h"
#include "framework/case/case.h"
#include "framework/protocol/messages.h"

namespace assay {

std::string python_interpreter(const BackendOptions& options);

// `backend` has its plugin, its machine and its host.
protocol::LoadPlugin python_load_request(const Backend& backend, const BackendOptions& options,
                                         const Catalogue& catalogue);

// Why the case would go wrong for no fault of the kernel's, if it has a setting that the
// function's signature gives no way to see.
std::optional<std::string> unseen_setting(const Case& test_case, const KernelInfo& kernel);

}  // namespace assay
