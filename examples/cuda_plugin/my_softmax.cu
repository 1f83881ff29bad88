// A softmax in CUDA C++, with one warp for each row.
//
//   nvcc -std=c++20 -shared -Xcompiler -fPIC $(pkg-config --cflags assay) my_softmax.cu -o mine.so
//   assay validate --plugin ./mine.so
#include <assay/plugin.hpp>

using namespace assay::plugin;

__global__ void softmax_rows(const float* x, float* y, int64_t length) {
  x += blockIdx.x * length;
  y += blockIdx.x * length;
  float top = -INFINITY;
  for (int64_t i = threadIdx.x; i < length; i += 32) top = fmaxf(top, x[i]);
  for (int lane = 16; lane > 0; lane /= 2) top = fmaxf(top, __shfl_xor_sync(~0U, top, lane));
  float sum = 0;
  for (int64_t i = threadIdx.x; i < length; i += 32) sum += expf(x[i] - top);
  for (int lane = 16; lane > 0; lane /= 2) sum += __shfl_xor_sync(~0U, sum, lane);
  for (int64_t i = threadIdx.x; i < length; i += 32) y[i] = expf(x[i] - top) / sum;
}

static void run_softmax(const Call& call) {
  const Tensor x = call.input(0);
  if (x.size() == 0) return;  // an empty grid is an error
  // The tensors are ready only on this stream. There is no need to wait for it.
  const auto stream = static_cast<cudaStream_t>(call.raw().queue);
  const int64_t rows = x.size() / x.dim(-1);
  softmax_rows<<<rows, 32, 0, stream>>>(x.data<float>(), call.output().data<float>(), x.dim(-1));
  const cudaError_t error = cudaGetLastError();
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

static auto prepare_softmax(const Call& call) {
  require(call.output().dtype() == ASSAY_F32, "f32 only");
  require(call.integer("axis") == call.input(0).rank() - 1, "only the last axis");
  require(call.real("beta") == 1, "no beta");
  return run_softmax;
}

const AssayPlugin* assay_plugin() {
  static Plugin plugin("my_cuda");
  plugin.add({.name = "softmax_f32",
              .op = "softmax",
              .dtypes = dtypes(ASSAY_F32),
              .target = ASSAY_TARGET_CUDA},
             prepare_softmax);
  return plugin.get();
}
