// An OpenCL kernel with host code of its own. Tensors are a cl_mem and an offset in bytes.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <algorithm>
#include <assay/plugin.hpp>

namespace {

using namespace assay::plugin;

constexpr const char* source = R"(
kernel void negate(global const float* x, long x_start, global float* y, long y_start, long count) {
  const long i = get_global_id(0);
  if (i < count) y[y_start + i] = -x[x_start + i];
})";

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

cl_kernel build(cl_command_queue queue) {
  cl_context context = nullptr;
  check(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, nullptr));
  cl_int status = CL_SUCCESS;
  const char* text = source;
  cl_program program = clCreateProgramWithSource(context, 1, &text, nullptr, &status);
  check(status);
  check(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "negate", &status);
  check(status);
  return kernel;
}

// A kernel's own limit may be below its device's.
size_t group_limit(cl_kernel kernel) {
  size_t limit = 0;
  check(clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit,
                                 nullptr));
  return limit;
}

void set_tensor(cl_kernel kernel, cl_uint index, const Tensor& tensor) {
  const auto start = static_cast<cl_long>(tensor.offset() / sizeof(float));
  check(clSetKernelArg(kernel, index, sizeof(cl_mem), &tensor.raw().data));
  check(clSetKernelArg(kernel, index + 1, sizeof(start), &start));
}

auto prepare_neg(const Call& call) {
  require(call.output().dtype() == ASSAY_F32, "f32 only");
  auto* const queue = static_cast<cl_command_queue>(call.raw().queue);
  // One context serves every case, so the program is built once.
  static cl_kernel kernel = build(queue);
  const size_t local = std::min<size_t>(64, group_limit(kernel));

  return [queue, local](const Call& run) {
    const cl_long count = run.output().size();
    if (count == 0) return;
    set_tensor(kernel, 0, run.input(0));
    set_tensor(kernel, 2, run.output());
    check(clSetKernelArg(kernel, 4, sizeof(count), &count));
    const size_t global = (count + local - 1) / local * local;
    check(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, &local, 0, nullptr, nullptr));
  };
}

}  // namespace

const AssayPlugin* assay_plugin() {
  static Plugin plugin("my_opencl");
  plugin.add(
      {.name = "neg_f32", .op = "neg", .dtypes = dtypes(ASSAY_F32), .target = ASSAY_TARGET_OPENCL},
      prepare_neg);
  return plugin.get();
}
