// f32 add of two vectors in OpenCL, whose sizes are multiples of 1,000. A build can be slower by a
// known share: it then has EXTRA_PERCENT more work-items, for tensors of SLOW_SIZE elements.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assay/plugin.h>

#ifndef EXTRA_PERCENT
#define EXTRA_PERCENT 0
#endif
#ifndef SLOW_SIZE
#define SLOW_SIZE 0
#endif

// The idle steps make the work, and not the launch, most of the time.
static const char* source =
    "kernel void add(global float* a, ulong a_at, global float* b, ulong b_at,\n"
    "                global float* y, ulong y_at, ulong count) {\n"
    "  for (volatile int spin = 0; spin < 50; ++spin) {}\n"
    "  size_t i = get_global_id(0);\n"
    "  if (i < count) y[y_at / 4 + i] = a[a_at / 4 + i] + b[b_at / 4 + i];\n"
    "}\n";

static cl_kernel add;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  (void)self;
  (void)state;
  if (add == NULL) {
    cl_context context;
    clGetCommandQueueInfo(call->queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    add = clCreateKernel(program, "add", NULL);
  }
  return add != NULL ? ASSAY_OK : ASSAY_ERROR;
}

static AssayStatus run(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* const tensors[] = {call->inputs[0], call->inputs[1], call->outputs[0]};
  for (cl_uint i = 0; i < 3; ++i) {
    const cl_ulong offset = tensors[i]->offset;
    clSetKernelArg(add, 2 * i, sizeof(cl_mem), &tensors[i]->data);
    clSetKernelArg(add, 2 * i + 1, sizeof offset, &offset);
  }
  const cl_ulong count = (cl_ulong)call->outputs[0]->shape[0];
  clSetKernelArg(add, 6, sizeof count, &count);
  const size_t group = 10;
  const size_t items = count + (count == SLOW_SIZE ? count * EXTRA_PERCENT / 100 : 0);
  const cl_int status =
      clEnqueueNDRangeKernel(call->queue, add, 1, NULL, &items, &group, 0, NULL, NULL);
  return status == CL_SUCCESS ? ASSAY_OK : ASSAY_ERROR;
}

const AssayPlugin* assay_plugin(void) {
  static const AssayKernel kernel = {.name = "add",
                                     .op = "add",
                                     .target = ASSAY_TARGET_OPENCL,
                                     .dtypes = 1U << ASSAY_F32,
                                     .prepare = prepare,
                                     .run = run};
  static const AssayKernel* const kernels[] = {&kernel};
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "paced", 1, kernels};
  return &plugin;
}
