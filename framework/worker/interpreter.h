// What a plugin in Python needs of the worker beyond plugin.h.
#pragma once

#include <assay/plugin.h>

#include "framework/protocol/messages.h"

namespace assay::worker {

using Step = AssayStatus (*)(void* state, const AssayCall* call);

// A function declines a case in its body, and may return its result rather than write it.
struct InterpreterSteps {
  Step ask;           // whether it would decline, as far as that shows without data
  Step bind;          // makes the views of the tensors, which run would otherwise
  Step run_checked;   // as run, with what would be in the way of a clock
  Step collect;       // copies the last run's result to the outputs
  Step call_nothing;  // as run, of a function that does nothing
};

class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // Throws Stop.
  virtual const AssayPlugin& load(const protocol::LoadPlugin& request) = 0;
  // Adds what the signatures tell.
  virtual void complete(protocol::Plugin& description) const = 0;
  virtual const InterpreterSteps& steps() const = 0;
};

}  // namespace assay::worker
