// f32 add of two vectors in OpenCL, slowly, by kernels that use the call's queue or one of their
// own. It links no loader: the worker supplies one.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <assay/plugin.h>
#include <stdlib.h>

static const char* source =
    "kernel void add(global float* a, ulong a_at, global float* b, ulong b_at,\n"
    "                global float* y, ulong y_at) {\n"
    "  for (volatile int spin = 0; spin < 200; ++spin) {}\n"
    "  size_t i = get_global_id(0);\n"
    "  y[y_at / 4 + i] = a[a_at / 4 + i] + b[b_at / 4 + i];\n"
    "}\n";

static cl_kernel add;
static cl_command_queue own_queue;

typedef struct {
  size_t count;
  int calls;
} State;

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** prepared) {
  (void)self;
  if (add == NULL) {
    cl_context context;
    cl_device_id device;
    clGetCommandQueueInfo(call->queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL);
    clGetCommandQueueInfo(call->queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    add = clCreateKernel(program, "add", NULL);
    own_queue = clCreateCommandQueue(context, device, 0, NULL);
  }
  State* const state = *prepared = calloc(1, sizeof(State));
  state->count = (size_t)call->outputs[0]->shape[0];
  return add != NULL ? ASSAY_OK : ASSAY_ERROR;
}

static AssayStatus enqueue(cl_command_queue queue, const State* state, const AssayCall* call) {
  const AssayTensor* const tensors[] = {call->inputs[0], call->inputs[1], call->outputs[0]};
  for (cl_uint i = 0; i < 3; ++i) {
    const cl_ulong offset = tensors[i]->offset;
    clSetKernelArg(add, 2 * i, sizeof(cl_mem), &tensors[i]->data);
    clSetKernelArg(add, 2 * i + 1, sizeof offset, &offset);
  }
  const size_t group = 100;
  const cl_int status =
      clEnqueueNDRangeKernel(queue, add, 1, NULL, &state->count, &group, 0, NULL, NULL);
  return status == CL_SUCCESS ? ASSAY_OK : ASSAY_ERROR;
}

static AssayStatus honest(void* state, const AssayCall* call) {
  return enqueue(call->queue, state, call);
}

static AssayStatus honest_own_queue(void* state, const AssayCall* call) {
  const AssayStatus status = enqueue(own_queue, state, call);
  clFinish(own_queue);
  return status;
}

static AssayStatus leaves_own_queue(void* state, const AssayCall* call) {
  return enqueue(own_queue, state, call);
}

static AssayStatus works_every_other_time(void* prepared, const AssayCall* call) {
  State* const state = prepared;
  return state->calls++ % 2 == 0 ? honest(state, call) : ASSAY_OK;
}

static void release(void* prepared) {
  clFinish(own_queue);
  free(prepared);
}

const AssayPlugin* assay_plugin(void) {
  static AssayKernel kernels[] = {
      {.name = "honest", .run = honest},
      {.name = "honest_own_queue", .run = honest_own_queue},
      {.name = "leaves_own_queue", .run = leaves_own_queue},
      {.name = "works_every_other_time", .run = works_every_other_time},
  };
  enum { kernel_count = sizeof kernels / sizeof kernels[0] };
  static const AssayKernel* pointers[kernel_count];
  for (int i = 0; i < kernel_count; ++i) {
    kernels[i].op = "add";
    kernels[i].target = ASSAY_TARGET_OPENCL;
    kernels[i].dtypes = 1U << ASSAY_F32;
    kernels[i].prepare = prepare;
    kernels[i].release = release;
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "shortcuts_opencl", kernel_count, pointers};
  return &plugin;
}
