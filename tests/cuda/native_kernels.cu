// CUDA C++ kernels with one common slip each, named faulty_*, and their correct twins.
#include <assay/plugin.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iterator>

namespace {

// Every kernel here takes its input as a matrix of f32.
struct Work {
  const float* x;
  float* y;
  int64_t rows;
  int64_t columns;
  cudaStream_t stream;

  int64_t size() const { return rows * columns; }
};

constexpr int threads = 256;
constexpr int tile_side = 32;

unsigned divide_up(int64_t whole, int64_t part) { return (whole + part - 1) / part; }

__device__ int64_t thread_index() { return int64_t{blockIdx.x} * blockDim.x + threadIdx.x; }
__device__ float relu_of(float x) { return x < 0 ? 0 : x; }

__global__ void relu_elements(const float* x, float* y, int64_t size) {
  const int64_t i = thread_index();
  if (i < size) y[i] = relu_of(x[i]);
}

__global__ void relu_by_fmaxf(const float* x, float* y, int64_t size) {
  const int64_t i = thread_index();
  if (i < size) y[i] = fmaxf(x[i], 0);
}

__global__ void relu_vectors(const float* x, float* y, int64_t size) {
  const int64_t first = 4 * thread_index();
  if (first + 4 <= size) {
    const float4 v = *reinterpret_cast<const float4*>(x + first);
    *reinterpret_cast<float4*>(y + first) = {relu_of(v.x), relu_of(v.y), relu_of(v.z),
                                             relu_of(v.w)};
  } else {
    for (int64_t i = first; i < size; ++i) y[i] = relu_of(x[i]);
  }
}

void relu_on(cudaStream_t stream, const Work& work) {
  const unsigned blocks = divide_up(work.size(), threads);
  relu_elements<<<blocks, threads, 0, stream>>>(work.x, work.y, work.size());
}

void relu(const Work& work) { relu_on(work.stream, work); }

void faulty_default_stream(const Work& work) {
  relu_elements<<<divide_up(work.size(), threads), threads>>>(work.x, work.y, work.size());
}

void faulty_fmaxf_drops_nan(const Work& work) {
  const unsigned blocks = divide_up(work.size(), threads);
  relu_by_fmaxf<<<blocks, threads, 0, work.stream>>>(work.x, work.y, work.size());
}

void faulty_float4_assumes_alignment(const Work& work) {
  const unsigned blocks = divide_up(work.size(), 4 * threads);
  relu_vectors<<<blocks, threads, 0, work.stream>>>(work.x, work.y, work.size());
}

bool is_vector_aligned(const float* at) {
  return reinterpret_cast<uintptr_t>(at) % sizeof(float4) == 0;
}

void relu_float4_where_aligned(const Work& work) {
  if (!is_vector_aligned(work.x) || !is_vector_aligned(work.y)) return relu(work);
  const unsigned blocks = divide_up(work.size(), 4 * threads);
  relu_vectors<<<blocks, threads, 0, work.stream>>>(work.x, work.y, work.size());
}

cudaStream_t side_stream() {
  static cudaStream_t stream;
  if (stream == nullptr) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

void make_wait(cudaStream_t waiting, cudaStream_t awaited) {
  static cudaEvent_t event;
  if (event == nullptr) cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
  cudaEventRecord(event, awaited);
  cudaStreamWaitEvent(waiting, event);
}

void relu_forked_and_joined(const Work& work) {
  make_wait(side_stream(), work.stream);
  relu_on(side_stream(), work);
  make_wait(work.stream, side_stream());
}

void faulty_stream_never_awaited(const Work& work) {
  make_wait(side_stream(), work.stream);
  relu_on(side_stream(), work);
}

void faulty_stream_does_not_wait(const Work& work) {
  relu_on(side_stream(), work);
  make_wait(work.stream, side_stream());
}

template <bool has_first_barrier>
__global__ void sum_rows(const float* x, float* y, int64_t columns) {
  __shared__ float partial[threads];
  float sum = 0;
  for (int64_t i = threadIdx.x; i < columns; i += threads) sum += x[blockIdx.x * columns + i];
  partial[threadIdx.x] = sum;
  if (has_first_barrier) __syncthreads();
  for (int half = threads / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) y[blockIdx.x] = partial[0];
}

template <bool has_first_barrier>
void row_sums(const Work& work) {
  sum_rows<has_first_barrier><<<work.rows, threads, 0, work.stream>>>(work.x, work.y, work.columns);
}

// What an unguarded load brings from outside the matrix is never stored.
template <bool guards_load>
__global__ void transpose_tiles(const float* x, float* y, int64_t rows, int64_t columns) {
  __shared__ float tile[tile_side][tile_side + 1];
  const int64_t tiles_across = (columns + tile_side - 1) / tile_side;
  const int64_t top = blockIdx.x / tiles_across * tile_side;
  const int64_t left = blockIdx.x % tiles_across * tile_side;
  if (!guards_load || (top + threadIdx.y < rows && left + threadIdx.x < columns)) {
    tile[threadIdx.y][threadIdx.x] = x[(top + threadIdx.y) * columns + left + threadIdx.x];
  }
  __syncthreads();
  if (top + threadIdx.x < rows && left + threadIdx.y < columns) {
    y[(left + threadIdx.y) * rows + top + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
  }
}

template <bool guards_load>
void transpose(const Work& work) {
  const unsigned tiles = divide_up(work.rows, tile_side) * divide_up(work.columns, tile_side);
  transpose_tiles<guards_load><<<tiles, dim3(tile_side, tile_side), 0, work.stream>>>(
      work.x, work.y, work.rows, work.columns);
}

struct Entry {
  const char* name;
  const char* op;
  void (*launch)(const Work& work);
};

const Entry entries[] = {
    {"relu", "relu", relu},
    {"faulty_default_stream", "relu", faulty_default_stream},
    {"faulty_fmaxf_drops_nan", "relu", faulty_fmaxf_drops_nan},
    {"relu_float4_where_aligned", "relu", relu_float4_where_aligned},
    {"faulty_float4_assumes_alignment", "relu", faulty_float4_assumes_alignment},
    {"relu_forked_and_joined", "relu", relu_forked_and_joined},
    {"faulty_stream_never_awaited", "relu", faulty_stream_never_awaited},
    {"faulty_stream_does_not_wait", "relu", faulty_stream_does_not_wait},
    {"row_sums", "reduce_sum", row_sums<true>},
    {"faulty_missing_barrier", "reduce_sum", row_sums<false>},
    {"transpose", "transpose", transpose<true>},
    {"faulty_unused_read_past_end", "transpose", transpose<false>},
};

int64_t size_of(const AssayTensor& tensor) {
  int64_t size = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) size *= tensor.shape[axis];
  return size;
}

const AssayParam* find_param(const AssayCall& call, const char* name) {
  for (int i = 0; i < call.param_count; ++i) {
    if (strcmp(call.params[i]->name, name) == 0) return call.params[i];
  }
  return nullptr;
}

bool accepts(const AssayCall& call) {
  const AssayTensor& x = *call.inputs[0];
  if (x.dtype != ASSAY_F32 || call.outputs[0]->dtype != ASSAY_F32 || size_of(x) == 0) return false;
  if (const AssayParam* axes = find_param(call, "axes")) {
    return axes->count == 1 && axes->ints[0] == x.rank - 1;
  }
  if (const AssayParam* order = find_param(call, "perm")) return x.rank == 2 && order->ints[0] == 1;
  return true;
}

AssayStatus prepare(const AssayKernel* self, const AssayCall* call, void** state) {
  *state = const_cast<void*>(self->context);
  return accepts(*call) ? ASSAY_OK : ASSAY_UNSUPPORTED;
}

AssayStatus run(void* state, const AssayCall* call) {
  const AssayTensor& x = *call->inputs[0];
  const int64_t columns = x.rank == 0 ? 1 : x.shape[x.rank - 1];
  static_cast<const Entry*>(state)->launch(
      {static_cast<const float*>(x.data), static_cast<float*>(call->outputs[0]->data),
       size_of(x) / columns, columns, static_cast<cudaStream_t>(call->queue)});
  const cudaError_t error = cudaGetLastError();
  if (error == cudaSuccess) return ASSAY_OK;
  snprintf(call->message, call->message_size, "%s", cudaGetErrorString(error));
  return ASSAY_ERROR;
}

}  // namespace

// For usual_check.py, which runs a kernel without assay. False if it was not launched.
extern "C" ASSAY_EXPORT bool launch_by_name(const char* name, const float* x, float* y,
                                            int64_t rows, int64_t columns, cudaStream_t stream) {
  for (const Entry& entry : entries) {
    if (strcmp(entry.name, name) != 0) continue;
    entry.launch({x, y, rows, columns, stream});
    return cudaGetLastError() == cudaSuccess;
  }
  return false;
}

const AssayPlugin* assay_plugin() {
  constexpr size_t count = std::size(entries);
  static AssayKernel kernels[count];
  static const AssayKernel* pointers[count];
  for (size_t i = 0; i < count; ++i) {
    kernels[i] = {.name = entries[i].name,
                  .op = entries[i].op,
                  .target = ASSAY_TARGET_CUDA,
                  .context = &entries[i],
                  .prepare = prepare,
                  .run = run,
                  .dtypes = 1U << ASSAY_F32};
    pointers[i] = &kernels[i];
  }
  static const AssayPlugin plugin = {ASSAY_ABI_VERSION, "native_kernels", count, pointers};
  return &plugin;
}
