#include "framework/worker/targets/opencl_comparer.h"

namespace assay::worker {
namespace {

constexpr const char* source = R"(
kernel void compare(global const uchar* one, ulong one_offset, global const uchar* other,
                    ulong other_offset, ulong size, global ulong* differs) {
  uchar bits = 0;
  for (ulong at = get_global_id(0); at < size; at += get_global_size(0)) {
    bits |= one[one_offset + at] ^ other[other_offset + at];
  }
  if (bits != 0) *differs = 1;
}
)";

}  // namespace

bool OpenclComparer::are_equal(Start one, Start other, cl_ulong size) {
  cl_ulong differs = 0;
  if (!kernel_) {
    cl_int status = CL_SUCCESS;
    flag_.reset(
        opencl().clCreateBuffer(context_, CL_MEM_READ_WRITE, sizeof differs, nullptr, &status));
    check_opencl(status, "creating a buffer");
    kernel_.emplace(context_, source, "compare");
  }
  constexpr size_t items = 1 << 20;
  enqueue_fill(queue_, flag_.get(), /*offset=*/0, sizeof differs, /*word=*/0);
  kernel_->enqueue(queue_, items, one.memory, one.offset, other.memory, other.offset, size,
                   flag_.get());
  enqueue_read(queue_, flag_.get(), /*offset=*/0, std::as_writable_bytes(std::span(&differs, 1)));
  finish_queue(queue_);
  return differs == 0;
}

}  // namespace assay::worker
