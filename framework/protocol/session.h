// How the worker is to run a kernel on a case.
#pragma once

#include <cstdint>
#include <vector>

namespace assay {

// Where a run's tensors lie. Each is surrounded by canaries wherever no guard page touches it.
enum class Placement : uint8_t {
  end_guard,    // the last byte (plus overread_bytes, for inputs) against a guard page
  start_guard,  // the first byte against a guard page
  misaligned,   // aligned to the element, or to the kernel's `alignment`, and no further
};

struct Run {
  int data_set = 0;
  Placement placement = Placement::end_guard;
  // Float canaries and output poison are NaN, or else huge and finite, since max can hide a NaN.
  // Other dtypes get one of two different bytes.
  bool nan_canaries = true;
  int in_place_input = -1;  // the input that output 0 lies on
  // If not -1, the one tensor that is misaligned, counting inputs and then outputs. The others
  // start at a guard page.
  int misaligned_tensor = -1;
  uint32_t alignment = 0;  // in place of the kernel's, if it is more
  // The queue has yet to write the inputs when run is called, and the outputs are taken in its
  // order. Work that is on another queue, and not tied to this one, then gives wrong values.
  bool on_busy_queue = false;
};

// One prepare, its runs, and the release. Constant inputs stay where the first run places them.
struct Session {
  bool padded = false;  // gaps between the rows of inputs and outputs, for ASSAY_STRIDED
  std::vector<Run> runs;
  // In place of the job's, unless 0 or empty.
  int threads = 0;
  std::vector<int64_t> tuning = {};
  // The kernel may decline this session. Its last outputs are sent only after the release, so
  // that a hang or a crash in that is blamed on the right session.
  bool is_variant = false;
};

}  // namespace assay
