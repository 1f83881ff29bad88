#pragma once

#include "framework/protocol/messages.h"

namespace assay::worker {

// Describes this worker, and the processor that it runs on.
protocol::Hello make_hello();

}  // namespace assay::worker
