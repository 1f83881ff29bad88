// Plans how a GPU's work-items hold the rows of a dense tensor in their registers. See held.cl.
#pragma once

#include "opencl/common/mailbox.h"
#include "opencl/common/split.h"

namespace assay::opencl {

// Adds the kernel OP_held, for float tensors that start at a multiple of 16 bytes.
void add_held_kernel(plugin::Plugin& plugin, const std::string& op, uint32_t traits,
                     const Prepare& prepare);

class HeldRows {
 public:
  // Declines a CPU, a small tensor, and rows that are longer than the device can hold.
  HeldRows(const Call& call, int64_t rows, int64_t length, int32_t widest_bytes, Program program,
           const std::string& name);

  // The kernel's parameters begin with MAILBOX and Rows.
  template <typename... Arguments>
  void operator()(const Call& call, const Arguments&... arguments) const {
    mailbox_(kernel_, call, grid_, rows_, arguments...);
  }

 private:
  // Rows in held.cl.
  struct Rows {
    int64_t rows;
    int32_t length;
    int32_t part_length;
  };

  Rows rows_;
  Grid grid_;
  Kernel kernel_;
  Mailbox mailbox_;
};

}  // namespace assay::opencl
