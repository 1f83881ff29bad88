"""Triton kernels with one common slip each, named faulty_*, and their correct twins.

No argument is specialized and the blocks are fixed, so that each kernel compiles once.
"""

import assay
import torch
import triton
import triton.language as tl

BLOCK = 1024
TILE = 32

jit_once = triton.jit(do_not_specialize=["x", "y", "n"])


def kernel(op, dtype="f32", **more):
    return assay.kernel(op, dtypes=[dtype], target="cuda", **more)


@jit_once
def relu_blocks(x, y, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n)
    tl.store(y + offsets, tl.where(values < 0, 0.0, values), mask=offsets < n)


@jit_once
def relu_blocks_storing_all(x, y, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n)
    tl.store(y + offsets, tl.where(values < 0, 0.0, values))


def launch_relu(blocks, x, y):
    if x.numel() > 0:
        blocks[(triton.cdiv(x.numel(), BLOCK),)](x, y, x.numel(), BLOCK)
    return y


@kernel("relu")
def relu(x):
    return launch_relu(relu_blocks, x, torch.empty_like(x))


@kernel("relu")
def faulty_store_without_mask(x):
    return launch_relu(relu_blocks_storing_all, x, torch.empty_like(x))


@kernel("relu")
def relu_forked_and_joined(x):
    y = torch.empty_like(x)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        launch_relu(relu_blocks, x, y)
    torch.cuda.current_stream().wait_stream(side)
    return y


@kernel("relu")
def faulty_torch_stream_never_awaited(x):
    y = torch.empty_like(x)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        launch_relu(relu_blocks, x, y)
    return y


@jit_once
def softmax_rows(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * n + columns
    row = tl.load(x + offsets, mask=columns < n, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), mask=columns < n)


@jit_once
def softmax_rows_loading_all(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * n + columns
    row = tl.load(x + offsets)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), mask=columns < n)


@jit_once
def softmax_rows_padded_with_zeros(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * n + columns
    row = tl.load(x + offsets, mask=columns < n, other=0.0)
    powers = tl.exp(row - tl.max(row, axis=0))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), mask=columns < n)


@jit_once
def softmax_rows_unshifted(x, y, n, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * n + columns
    powers = tl.exp(tl.load(x + offsets, mask=columns < n, other=-float("inf")))
    tl.store(y + offsets, powers / tl.sum(powers, axis=0), mask=columns < n)


def launch_softmax(rows, x, axis):
    n = x.shape[-1]
    if axis != x.ndim - 1 or n > BLOCK:
        raise assay.Unsupported("only a last axis that fits one block")
    y = torch.empty_like(x)
    if x.numel() > 0:
        rows[(x.numel() // n,)](x, y, n, BLOCK)
    return y


@kernel("softmax")
def softmax(x, axis):
    return launch_softmax(softmax_rows, x, axis)


@kernel("softmax")
def faulty_load_without_mask(x, axis):
    return launch_softmax(softmax_rows_loading_all, x, axis)


@kernel("softmax")
def faulty_other_is_zero(x, axis):
    return launch_softmax(softmax_rows_padded_with_zeros, x, axis)


@kernel("softmax")
def faulty_softmax_without_maximum(x, axis):
    return launch_softmax(softmax_rows_unshifted, x, axis)


@triton.jit(do_not_specialize=["a", "b", "y", "m", "n", "k"])
def matmul_tiles(
    a, b, y, m, n, k, TILE: tl.constexpr, PRECISION: tl.constexpr, ACCUMULATOR: tl.constexpr
):
    rows = (tl.program_id(0) // tl.cdiv(n, TILE) * TILE + tl.arange(0, TILE))[:, None]
    columns = (tl.program_id(0) % tl.cdiv(n, TILE) * TILE + tl.arange(0, TILE))[None, :]
    total = tl.zeros((TILE, TILE), dtype=ACCUMULATOR)
    for start in range(0, k, TILE):
        across = start + tl.arange(0, TILE)[None, :]
        down = start + tl.arange(0, TILE)[:, None]
        left = tl.load(a + rows * k + across, mask=(rows < m) & (across < k), other=0.0)
        right = tl.load(b + down * n + columns, mask=(down < k) & (columns < n), other=0.0)
        total = tl.dot(left, right, total, input_precision=PRECISION, out_dtype=ACCUMULATOR)
    tl.store(y + rows * n + columns, total, mask=(rows < m) & (columns < n))


def launch_matmul(a, b, precision=None, accumulator=tl.float32):
    """Without a precision, tl.dot cuts f32 operands to tf32."""
    if a.ndim != 2 or b.ndim != 2:
        raise assay.Unsupported("no batches")
    (m, k), n = a.shape, b.shape[1]
    if m * n * k == 0:
        return torch.zeros((m, n), dtype=a.dtype, device=a.device)
    y = torch.empty((m, n), dtype=a.dtype, device=a.device)
    tiles = triton.cdiv(m, TILE) * triton.cdiv(n, TILE)
    matmul_tiles[(tiles,)](a, b, y, m, n, k, TILE, precision, accumulator)
    return y


@kernel("matmul")
def matmul_ieee(a, b):
    return launch_matmul(a, b, precision="ieee")


@kernel("matmul", contract="operands=tf32")
def matmul_declared_tf32(a, b):
    return launch_matmul(a, b)


@kernel("matmul")
def faulty_silent_tf32(a, b):
    return launch_matmul(a, b)


@kernel("matmul", "f16")
def matmul_f16(a, b):
    return launch_matmul(a, b)


@kernel("matmul", "f16")
def faulty_f16_accumulator(a, b):
    return launch_matmul(a, b, accumulator=tl.float16)
