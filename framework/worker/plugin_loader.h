#pragma once

#include <assay/plugin.h>

#include "framework/protocol/messages.h"
#include "framework/worker/interpreter.h"

namespace assay::worker {

// Fails for a file that is no plugin, or whose tables break plugin.h's rules. An interpreter,
// if there is one, loads it in place of the dynamic linker.
const AssayPlugin& load_plugin(const protocol::LoadPlugin& request, Interpreter* interpreter);
protocol::Plugin describe_plugin(const AssayPlugin& plugin);

}  // namespace assay::worker
