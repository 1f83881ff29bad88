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

void OpenclComparer::build() {
  constexpr const char* action = "building assay's own comparison of tensors";
  cl_int status = CL_SUCCESS;
  flag_.reset(
      opencl().clCreateBuffer(context_, CL_MEM_READ_WRITE, sizeof(cl_ulong), nullptr, &status));
  check_opencl(status, action);
  const char* text = source;
  cl_program program = opencl().clCreateProgramWithSource(context_, 1, &text, nullptr, &status);
  check_opencl(status, action);
  check_opencl(opencl().clBuildProgram(program, 0, nullptr, "", nullptr, nullptr), action);
  kernel_ = opencl().clCreateKernel(program, "compare", &status);
  check_opencl(status, action);
}

bool OpenclComparer::are_equal(Start one, Start other, cl_ulong size) {
  constexpr const char* action = "comparing tensors";
  if (kernel_ == nullptr) build();
  cl_uint index = 0;
  const auto bind = [&](auto value) {
    check_opencl(opencl().clSetKernelArg(kernel_, index++, sizeof(decltype(value)), &value),
                 action);
  };
  for (const Start& start : {one, other}) {
    bind(start.memory);
    bind(start.offset);
  }
  bind(size);
  bind(flag_.get());

  cl_ulong differs = 0;
  enqueue_fill(queue_, flag_.get(), /*offset=*/0, sizeof differs, /*word=*/0);
  constexpr size_t items = 1 << 20;
  check_opencl(opencl().clEnqueueNDRangeKernel(queue_, kernel_, /*work_dim=*/1, nullptr, &items,
                                               nullptr, 0, nullptr, nullptr),
               action);
  enqueue_read(queue_, flag_.get(), /*offset=*/0, std::as_writable_bytes(std::span(&differs, 1)));
  finish_queue(queue_);
  return differs == 0;
}

}  // namespace assay::worker
