// Where the worker runs, among the cores that it was started on.
#pragma once

#include <cstddef>

#include "framework/worker/processor.h"

namespace assay::worker {

// As it was at the first call, which comes before any plugin is loaded.
const Processor& own_processor();

// Each of these is only a wish: a system may refuse it.
class Affinity {
 public:
  // Keeps every thread to Processor::cores_for(threads), and undoes a pin.
  void fit(size_t threads);
  // Keeps the main thread to one core of the fastest class, which is `wanted` if that is one.
  // Gives the core.
  int pin(int wanted);

 private:
  CoreSet fitted_ = own_processor().cores_for(/*threads=*/SIZE_MAX);
  bool is_pinned_ = false;
};

}  // namespace assay::worker
