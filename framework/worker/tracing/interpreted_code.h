#pragma once

#include "framework/protocol/messages.h"

namespace assay::worker {

// How an interpreter follows the code that it runs, beside the compiled code that a Tracer follows.
struct InterpretedCode {
  void (*start)();
  protocol::Trace (*finish)();  // with sites of its own, in order
};

void trace_also(InterpretedCode code);

}  // namespace assay::worker
