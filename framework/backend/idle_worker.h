// A worker that one plugin in Python leaves to the next, which is then spared its imports. A
// process has at most one, and only the first worker of a backend can be that: any other is fresh.
#pragma once

#include <memory>

#include "framework/backend/connection.h"

namespace assay {

// Ends the one that was there.
void leave_idle_worker(std::unique_ptr<Connection> worker, const ProcessCommand& command);
// Null unless that command started it.
std::unique_ptr<Connection> take_idle_worker(const ProcessCommand& command);
void end_idle_worker();

}  // namespace assay
