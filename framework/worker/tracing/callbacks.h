// The functions that code built with -fsanitize-coverage calls, and what they record.
#pragma once

#include "framework/protocol/messages.h"

namespace assay::worker {

// Until then, and after the next, the callbacks return at once.
void start_recording();
// The sites are addresses, in no order.
protocol::Trace finish_recording();

}  // namespace assay::worker
