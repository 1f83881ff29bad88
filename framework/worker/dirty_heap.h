#pragma once

#include <malloc.h>

namespace assay::worker {

// While this lives, malloc fills the memory that it gives and free overwrites it. A kernel that
// reads either then fails whatever the process ran before.
class DirtyHeap {
 public:
  // New memory gets the complement, 0x7f, which is huge or NaN in every dtype.
  DirtyHeap() { perturb_with(0x80); }
  ~DirtyHeap() { perturb_with(0); }
  DirtyHeap(const DirtyHeap&) = delete;
  DirtyHeap& operator=(const DirtyHeap&) = delete;

 private:
  static void perturb_with([[maybe_unused]] int byte) {
#ifdef M_PERTURB
    mallopt(M_PERTURB, byte);
#endif
  }
};

}  // namespace assay::worker
