// Oclgrind, a simulated OpenCL device that checks each access against its buffer's size.
#pragma once

#include "framework/protocol/messages.h"

namespace assay::worker {

// If the device is Oclgrind's, marks it as emulated and sanitized.
void recognise_oclgrind(protocol::Device& device);

// Its exit status says nothing of its findings, so they are read from its log.
class OclgrindLog {
 public:
  // Must come before the context is created.
  OclgrindLog();

  // Fails with the first finding, if there is one.
  void check() const;

 private:
  int descriptor_;
};

}  // namespace assay::worker
