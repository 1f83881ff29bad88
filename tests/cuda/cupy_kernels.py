"""A CUDA C++ kernel that CuPy launches, on a grid that drops the tail and on one that does not."""

import assay
import cupy

THREADS = 256

relu_elements = cupy.RawKernel(
    """
    extern "C" __global__ void relu_elements(const float* x, float* y, long long n) {
      const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
      // CuPy compiles with -ftz=true, under which `< 0` would let a negative subnormal through.
      if (i < n) y[i] = x[i] <= 0 ? 0 : x[i];
    }
    """,
    "relu_elements",
)


def launch_relu(blocks, x):
    y = cupy.empty_like(x)
    if x.size > 0:
        relu_elements((blocks,), (THREADS,), (x, y, cupy.int64(x.size)))
    return y


@assay.kernel("relu", dtypes=["f32"], target="cuda", arrays="cupy")
def relu(x):
    return launch_relu((x.size + THREADS - 1) // THREADS, x)


@assay.kernel("relu", dtypes=["f32"], target="cuda", arrays="cupy")
def faulty_grid_drops_tail(x):
    return launch_relu(max(1, x.size // THREADS), x)
