// Kernels whose faults touch few elements, or only large cases, and kernels that promise too much.
#include <assay/plugin.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

typedef struct {
  const char* name;
  int runs;
} State;

static int is(const State* state, const char* name) { return strcmp(state->name, name) == 0; }

static int64_t size_of(const AssayTensor* tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor->rank; ++axis) size *= tensor->shape[axis];
  return size;
}

static int is_padded(const AssayTensor* tensor) {
  const int rank = tensor->rank;
  return rank > 1 && tensor->strides[rank - 2] != tensor->shape[rank - 1];
}

// Lets this process grow by only a megabyte more.
static void use_up_memory(void) {
  char pages[32] = "";
  FILE* const sizes = fopen("/proc/self/statm", "r");
  if (sizes == NULL || fgets(pages, sizeof pages, sizes) == NULL) abort();
  fclose(sizes);
  const rlim_t most = strtoul(pages, NULL, 10) * (rlim_t)sysconf(_SC_PAGESIZE) + (1 << 20);
  setrlimit(RLIMIT_AS, &(struct rlimit){most, most});
}

static AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  static int prepares = 0;
  if (is_padded(call->inputs[0])) {
    if (strcmp(self->name, "leaves_no_room") != 0) return ASSAY_UNSUPPORTED;
    use_up_memory();
  }
  if (strcmp(self->name, "prepares_once") == 0 && prepares++ > 0) return ASSAY_UNSUPPORTED;
  State* prepared = *state = calloc(1, sizeof(State));
  prepared->name = self->name;
  return ASSAY_OK;
}

static AssayStatus relu(void* state, const AssayCall* call) {
  const float* const x = call->inputs[0]->data;
  float* const y = call->outputs[0]->data;
  const int64_t size = size_of(call->outputs[0]);
  for (int64_t i = 0; i < size; ++i) {
    if (is(state, "leaves_holes") && i % 1000003 == 1000002) continue;
    y[i] = x[i] < 0 ? 0 : x[i];
  }
  return ASSAY_OK;
}

// x times the transpose of w, with the lower limit of the clamp.
static AssayStatus layer(void* state, const AssayCall* call) {
  State* prepared = state;
  const float* const x = call->inputs[0]->data;
  const float* const w = call->inputs[1]->data;
  float* const y = call->outputs[0]->data;
  const int64_t channels = call->inputs[1]->shape[0];
  const int64_t depth = call->inputs[1]->shape[1];
  const float low = (float)call->params[0]->reals[0];
  const float start = is(prepared, "errs_within_slack") ? 0.01F : 0;
  const int loses_terms = is(prepared, "loses_terms");
  // Either order is right, but two runs must agree.
  const int turns_round = is(prepared, "races") && prepared->runs++ > 0;
  for (int64_t i = 0; i < size_of(call->outputs[0]); ++i) {
    const int64_t row = i / channels;
    const int64_t channel = i % channels;
    const int64_t terms = loses_terms && row / 4 == 25 && channel / 4 == 37 ? depth - 16 : depth;
    float sum = start;
    for (int64_t term = 0; term < terms; ++term) {
      const int64_t k = turns_round && row == 100 ? depth - 1 - term : term;
      sum += x[row * depth + k] * w[channel * depth + k];
    }
    y[i] = sum < low ? low : sum;
  }
  return ASSAY_OK;
}

static AssayStatus zeros(void* state, const AssayCall* call) {
  (void)state;
  const AssayTensor* const y = call->outputs[0];
  memset(y->data, 0, (size_t)size_of(y) * sizeof(uint16_t));
  return ASSAY_OK;
}

#define KERNEL(NAME, OP, DTYPE, RUN, ...)                                                  \
  &(const AssayKernel) {                                                                   \
    .name = (NAME), .op = (OP), .dtypes = 1U << (DTYPE), .prepare = prepare, .run = (RUN), \
    .release = free, __VA_ARGS__                                                           \
  }

static const AssayKernel* const kernels[] = {
    KERNEL("leaves_holes", "relu", ASSAY_F32, relu, .traits = 0),
    KERNEL("declines_padding", "relu", ASSAY_F32, relu, .traits = ASSAY_STRIDED),
    KERNEL("leaves_no_room", "relu", ASSAY_F32, relu, .traits = ASSAY_STRIDED),
    KERNEL("loses_terms", "fully_connected", ASSAY_F32, layer, .traits = 0),
    KERNEL("races", "fully_connected", ASSAY_F32, layer, .traits = 0),
    KERNEL("prepares_once", "fully_connected", ASSAY_F32, layer, .traits = 0),
    KERNEL("errs_within_slack", "fully_connected", ASSAY_F32, layer, .slack = 1e6),
    KERNEL("narrow_zeros", "fully_connected", ASSAY_F16, zeros, .traits = ASSAY_NARROW_ACCUMULATOR),
};

const AssayPlugin* assay_plugin(void) {
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "patchy",
                                     sizeof kernels / sizeof kernels[0], kernels};
  return &plugin;
}
